"""A run as a check sees it, with no word of its arm or its model."""

from collections.abc import Callable, Sequence
from typing import NoReturn, Protocol

from msgspec import Struct

from skilleval.checks.verdict import Verdict
from skilleval.project.files import File


class Call(Protocol):
    """A tool call with its result."""

    @property
    def tool(self) -> str: ...

    @property
    def arguments(self) -> str:
        """JSON, as the model wrote it."""

    @property
    def texts(self) -> list[str]:
        """The arguments that are text, such as a command or a path."""

    @property
    def result(self) -> str: ...

    @property
    def failed(self) -> bool: ...


class Program(Struct, frozen=True):
    """A shell command to run in the sandbox, on the state that the run left."""

    command: str
    folder: str = ""
    """Where the assertion's hidden files go: the work folder's root, or an absolute path in a container."""
    variables: dict[str, str] = {}
    stdin: str = ""
    seconds: float | None = None
    """The case's own limit if None."""
    read_back: tuple[str, ...] = ()
    """Paths of the files to return afterwards, where they exist."""
    near_skill: bool = False
    """Lets it name the skill's files as the skill does. It then has no input, and prints all to stdout."""


class ProgramResult(Struct, frozen=True):
    exit_code: int
    stdout: str
    stderr: str = ""
    files: tuple[File, ...] = ()
    timed_out: bool = False


class Lacking(Exception):
    """The run had no tools at all, or not the tool that is named, so the check cannot be measured."""

    def __init__(self, tool: str = "") -> None:
        super().__init__(tool)
        self.tool = tool


def _no_sandbox(program: Program) -> NoReturn:
    raise Lacking("bash")


class FinishedRun(Struct, frozen=True):
    answer: str
    prompt: str = ""
    questions: tuple[str, ...] = ()
    """What it said to the user before its answer: its questions, and its replies in earlier turns."""
    files: tuple[File, ...] = ()
    """Those that it made or changed."""
    inputs: tuple[File, ...] = ()
    """Those that it was given and did not delete, as they were given."""
    deleted: tuple[File, ...] = ()
    """As they were given. One that the set-up made is empty."""
    has_setup: bool = False
    """What a set-up made and the run left alone is in none of these. Only a program can see it."""
    folders: tuple[str, ...] = ()
    """Those that it made or wrote to."""
    calls: Sequence[Call] | None = ()
    """In order. None where the agent reports none."""
    tools: tuple[str, ...] = ()
    """Those on offer. A name that ends in `*` stands for all that begin so."""
    tokens: int | None = None
    seconds: float | None = None
    stop_reason: str = "answered"
    skill_loaded: bool | None = None
    """None in an arm with no skill."""
    excuse: Verdict | None = None
    """The blocked verdict to give for failed calls, if the run lacked a program or the network."""
    run_program: Callable[[Program], ProgramResult] = _no_sandbox
    """Ends the check by itself where the program cannot be run."""
