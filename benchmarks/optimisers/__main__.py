"""Run our improver, GEPA and SkillOpt on four skills, and score their results on sealed cases.

docs/improving.md has the method, and how to install the peers. The proposer's key, if it needs one, is read
from PROPOSER_API_KEY. The same command goes on from where it stopped. With no tool, it prints the table.
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.optimisers.attempts import TOOLS, attempt, read_results
from benchmarks.optimisers.gateway import LocalExecutor, Models, RemoteProposer
from benchmarks.optimisers.problems import load_problems
from benchmarks.optimisers.tables import comparison


def main() -> None:
    problems = load_problems()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.optimisers", description=__doc__)
    parser.add_argument("folder", type=Path, help="where replies, logs and results are kept")
    for ours in ("skilleval", "skilleval-lenient"):
        parser.add_argument(f"--{ours}", dest=ours, action="store_const", const=sys.executable, help="run it")
    for peer in ("gepa", "skillopt"):
        parser.add_argument(f"--{peer}", type=os.path.abspath, metavar="PYTHON", help="run it on this Python")
    parser.add_argument("--proposer", nargs=2, metavar=("URL", "MODEL"), help="any OpenAI-style address")
    parser.add_argument("--skills", nargs="+", choices=problems, default=list(problems))
    arguments = parser.parse_args()
    if pythons := {tool: python for tool in TOOLS if (python := getattr(arguments, tool))}:
        if not arguments.proposer:
            parser.error("running a tool needs --proposer")
        proposer = RemoteProposer(*arguments.proposer, os.environ.get("PROPOSER_API_KEY", "none"))
        models = Models(LocalExecutor(), proposer, arguments.folder.absolute())
        jobs = [(*pair, problems[name], models) for pair in pythons.items() for name in arguments.skills]
        with ThreadPoolExecutor(len(jobs)) as pool:
            for future in [pool.submit(attempt, *job) for job in jobs]:
                future.result()
    print(comparison(read_results(arguments.folder / "results")))


if __name__ == "__main__":
    main()
