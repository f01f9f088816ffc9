"""How long `skilleval lint --json` takes on a thousand skills.

    python benchmarks/lint_speed.py [--skills N] [--like FOLDER]

It writes skills of about the median public size, each with a suite, or copies those under FOLDER in
turn. It exits 1 if the target is missed.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from skilleval.project.files import write_file
from skilleval.skills.discovery import find_skills

TARGET_SECONDS_A_THOUSAND = 5.0
RUNS = 3
SECTION = """
## Step {step}: check ledger {number}

Entries arrive from several systems, and each system rounds and dates them in a way of its own.
A difference of under 2% is usually timing; see [the notes](references/notes.md) for the other causes.

1. Read the export for part {step}, and list every entry that has no counterpart in the bank's file.
2. Never change an amount. If two entries might match, show both and say what would settle it.

```bash
python scripts/match.py --part {step} export.csv
```

| Column | Meaning |
|---|---|
| `booked` | the day on which the bank moved the money, which may be later than the invoice's |
"""


def write_skill(folder: Path, number: int) -> None:
    description = f"Reconciles ledger {number} with a bank statement. Use when the two totals differ."
    body = "".join(SECTION.format(step=step, number=number) for step in range(12))
    assertions = [f"Lists the unmatched entry on line {line} with its amount and date" for line in range(5)]
    cases = [
        {"id": case, "prompt": f"Month {case} of ledger {number} is off. " * 6, "assertions": assertions}
        for case in range(4)
    ]
    write_file(folder / "SKILL.md", f"---\nname: {folder.name}\ndescription: {description}\n---\n{body}")
    write_file(folder / "references/notes.md", body)
    write_file(folder / "scripts/match.py", "print('matched')\n")
    write_file(folder / "evals/evals.json", json.dumps({"evals": cases}))


def time_lint(root: Path, skills: int) -> tuple[float, float]:
    """Wall and CPU seconds, the start of Python and the worker processes included."""
    start, before = time.perf_counter(), os.times()
    done = subprocess.run([sys.executable, "-m", "skilleval", "lint", "--json", root], stdout=subprocess.PIPE)
    wall, after = time.perf_counter() - start, os.times()
    read = sum(not skill["invalid"] for skill in json.loads(done.stdout)["skills"])
    if read < skills:
        sys.exit(f"only {read} of {skills} skills were read")
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skills", type=int, default=1000)
    parser.add_argument("--like", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    originals = itertools.cycle(find_skills(arguments.like) if arguments.like else [None])
    with tempfile.TemporaryDirectory() as scratch:
        for number, original in zip(range(arguments.skills), originals, strict=False):
            if original:
                shutil.copytree(original, Path(scratch, str(number), original.name))
            else:
                write_skill(Path(scratch, f"ledger-{number}"), number)
        walls, cpus = zip(*(time_lint(Path(scratch), arguments.skills) for _ in range(RUNS)), strict=True)
    wall, cpu = statistics.median(walls), statistics.median(cpus)
    print(f"{arguments.skills:,} skills: {wall:.2f} s, {cpu:.2f} s of CPU (median of {RUNS})")
    return int(wall > TARGET_SECONDS_A_THOUSAND * max(arguments.skills / 1000, 1))


if __name__ == "__main__":
    sys.exit(main())
