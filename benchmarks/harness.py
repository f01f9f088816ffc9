"""What the speed and fault benchmarks share: made-up registries, a server, and timed processes."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.project import RULE, ScriptedProject, make_cases, obedient
from tests.support.server import ScriptedServer

DOIT = [sys.executable, "-m", "doit"]
_FILLER = "Check the request against the team's conventions before you answer, and say what you assumed.\n"


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    megabytes: float
    code: int
    output: str


def clean_environment(home: Path, **extra: str) -> dict[str, str]:
    """No provider variable of this machine, and a made-up key."""
    home.mkdir(parents=True, exist_ok=True)
    return {"PATH": os.environ["PATH"], "HOME": str(home), "SCRIPTED_KEY": "sk-made-up-0123456789", **extra}


def timed(command: list[str], folder: Path, **variables: str) -> Timed:
    environment = clean_environment(folder.parent / "home", **variables)
    started = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, env=environment, **pipes)
    output = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    seconds, code = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    return Timed(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, code, output)


def build(project: ScriptedProject, *arguments: str) -> Timed:
    result = timed([*DOIT, *arguments], project.root)
    if result.code:
        raise SystemExit(f"the build failed:\n{result.output[-2000:]}")
    return result


class CountingServer(ScriptedServer):
    """Keeps the time of each request, and not its text."""

    def __init__(self, latency: float = 0.0) -> None:
        super().__init__()
        self.latency = latency
        self.arrivals: list[float] = []

    def answer(self, request):
        self.arrivals.append(time.perf_counter())
        time.sleep(self.latency)
        reply = super().answer(request)
        self.requests.clear()
        return reply


def make_registry(
    root: Path, server, skills: int, cases: int, prose: bool = False, **settings
) -> ScriptedProject:
    """Skills of 7 KB, the median of public ones."""
    project = ScriptedProject(root, server, **settings)
    server.script = obedient
    for slug in (f"skill-{number:04}" for number in range(skills)):
        project.add_skill(
            slug, f"{RULE} This is {slug}.\n{_FILLER * 74}", cases=make_cases(slug, cases, prose)
        )
    return project


def report(**figures: object) -> None:
    print(json.dumps({k: round(v, 2) if isinstance(v, float) else v for k, v in figures.items()}), flush=True)
