"""What a run needed and the environment lacked.

An obstacle is evidence for whoever grades the run. By itself it excuses no assertion.
"""

import re

from skilleval.execution.records import Obstacle, RunRecord
from skilleval.scheduling.jobs import JobError

_GRANT = 'under the skill\'s "grants" in evals/models.json'

NO_TOOLS = Obstacle(
    "tool",
    "the model has no tools, so it cannot open or write files or run commands",
    'run on a model with "tools": true',
)
NO_TRACE = Obstacle("tool", "the program reports no tool calls", "run on the built-in agent or an agent CLI")
NO_SANDBOX = Obstacle(
    "sandbox",
    "there is no sandbox, so bash, setup commands and command checks are off",
    'install bubblewrap, or set "sandbox_image" in evals/models.json for Docker or Podman',
)
NO_NETWORK = Obstacle("network", "the sandbox has no network", f'set "network": true {_GRANT}')
NO_REPOSITORY = Obstacle(
    "sandbox", "the work folder is not a git repository", 'give the case a "setup" that makes one'
)
NO_ENGINE = Obstacle(
    "sandbox", "the case needs a container, and neither Podman nor Docker works", "install Podman or Docker"
)
NO_CONTAINER = Obstacle(
    "sandbox",
    "the case puts files outside the work folder, which only a container can hold",
    'give the case an "image" under "environment"',
)
NO_INSTALL_GRANT = Obstacle(
    "sandbox",
    "a fetched skill's packages and images are not installed unasked",
    f'set "install": true {_GRANT}',
)
SETUP_FAILED = "the case's setup failed"


class Blocked(JobError):
    """An obstacle that keeps a sandbox from being made, or a check from running."""

    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__("rejected", f"{obstacle.detail}; {obstacle.cure}")
        self.obstacle = obstacle


def not_run(obstacle: Obstacle) -> RunRecord:
    """The record of a case that cannot be measured here, for which no model is called."""
    return RunRecord("", stop_reason="not_run", obstacles=(obstacle,))


def missing_tool(name: str) -> Obstacle:
    cure = 'give the case that tool under "mocks" or "mcp_servers", or run on an agent CLI that has it'
    return Obstacle("tool", f'the agent has no tool "{name[:80]}"', cure)


def missing_program(name: str) -> Obstacle:
    return Obstacle(
        "program", f'the sandbox has no "{name}"', f'install {name} and list its folder in "paths" {_GRANT}'
    )


def missing_programs_of(text: str) -> set[Obstacle]:
    """The obstacles that there would be if any word of the text were a missing program or module."""
    return set(map(missing_program, set(re.findall(r"[\w+-]+", text))))


def program_named_by(obstacle: Obstacle) -> str | None:
    """The reverse of `missing_program`, for stored records, which hold the name in no field of its own."""
    return obstacle.detail.split('"')[-2] if obstacle.kind == "program" and '"' in obstacle.detail else None
