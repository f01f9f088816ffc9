"""A run is a function from a specification to a record."""

from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from skilleval.execution.sandbox.snapshots import Node, Snapshot
from skilleval.models.chat import Message, Usage
from skilleval.models.think_tags import without_reasoning
from skilleval.project.files import File, digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.sandbox_settings import Ceilings, Grants, Limits
from skilleval.scheduling.jobs import Meter
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Turn
from skilleval.suites.world import World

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
    ceilings: Ceilings = Ceilings()
    user_model: ModelSettings | None = None
    """Plays the `user` of the cases that have one."""

    def for_case(self, world: World) -> "Environment":
        """With the case's own limits. It may go up to the ceiling, or to the project's limit if higher."""
        limits, asked = self.limits, world.limits
        turns = min(asked.max_turns or limits.max_turns, max(limits.max_turns, self.ceilings.max_turns))
        seconds = min(
            asked.max_seconds or limits.max_seconds, max(limits.max_seconds, self.ceilings.max_seconds)
        )
        return replace(self, limits=replace(limits, max_turns=turns, max_seconds=seconds))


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
    """With the case's own limits."""
    executor: str = ""
    """The executor's name and version."""
    world: World = World()

    @property
    def has_user(self) -> bool:
        """Whether anyone is there after the prompt."""
        return bool(self.replies or self.world.turns or self.world.user)


StopReason = Literal[
    "answered",
    "refusal",
    "max_tokens",
    "max_turns",
    "max_seconds",
    "max_bytes",
    "max_memory",
    "max_processes",
    "max_shared_memory",
    "max_depth",
    "context",
    "not_run",
]


class Obstacle(Struct, frozen=True):
    """Something that the run needed and the environment lacked."""

    kind: Literal["network", "program", "tool", "sandbox"]
    detail: str
    cure: str
    """The grant or install that would remove it."""


class ToolStep(Struct, frozen=True):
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
    served_by: tuple[str, ...] = ()
    """The model's names as the provider returned them."""
    user_messages: int = 0
    """How many messages the user sent after the prompt."""
    user_usage: Usage | None = None
    """What the simulated user cost. It is no part of `usage`."""
    tools: tuple[str, ...] = ()
    """The names of all that it was offered, where its case added to the executor's own."""
    granted_digest: str = ""
    """A digest of the files that the sandbox was granted, as they were."""
    container: Snapshot | None = None
    """What the run changed in its case's own container."""
    links_and_modes: tuple[Node, ...] = ()
    """The links that it made, and what it gave an unusual mode: no output, but a command check needs it."""

    def __post_init__(self) -> None:
        # The first release stored some answers with the model's reasoning in front.
        if "</think>" in self.answer:
            force_setattr(self, "answer", without_reasoning(self.answer))

    @property
    def timeline(self) -> list[ToolStep | Message]:
        """What followed the prompt, in order: tool calls with their results, and what either side said."""
        from_user = [index for index, message in enumerate(self.messages) if message.role == "user"]
        start = from_user[-1 - self.user_messages] + 1 if len(from_user) > self.user_messages else 0
        events: list[ToolStep | Message] = []
        waiting = {}
        for message in self.messages[start:]:
            waiting.update({call.id: call for call in message.tool_calls})
            if call := waiting.pop(message.tool_call_id or "", None):
                events.append(ToolStep(call.name, call.arguments, message.text, message.failed))
            elif message.role in ("user", "assistant") and message.text.strip():
                events.append(Message(message.role, message.text))
        return events

    @property
    def steps(self) -> list[ToolStep]:
        """The tool trace, in order, without the calls of the case's history."""
        return [event for event in self.timeline if isinstance(event, ToolStep)]

    @property
    def output_hash(self) -> str:
        """Equal for runs with the same answer, files and trace. Verdicts and people's labels hang on it."""
        files = sorted((file.path, file.digest) for file in self.files)
        trace = self.timeline if self.user_messages else self.steps
        return digest_value([self.answer, files, trace, *([self.container.digest] if self.container else [])])


class Executor(Protocol):
    """An agent. Another package adds one under the entry-point group `skilleval.agents`."""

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
