"""How long a run takes to start, once its environment is installed.

    python -m benchmarks.run_start --image python:3.12-slim

The clock runs from the moment that a run is handed to the built-in agent until a server that answers at
once has the output of the run's first command. It thus covers the sandbox, the case's files, one model
call, the command, and keeping that step. Without --image, Podman is left out.
"""

import argparse
import os
import statistics
import tempfile
import time

from benchmarks.harness import report
from skilleval.execution.records import Environment
from skilleval.execution.run_job import run_job
from skilleval.project.files import File
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case
from skilleval.suites.world import CaseEnvironment, World
from tests.support.harness import scripted_model
from tests.support.meter import RecordingMeter
from tests.support.server import ScriptedServer, call

PACKAGES = ("openpyxl==3.1.5",)
COMMAND = "python3 -c 'import importlib.util as u; print(u.find_spec(\"openpyxl\").origin)'"
TARGET_SECONDS = {"bubblewrap": 0.3, "podman": 2.0}
SKILL = Skill("sheets", "Makes workbooks.", "Use openpyxl.", files=(File("scripts/make.py", b"print()"),))
WORKSPACE = tuple(File(f"src/module_{number}.py", b"pass\n" * 800) for number in range(20))


def time_a_run(server: ScriptedServer, case: Case, environment: Environment) -> tuple[float, float]:
    """The seconds until its first command's output has reached the model, and until its end."""
    arrivals = []

    def script(request):
        arrivals.append(time.perf_counter())
        return "Done." if request.said_by("tool") else call("bash", command=COMMAND)

    server.script, started = script, time.perf_counter()
    job = run_job(scripted_model(server), case, SKILL, 1, environment)
    (record,) = job.perform(job.keys, RecordingMeter()).values()
    ended = time.perf_counter()
    if [step.result.startswith("/opt/skilleval/python/") for step in record.steps] != [True]:
        raise SystemExit(f"the run did not find its package: {record.steps or record.obstacles}")
    return arrivals[1] - started, ended - started


def measure(server: ScriptedServer, environment: Environment, image: str | None, runs: int) -> None:
    world = World(WORKSPACE, CaseEnvironment(python=PACKAGES, image=image))
    case = Case("1", "Make a workbook.", world=world)
    time_a_run(server, case, environment)
    starts, wholes = zip(*(time_a_run(server, case, environment) for _ in range(runs)), strict=True)
    report(
        sandbox=environment.sandbox,
        image="the case's" if image else environment.sandbox_image and "the project's",
        runs=runs,
        median_start_seconds=statistics.median(starts),
        slowest_start_seconds=max(starts),
        target_seconds=TARGET_SECONDS[environment.sandbox],
        median_whole_run_seconds=statistics.median(wholes),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", help="one that Podman has, with bash and python3")
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache, ScriptedServer() as server:
        os.environ.update(XDG_CACHE_HOME=cache, SCRIPTED_KEY="sk-made-up-0123456789")
        measure(server, Environment(sandbox="bubblewrap"), None, options.runs)
        if image := options.image:
            measure(server, Environment(sandbox="podman", sandbox_image=image), None, options.runs)
            measure(server, Environment(sandbox="podman"), image, options.runs)


if __name__ == "__main__":
    main()
