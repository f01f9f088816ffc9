"""Recognising what a command lacked.

A message is only a lead. It counts once the sandbox confirms it, and never where the run typed it itself.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from skilleval.execution.obstacles import NO_NETWORK, NO_REPOSITORY, missing_program
from skilleval.execution.records import Obstacle
from skilleval.execution.sandbox.processes import CommandResult
from skilleval.execution.sandbox.script_needs import needs_of, programs_started_by, scripts_run_by
from skilleval.project.files import File

# What shells and interpreters print, under the sandbox's fixed locale, around the name of what they lack.
_MISSING = (
    re.compile(r"(?:^|: )(?P<name>[\w.+-]+)(?P<words>: (?:command )?not found)$"),
    re.compile(r"(?:env:|failed to run command) ['‘](?P<name>[\w.+-]+)['’](?P<words>: No such file)"),
    re.compile(r"(?P<words>No module named) '?(?P<name>\w+)"),
    re.compile(r"(?P<words>Cannot find (?:module|package)) '(?P<name>[\w@][\w@./-]*)'"),
    re.compile(r"(?P<words>there is no package called) ['‘](?P<name>[\w.]+)"),
    re.compile(r"spawn(?:Sync)? (?P<name>[\w.+-]+)(?P<words> ENOENT)"),
)
_FAILED_TO_START = re.compile(r"in _execute_child\n(?:.*\n){1,3}FileNotFoundError: .*'([\w.+-]+)'")
_OFFLINE = re.compile(
    r"could(?: not|n't) (?:resolve|connect to)|unable to resolve host|no such host|name or service not known"
    r"|failure (?:in name resolution|resolving)|network is unreachable|connection refused|fetch failed"
    r"|failed to establish a new connection|error connecting to"
    r"|\b(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b",
    re.IGNORECASE,
)
# What curl and wget exit with when they cannot connect, which is all that they say under -s or -q.
_QUIET_FAILURES = {"curl": (6, 7), "wget": (4,)}
_NO_REPOSITORY = "not a git repository"
_LONGEST_MESSAGE = 500
_MOST_LEADS = 20


@dataclass(frozen=True)
class Circumstances:
    given: Sequence[File]
    """The run's inputs and skills: a line quoted from one is no error, and no module of theirs is lacking."""
    typed: str
    """The run's commands so far, and what it wrote."""
    has_network: bool
    has_repository: Callable[[], bool]
    missing_among: Callable[[Collection[str]], set[str]]


def find_obstacles(command: str, result: CommandResult, known: Circumstances) -> list[Obstacle]:
    output = f"{result.output}\n{result.errors}"
    lines = list(dict.fromkeys(line[:_LONGEST_MESSAGE].strip() for line in output.splitlines()))
    started = programs_started_by(command)
    own_names = {PurePosixPath(part).stem for file in known.given for part in file.path.split("/")}
    leads = [*_named_in(lines, started, known), *_FAILED_TO_START.findall(output)]
    leads += programs_started_by(command, only_looked_for=True) if result.exit_code else []
    leads += started if result.exit_code == 127 else []
    leads += _needed_by_scripts(command, result.exit_code, output, known)
    names = list(dict.fromkeys(name for name in leads if PurePosixPath(name).stem not in own_names))
    missing = known.missing_among(names[:_MOST_LEADS]) if names else set()
    found = [missing_program(name) for name in names if name in missing]
    if not known.has_network and _was_offline(result, lines, started, known):
        found.append(NO_NETWORK)
    said = (line for line in lines if _NO_REPOSITORY in line.lower())
    if any(_is_genuine(line, _NO_REPOSITORY, known) for line in said) and not known.has_repository():
        found.append(NO_REPOSITORY)
    return found


def _is_genuine(line: str, words: str, known: Circumstances) -> bool:
    return words.lower() not in known.typed.lower() and not any(
        line.encode() in f.content for f in known.given
    )


def _named_in(lines: Sequence[str], started: Sequence[str], known: Circumstances) -> Iterator[str]:
    for line in lines:
        for found in filter(None, (pattern.search(line) for pattern in _MISSING)):
            if found["name"] in started or _is_genuine(line, found["words"], known):
                yield found["name"]


def _needed_by_scripts(command: str, exit_code: int, output: str, known: Circumstances) -> Iterator[str]:
    """A script may catch the error and word it in any way, so what it starts and imports is read from it."""
    names, said = scripts_run_by(command), set(re.findall(r"[\w+-]+", output))
    for script in (file for file in known.given if PurePosixPath(file.path).name in names):
        programs, modules = needs_of(script)
        yield from (name for name in programs if name in said)
        yield from (name for name in modules if name in said and exit_code)
        # It may try several programs and need any one of them.
        if exit_code and programs and known.missing_among(programs) == set(programs):
            yield from programs


def _was_offline(
    result: CommandResult, lines: Sequence[str], started: Sequence[str], known: Circumstances
) -> bool:
    said = [(line, found[0]) for line in lines if (found := _OFFLINE.search(line))]
    if result.failed_to_connect is not None:
        # Some programs look for updates in silence, and succeed without.
        return result.failed_to_connect and bool(result.exit_code or said)
    is_quiet = any(result.exit_code in _QUIET_FAILURES.get(program, ()) for program in started)
    return is_quiet or any(_is_genuine(line, words, known) for line, words in said)
