"""Running one case against a scripted model, with no scheduler."""

import shutil
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from msgspec.structs import replace

from skilleval.execution.records import Environment
from skilleval.execution.run_job import run_job
from skilleval.execution.sandbox.after_run import sandbox_name
from skilleval.project.files import File
from skilleval.project.sandbox_settings import Grants, Limits
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case
from skilleval.suites.world import McpServer, World
from tests.support.harness import scripted_model
from tests.support.meter import RecordingMeter
from tests.support.server import call

needs_sandbox = pytest.mark.skipif(not sandbox_name(Environment()), reason="bubblewrap does not work here")

SKILL = Skill(
    "greeter",
    "Greets people.",
    "Greet in the house style.",
    "---\nname: greeter\ndescription: Greets people.\n---\n",
    (File("references/style.md", b"Say ahoy."), File("scripts/greet.py", b"print('ahoy')")),
)
CASE = Case("1", "Greet me.")
EXAMPLES = Path(__file__).parents[2] / "examples/real-skills"
TRACKER = McpServer(
    "tracker",
    ("python3", "evals/tracker.py"),
    (File("evals/tracker.py", (EXAMPLES / "skills/file-tickets/evals/tracker.py").read_bytes()),),
)


def in_world(**world):
    return replace(CASE, world=World(**world))


def limited(**limits):
    return Environment(limits=Limits(**limits))


def granted(**grants):
    return Environment(grants=Grants(**grants))


def bash(command):
    return call("bash", command=command)


def in_turn(*replies):
    """A script that gives these replies, one for each turn of a run, and then says "Done."."""

    def script(request):
        turn = sum(bool(message.get("tool_calls")) for message in request.messages)
        return replies[turn] if turn < len(replies) else "Done."

    return script


def in_sequence(*replies):
    """Like `in_turn`, for a conversation, in which a reply that calls no tool is not the last."""

    def script(request):
        turn = sum(message["role"] == "assistant" for message in request.messages)
        return replies[turn] if turn < len(replies) else "Done."

    return script


def perform(model, case=CASE, skill=None, environment=None, meter=None):
    job = run_job(model, case, skill, 1, environment or Environment())
    return job.perform(job.keys, meter or RecordingMeter())[job.keys[0]]


def play(server, *replies, tools=True, **run):
    server.script = in_turn(*replies)
    return perform(scripted_model(server, tools=tools), **run)


def results(record):
    return [step.result for step in record.steps]


def written(record):
    return {file.path: file.content for file in record.files}


def script_at(path, code):
    """A `command` for models.json."""
    path.write_text(f"#!/bin/bash\n{code}\n", encoding="utf-8")
    path.chmod(0o755)
    return (str(path),)


def running(marker):
    if not shutil.which("ps"):
        pytest.skip("ps is not installed")
    listed = subprocess.run(["ps", "-eo", "args"], capture_output=True, encoding="utf-8", check=True).stdout
    return [line for line in listed.splitlines() if line.startswith(marker)]


def eventually(condition):
    deadline = time.monotonic() + 180
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def sleeper():
    """A marker, and a command whose processes carry it, one of them detached."""
    marker = f"sleeper-{uuid.uuid4().hex}"
    return marker, bash(
        f"(set -m; (exec -a {marker} sleep 600) >/dev/null 2>&1 &); exec -a {marker} sleep 600"
    )
