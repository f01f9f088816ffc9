"""One task of another tool's suite, as its reader fills it in."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from skilleval.project.document_limits import MalformedError
from skilleval.project.errors import Finding
from skilleval.project.files import File, digest_value
from skilleval.suites.formats.written import SuiteError, Unsupported, Written
from skilleval.suites.suite import Assertion, Case, PassRule
from skilleval.suites.values import excerpt

_SCRIPTS = ".skilleval-setup"


class Routing(Struct, frozen=True):
    """A check that only asks whether a skill was loaded, which makes it a trigger query."""

    prompt: str
    should_load: bool
    skill: str | None = None
    """A name or a folder's absolute path. None is the skill that the task is for."""


@dataclass
class Task:
    id: str
    skills: list[str] = field(default_factory=list)
    """What it says that it tests: names, or absolute paths of folders that are or hold skills."""
    hints: list[str] = field(default_factory=list)
    """Words that settle whose it is, if they happen to name a skill."""
    case: Case | None = None
    """Without its assertions, which are gathered apart."""
    assertions: list[Assertion] = field(default_factory=list)
    routing: list[Routing] = field(default_factory=list)
    expected_name: str | None = None
    """The exact answer, where that is all it asks. If that is a skill's name, it tests a router."""
    skipped: str | None = None
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_case(self) -> bool:
        """As against a task that only tests routing."""
        return bool(self.assertions or not self.routing)

    @property
    def key(self) -> str:
        """Tells it from its suite's other tasks, wherever the repository lies."""
        return digest_value([self.id, self.hints, [os.path.basename(name) for name in self.skills]])[:12]

    def as_routing(self) -> "Task":
        """What it is where `expected_name` is a skill's."""
        prompt = self.case.prompt if self.case else ""
        return Task(self.id, routing=[Routing(prompt, True, self.expected_name)]) if prompt else self

    @contextmanager
    def reading(self, written: Written) -> Iterator[None]:
        """A mistake inside costs this task alone."""
        try:
            yield
        except SuiteError as error:
            self.skipped = str(error)
            self.findings.append(error.finding)
        except MalformedError as error:
            self.skipped = str(error)
            self.findings.append(written.error(str(error)).finding)
        except Unsupported as reason:
            self.skip(written, str(reason))

    def skip(self, written: Written, reason: str) -> None:
        self.skipped = reason
        if self.is_case:
            message = f'case "{excerpt(self.id)}" is skipped: {reason}'
            self.findings.append(written.finding("case-skipped", message))

    def grade_by(
        self,
        written: Written,
        name: str,
        read: Callable[[], Iterable[Assertion]],
        weight: float = 1.0,
        **fields: Any,
    ) -> None:
        """Add one grader, whose `weight` its parts share."""
        try:
            parts = list(read())
        except Unsupported as reason:
            self.leave_ungraded(written, name, str(reason), weight, **fields)
        else:
            self.assertions += [replace(part, weight=weight / len(parts), **fields) for part in parts]

    def leave_ungraded(
        self, written: Written, name: str, reason: str, weight: float = 1.0, **fields: Any
    ) -> None:
        """A grader that cannot be honoured is kept, so that every result names it."""
        self.assertions.append(Assertion(name, "unsupported", {"reason": reason}, weight=weight, **fields))
        message = f'case "{excerpt(self.id)}": "{excerpt(name)}" is not graded: {reason}'
        self.findings.append(written.finding("check-ungraded", message))


def pass_rule(threshold: Written) -> PassRule:
    """Every check must pass, unless a least weighted score is given."""
    return PassRule(threshold.optional_number())


def in_turn(commands: Iterable[str]) -> str | None:
    """One set-up command, in which each of these has a shell of its own."""
    return " && ".join(f"({command}\n)" for command in commands) or None


def setup_from(scripts: Iterable[str], files: Iterable[File]) -> tuple[str, tuple[File, ...]]:
    """A set-up command, and what to add to the work folder for it. Only what the scripts make is left."""
    calls = " && ".join(f'bash "$held"/{_SCRIPTS}/{shlex.quote(script)}' for script in scripts)
    command = f'held=$(mktemp -d) && mv {_SCRIPTS} "$held" && {calls} && rm -rf "$held"'
    return command, tuple(File(f"{_SCRIPTS}/{file.path}", file.content, file.executable) for file in files)
