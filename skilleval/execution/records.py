"""A run is a function from a specification to a record."""

from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

from skilleval.models.chat import Message, Usage
from skilleval.project.files import File, digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.sandbox_settings import Grants, Limits
from skilleval.scheduling.jobs import Meter
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Turn

UNTRACED_TOOLS = ("its own, which leave no trace",)
"""The tools of a program that reports no calls, as the judge is told of them."""


class Environment(Struct, frozen=True):
    """Where a skill's runs and command checks happen. The same for every arm."""

    limits: Limits = Limits()
    grants: Grants = Grants()
    sandbox: str = "auto"
    """As models.json has it."""
    sandbox_image: str | None = None
    fetched: bool = False
    """Whether the skill is a stranger's, which an unconfined program never runs."""


class RunSpec(Struct, frozen=True):
    """All that a run needs, with nothing of this machine and nothing of how it will be graded."""

    model: ModelSettings
    prompt: str
    repeat: int
    skill: Skill | None = None
    files: tuple[File, ...] = ()
    history: tuple[Turn, ...] = ()
    replies: tuple[str, ...] = ()
    setup: str | None = None
    tools: tuple[str, ...] = ()
    environment: Environment = Environment()
    executor: str = ""
    """The executor's name and version."""


StopReason = Literal["answered", "refusal", "max_tokens", "max_turns", "max_seconds", "max_bytes", "context"]


class Obstacle(Struct, frozen=True):
    """Something that the run needed and the environment lacked."""

    kind: Literal["network", "program", "tool", "sandbox"]
    detail: str
    cure: str
    """The grant or install that would remove it."""


class Step(Struct, frozen=True):
    """A tool call with its result."""

    tool: str
    arguments: str
    result: str
    failed: bool

    @property
    def texts(self) -> list[str]:
        """The arguments that are text, such as a command or a path, without JSON's escapes."""
        try:
            arguments = msgspec.json.decode(self.arguments, type=dict[str, object])
        except (msgspec.DecodeError, RecursionError):
            return []
        return [value for value in arguments.values() if isinstance(value, str)]


class RunRecord(Struct, frozen=True):
    answer: str
    messages: tuple[Message, ...] = ()
    stop_reason: StopReason = "answered"
    usage: Usage = Usage()
    seconds: float = 0.0
    files: tuple[File, ...] = ()
    """Those that the run made or changed."""
    deleted: tuple[str, ...] = ()
    """Paths that were in the work folder before the run and not after."""
    skill_loaded: bool | None = None
    """Whether the skill's text reached the model. None in an arm with no skill."""
    opened: tuple[str, ...] = ()
    """The skill's files that the run read or ran."""
    obstacles: tuple[Obstacle, ...] = ()
    sampling: dict[str, Any] = {}
    finished_at: str = ""
    """ISO 8601, in UTC."""
    empty_folders: tuple[str, ...] = ()
    """Those that the run made."""
    internal_files: tuple[File, ...] = ()
    """What it left in `.git`, `node_modules` and the like: no output, but a command check needs it."""

    @property
    def steps(self) -> list[Step]:
        """The tool trace, in order."""
        steps, waiting = [], {}
        for message in self.messages:
            waiting.update({call.id: call for call in message.tool_calls})
            if call := waiting.pop(message.tool_call_id or "", None):
                steps.append(Step(call.name, call.arguments, message.content, message.failed))
        return steps

    @property
    def output_hash(self) -> str:
        """Equal for runs with the same answer, files and trace. Verdicts and people's labels hang on it."""
        return digest_value(
            [self.answer, sorted((file.path, file.digest) for file in self.files), self.steps]
        )


class Executor(Protocol):
    def version(self, model: ModelSettings) -> str:
        """Its name and version, for the key. Raise it only when a change could change an answer."""

    def tools(self, model: ModelSettings, environment: Environment) -> tuple[str, ...]:
        """The tools that both arms get."""

    def visible(self, spec: RunSpec) -> dict[str, Any]:
        """What it shows the model of the skill and the environment, for the key."""

    def run(self, spec: RunSpec, meter: Meter) -> RunRecord:
        """Whatever the model did is a record, a poor or unfinished answer too.

        Raises JobError only where the model had no fair chance: an outage, a refused key, a first
        prompt that does not fit.
        """
