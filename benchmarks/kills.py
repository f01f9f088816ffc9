"""kill -9 at random moments. The end must equal a clean build's, with no stored result bought again.

python -m benchmarks.kills [KILLS]
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.harness import DOIT, CountingServer, build, clean_environment, make_registry, report

SKILLS, CASES = 4, 3


def scores(project) -> dict:
    return {
        slug: [row[key] for key in ("score", "delta", "interval")] for slug, row in project.rows().items()
    }


def stored_calls(project) -> int:
    """Each case has one prose assertion, so each call leaves exactly one entry."""
    entries = (project.root / "workspaces/.store").glob("??/*.json")
    return sum("checksum" in json.loads(path.read_bytes()) for path in entries)


def interrupt(project, server, delay: float, sent: signal.Signals, after_first_call: bool) -> float | None:
    """The seconds from the signal to the exit, or None if the build had ended."""
    server.arrivals.clear()
    environment = clean_environment(project.root.parent / "home")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    allow_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    process = subprocess.Popen(DOIT, cwd=project.root, env=environment, preexec_fn=allow_ctrl_c, **quiet)
    while after_first_call and not server.arrivals and process.poll() is None:
        time.sleep(0.005)
    time.sleep(delay)
    if process.poll() is not None:
        return None
    sent_at = time.perf_counter()
    process.send_signal(sent)
    process.wait()
    time.sleep(server.latency)
    return time.perf_counter() - sent_at - server.latency


def main(kills: int, scratch: Path, server: CountingServer) -> None:
    clean = make_registry(scratch / "clean", server, SKILLS, CASES, prose=True, concurrency=4)
    whole = build(clean).seconds
    calls, calling = len(server.arrivals), time.perf_counter() - server.arrivals[0]
    dice, exits, outcomes = random.Random(1), [], Counter()
    signals = [signal.SIGKILL] * kills + [signal.SIGTERM, signal.SIGINT] * 3
    while signals:
        project = make_registry(
            scratch / f"try-{outcomes.total()}", server, SKILLS, CASES, prose=True, concurrency=4
        )
        # Start-up is most of so small a build, so most moments are drawn from after the first call.
        late = dice.random() < 0.8
        seconds = interrupt(project, server, dice.uniform(0, calling if late else whole), signals[-1], late)
        if seconds is None:
            outcomes["ended first"] += 1
            continue
        if signals.pop() != signal.SIGKILL:
            exits.append(seconds)
        missing = calls - stored_calls(project)
        server.arrivals.clear()
        build(project)
        sound = len(server.arrivals) == missing and scores(project) == scores(clean)
        outcomes["sound" if sound else "UNSOUND"] += 1
    report(**outcomes, slowest_exit_seconds=max(exits))
    sys.exit(outcomes["UNSOUND"] > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, CountingServer(0.03) as scripted:
        main(int(sys.argv[1]) if sys.argv[1:] else 50, Path(folder), scripted)
