"""One tool's attempt on one skill, and how its result does on the sealed cases."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from benchmarks.harness import clean_environment
from benchmarks.optimisers.gateway import Gateway, Models
from benchmarks.optimisers.problems import BUDGET_RUNS, MAX_TOKENS, Problem, described_cases, passes
from skilleval.project.files import write_file

# What follows a hyphen is a setting of the same program.
TOOLS = {
    "skilleval": "skilleval",
    "skilleval-lenient": "skilleval, regressions allowed",
    "gepa": "GEPA",
    "skillopt": "SkillOpt",
}
_PATIENCE_SECONDS = 86_400


class Result(msgspec.Struct, frozen=True):
    tool: str
    skill: str
    claimed: float
    runs: int
    run_tokens: int
    proposals: int
    proposal_tokens: int
    body: str
    before: str
    after: str
    """A 1 for each sealed case that passed, and a 0 for each other."""


def attempt(tool: str, python: str, problem: Problem, models: Models) -> None:
    """Does nothing if this attempt has been finished before."""
    result_file = models.folder / "results" / f"{tool}-{problem.name}.json"
    if result_file.exists():
        return
    folder = models.folder / "attempts" / tool / problem.name
    shutil.rmtree(folder, ignore_errors=True)
    program, _, setting = tool.partition("-")
    write_file(folder / "job.json", json.dumps({**_job(problem), "setting": setting}))
    with Gateway(models, f"{program}-{problem.name}") as gateway:
        code = _drive(program, python, folder, gateway.url)
    if code or gateway.faults:
        raise SystemExit(f"{tool} failed on {problem.name}: {gateway.faults[:1] or folder / 'log.txt'}")
    outcome = json.loads((folder / "outcome.json").read_bytes())
    before, after = (_sealed_marks(body, problem, models) for body in (problem.body, outcome["body"]))
    result = Result(tool, problem.name, **outcome, **gateway.spent, before=before, after=after)
    write_file(result_file, msgspec.json.format(msgspec.json.encode(result)) + b"\n")


def read_results(folder: Path) -> list[Result]:
    return [msgspec.json.decode(file.read_bytes(), type=Result) for file in sorted(folder.glob("*.json"))]


def _job(problem: Problem) -> dict:
    """All that a tool is told."""
    return {
        "name": problem.name,
        "description": problem.description,
        "body": problem.body,
        "train": described_cases(problem.train, "train"),
        "held_out": described_cases(problem.held_out, "held-out"),
        "budget_runs": BUDGET_RUNS,
        "max_tokens": MAX_TOKENS,
        "patience_seconds": _PATIENCE_SECONDS,
    }


def _drive(program: str, python: str, folder: Path, url: str) -> int:
    here = Path(__file__).resolve().parent
    variables = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "made-up", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    if program == "skilleval":
        variables["PYTHONPATH"] = str(here.parents[1])
    environment = clean_environment(folder.parent / "home", **variables)
    command = [python, "-u", str(here / "drivers" / f"with_{program}.py")]
    with (folder / "log.txt").open("wb") as log:
        return subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log).returncode


def _sealed_marks(body: str, problem: Problem, models: Models) -> str:
    def mark(case: dict[str, str]) -> str:
        return "1" if passes(case, models.run(body, case["prompt"]).text) else "0"

    with ThreadPoolExecutor(16) as pool:
        return "".join(pool.map(mark, described_cases(problem.sealed, "sealed")))
