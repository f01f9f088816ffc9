"""Recognising what a run needed and the environment lacked.

An obstacle is evidence for whoever grades the run. By itself it excuses no assertion.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from skilleval.execution.records import Obstacle, RunSpec
from skilleval.project.files import File
from skilleval.project.sandbox_settings import Grants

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
NO_PROJECT = Obstacle(
    "sandbox",
    "the request is about the user's repository, and the work folder is empty",
    'give the case "files" or a "setup"',
)
SETUP_FAILED = "the case's setup failed"

_MISSING = (
    re.compile(r"(?:^|: )([\w.+-]+): (?:command )?not found$"),
    re.compile(r"env: ['‘]([\w.+-]+)['’]: No such file"),
    re.compile(r"No module named '?(\w+)"),
    re.compile(r"Cannot find (?:module|package) '([\w@][^']*)'"),
    re.compile(r"there is no package called ['‘]([\w.]+)"),
    re.compile(r"spawn(?:Sync)? ([\w.+-]+) ENOENT"),
)
_LOOKED_FOR = re.compile(r"(?:^|[;&|]\s*)(?:which|command -v) ([\w.+-]+)")
_OFFLINE = re.compile(
    r"could(?: not|n't) (?:resolve|connect to)|unable to resolve host|no such host|name or service not known"
    r"|failure (?:in name resolution|resolving)|network is unreachable|connection refused|fetch failed"
    r"|failed to establish a new connection|error connecting to"
    r"|\b(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b",
    re.IGNORECASE,
)
# What curl and wget exit with when they cannot connect, which is all that they say under -s or -q.
_QUIET_FAILURES = {"curl": (6, 7), "wget": (4,)}
_LONGEST_MESSAGE = 500
_USERS_PROJECT = re.compile(r"\b(?:this|the current) (?:repo|repository|codebase)\b", re.IGNORECASE)


def lacking_from_the_start(spec: RunSpec) -> list[Obstacle]:
    """An agent that finds an empty folder runs into no error that would show it."""
    is_empty = not (spec.files or spec.setup or spec.history)
    return [NO_PROJECT] if is_empty and _USERS_PROJECT.search(spec.prompt) else []


def missing_tool(name: str) -> Obstacle:
    return Obstacle("tool", f'the agent has no tool "{name[:80]}"', "run on an agent CLI that has this tool")


def missing_program(name: str) -> Obstacle:
    return Obstacle(
        "program", f'the sandbox has no "{name}"', f'install {name} and list its folder in "paths" {_GRANT}'
    )


def missing_programs_of(text: str) -> set[Obstacle]:
    """The obstacles that there would be if any word of the text were a missing program or module."""
    return set(map(missing_program, set(re.findall(r"[\w+-]+", text))))


def find_obstacles(
    command: str, output: str, exit_code: int, grants: Grants, files: Sequence[File] = ()
) -> list[Obstacle]:
    """What a command's output shows to be lacking.

    `files` are those that the run was given: a line quoted from one is not an error, and a missing module
    of their own is a wrong path.
    """
    own_names = {PurePosixPath(part).stem for file in files for part in file.path.split("/")}
    found = [
        obstacle
        for line in dict.fromkeys(line[:_LONGEST_MESSAGE].strip() for line in output.splitlines())
        for obstacle in _shown_by(line, own_names)
        if not any(line.encode() in file.content for file in files)
    ]
    if exit_code:
        found += [missing_program(name) for name in _LOOKED_FOR.findall(command) if f"/{name}" not in output]
    if any(program in command and exit_code in codes for program, codes in _QUIET_FAILURES.items()):
        found.append(NO_NETWORK)
    return [obstacle for obstacle in dict.fromkeys(found) if not (grants.network and obstacle == NO_NETWORK)]


def _shown_by(line: str, own_names: set[str]) -> Iterator[Obstacle]:
    if _OFFLINE.search(line):
        yield NO_NETWORK
    if "not a git repository" in line.lower():
        yield NO_REPOSITORY
    for pattern in _MISSING:
        if (found := pattern.search(line)) and PurePosixPath(found[1]).stem not in own_names:
            yield missing_program(found[1])
