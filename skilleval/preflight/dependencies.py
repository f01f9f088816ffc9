"""The programs and variables that a skill needs, and whether this machine has them."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from skilleval.preflight.libraries import package_name
from skilleval.preflight.outline import SHELL_LANGUAGES, Line
from skilleval.preflight.report import Dependency
from skilleval.preflight.unmet_needs import program_cure
from skilleval.preflight.vocabulary import word_lists
from skilleval.project.errors import Finding
from skilleval.project.sandbox_settings import Grants
from skilleval.skills.skill import Requirements, Skill
from skilleval.suites.suite import Case

_UNIX_SHELLS = SHELL_LANGUAGES - {"powershell", "pwsh", "cmd"}
_KEY_ENDINGS = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")
_KEY = re.compile(
    r"\b(?!YOUR_|MY_|EXAMPLE_)[A-Z][A-Z0-9_]{0,60}_(?:(?:API|ACCESS|SECRET)_KEY|TOKEN|SECRET|PASSWORD)\b"
)
_COMMAND = re.compile(r"(?:\$ )?([a-z][a-z0-9_-]{0,30}) [^=]")
_IN_BACKTICKS = re.compile(r"`([a-z]+) [^`\n]+`")
_IN_A_SCRIPT = re.compile(r"(?:^|[|(&;])[ \t]{0,40}([a-z]+) ", re.MULTILINE)
_STARTED = re.compile(
    r"""(?:\b(?:run|call|check_call|check_output|Popen|(?:spawn|exec|execFile)(?:Sync)?)\(\s*\[?"""
    r"""|\b(?:cmd|command) = \[)\s*["']([a-z][\w-]{1,30})["' ]"""
)


class Needs(Struct, frozen=True):
    dependencies: tuple[Dependency, ...]
    findings: tuple[Finding, ...]
    gated_reason: str | None


def check_dependencies(
    skill: Skill, cases: Sequence[Case], lines: Sequence[Line], grants: Grants | None
) -> Needs:
    """Only what the frontmatter declares is required. What the text uses or mentions is listed beside it."""
    requires = skill.requires
    declared = (*requires.credentials, *requires.optional_variables)
    mentioned = {name: line for name, line in _mentioned_keys(lines).items() if name not in declared}
    programs = dict.fromkeys(
        (*requires.programs, *requires.any_programs, *_commands(lines), *_started(skill), *_known(skill))
    )
    credentials = [name for name in requires.credentials if not _goes_without(name, requires, cases)]
    dependencies = (
        *(Dependency(name, "program", name in requires.programs, _is_had(name, cases)) for name in programs),
        *(_variable(name, name in credentials, grants) for name in dict.fromkeys((*declared, *mentioned))),
    )
    reason = _gated_reason(
        [need for need in dependencies if need.kind == "variable" and need.required], grants
    )
    findings = [*_missing_programs(skill, cases)]
    if reason:
        findings.append(Finding("warning", "dependency-gated", reason, skill.file_name))
    if mentioned:
        message = (
            f"the text mentions {', '.join(mentioned)}; if the skill cannot work without a key, "
            "declare it under metadata.<vendor>.requires.env"
        )
        findings.append(
            Finding("info", "undeclared-credential", message, skill.file_name, min(mentioned.values()))
        )
    return Needs(dependencies, tuple(findings), reason)


def _is_had(program: str, cases: Sequence[Case]) -> bool:
    return _is_on_path(program, os.environ.get("PATH")) or any(_supplies(case, program) for case in cases)


def _supplies(case: Case, program: str) -> bool:
    """What a container holds is not known until it runs, so it is taken to have everything."""
    environment = case.world.environment
    packages = {package_name(name).rpartition("/")[2] for name in (*environment.python, *environment.npm)}
    return _mocks(case, program) or environment.needs_container or program.lower() in packages


def _mocks(case: Case, program: str) -> bool:
    return any(command.path == program for command in case.world.mocks.commands)


def _goes_without(credential: str, requires: Requirements, cases: Sequence[Case]) -> bool:
    """Whether every case sets it, or mocks all the programs that could have used it."""
    return bool(cases) and all(
        credential in case.world.environment.variables
        or (requires.programs and all(_mocks(case, program) for program in requires.programs))
        for case in cases
    )


def _started(skill: Skill) -> Iterator[str]:
    """The programs that its Python and JavaScript files start."""
    for file in skill.files:
        if file.path.endswith((".py", ".js", ".mjs")) and (
            b"subprocess" in file.content or b"child_process" in file.content
        ):
            names = _STARTED.findall(file.text or "")
            yield from (name for name in names if name not in word_lists("lines")["shell-basics"])


def _known(skill: Skill) -> list[str]:
    """Well-known programs, in a sentence's backticks and in the skill's shell scripts."""
    scripts = (file.text or "" for file in skill.files if file.path.endswith(".sh"))
    names = [
        *_IN_BACKTICKS.findall(skill.body),
        *(name for text in scripts for name in _IN_A_SCRIPT.findall(text)),
    ]
    return [name for name in names if name in word_lists("lines")["known-programs"]]


@lru_cache(maxsize=4096)
def _is_on_path(program: str, path: str | None) -> bool:
    return shutil.which(program, path=path) is not None


def _variable(name: str, required: bool, grants: Grants | None) -> Dependency:
    present = bool(os.environ.get(name, "").strip())
    return Dependency(name, "variable", required, present, grants is None or name in grants.env)


def _gated_reason(credentials: Sequence[Dependency], grants: Grants | None) -> str | None:
    cures = []
    if unset := [need.name for need in credentials if not need.present]:
        cures.append(f"set {', '.join(unset)} in the environment")
    if grants is not None and any(not need.granted for need in credentials):
        names = ", ".join(f'"{need.name}"' for need in credentials)
        cures.append(f'give its slug {{"env": [{names}]}} under "grants" in evals/models.json')
    return f"the skill is not run without its credentials; {', and '.join(cures)}" if cures else None


def _missing_programs(skill: Skill, cases: Sequence[Case]) -> Iterator[Finding]:
    missing = [name for name in skill.requires.programs if not _is_had(name, cases)]
    choices = skill.requires.any_programs
    lacks_all = choices and not any(_is_had(name, cases) for name in choices)
    if missing or lacks_all:
        names = ", ".join([*missing, *([f"one of {' or '.join(choices)}"] if lacks_all else [])])
        message = f"the skill needs {names}, {program_cure([*missing, *choices][0])}"
        yield Finding("warning", "missing-tools", message, skill.file_name)


def _mentioned_keys(lines: Sequence[Line]) -> dict[str, int]:
    keys: dict[str, int] = {}
    for line in lines:
        if "_" in line.text and any(ending in line.text for ending in _KEY_ENDINGS):
            for name in _KEY.findall(line.text):
                keys.setdefault(name, line.number)
    return keys


def _commands(lines: Sequence[Line]) -> Iterator[str]:
    """The programs that the shell blocks start."""
    unreadable_block = None
    continued = False
    for line in lines:
        if line.language not in _UNIX_SHELLS or line.block == unreadable_block:
            continue
        text = line.text.strip()
        is_output = line.language == "console" and not text.startswith("$ ")
        if (found := _COMMAND.match(text)) and not (
            continued or is_output or found[1] in word_lists("lines")["shell-basics"]
        ):
            yield found[1]
        continued = text.endswith("\\")
        # What follows a here-document or an open quote is data.
        if not text.startswith("#") and ("<<" in text or text.count('"') % 2 or text.count("'") % 2):
            unreadable_block = line.block
