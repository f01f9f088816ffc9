"""What a case sets around its prompt. Every arm gets the same, and all of it is held by content."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs

from skilleval.project.files import File, digest_value
from skilleval.skills.skill import Skill


class Dockerfile(Struct, frozen=True):
    text: str
    context: tuple[File, ...] = ()
    """The build context, which never holds the skill under test."""


class CaseEnvironment(Struct, frozen=True):
    python: tuple[str, ...] = ()
    npm: tuple[str, ...] = ()
    """Packages, as pip and npm name them, sorted and each once."""
    image: str | None = None
    dockerfile: Dockerfile | None = None
    workdir: str | None = None
    """The work folder's absolute path in the container. None leaves it to the image."""
    variables: dict[str, str] = {}
    root_files: tuple[File, ...] = ()
    """Files to put in the container, by their path from its root."""
    skill_paths: tuple[str, ...] = ()
    """Absolute folders in the container, in each of which an arm also gets its skills as `<name>/`."""
    memory_mb: int | None = None
    build_seconds: float | None = None
    wants_network: bool = False
    """Whether the suite expects it. Only a project's grant gives it."""

    @property
    def needs_container(self) -> bool:
        return bool(self.image or self.dockerfile)


class CaseLimits(Struct, frozen=True):
    """None leaves the project's limit."""

    max_turns: int | None = None
    max_seconds: float | None = None


class Companion(Struct, frozen=True):
    """Another skill, which every arm may load."""

    skill: Skill
    linked_at: str | None = None
    """For a sibling that the skill links to, its folder as seen from the skill's own: `../writing-plans`."""


class MockTool(Struct, frozen=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {}
    """A JSON Schema of its arguments. Empty takes any object."""
    returns: str | None = None
    command: str | None = None
    """In place of `returns`: a shell command that reads the arguments as JSON and prints the result."""
    files: tuple[File, ...] = ()
    """What `command` names, at the relative paths that it uses. They are no part of the work folder."""


class Mocks(Struct, frozen=True):
    commands: tuple[File, ...] = ()
    """Executable files to put first on PATH. Each one's `path` is the program's name."""
    tools: tuple[MockTool, ...] = ()


class McpServer(Struct, frozen=True):
    name: str
    command: tuple[str, ...]
    files: tuple[File, ...] = ()
    """What `command` needs, at the relative paths that it uses. They are no part of the work folder."""
    variables: dict[str, str] = {}


class World(Struct, frozen=True):
    workspace: tuple[File, ...] = ()
    """The root of the work folder, with no flat copies."""
    environment: CaseEnvironment = CaseEnvironment()
    limits: CaseLimits = CaseLimits()
    companions: tuple[Companion, ...] = ()
    turns: tuple[str, ...] = ()
    """Further messages, each sent when the agent ends a turn."""
    user: str | None = None
    """What a simulated user knows and wants."""
    mocks: Mocks = Mocks()
    mcp_servers: tuple[McpServer, ...] = ()
    system_prompt: str | None = None
    """Added to the agent's own."""

    def __bool__(self) -> bool:
        return self != World()

    @property
    def fingerprint(self) -> str:
        return digest_value(by_content(self))


def shared_by(worlds: Sequence[World]) -> World:
    """The packages, tools and companions that all of them have, and nothing of any one task."""
    shared: World = _common(worlds)
    return structs.replace(shared, workspace=(), turns=(), user=None)


def _common(values: Sequence[Any]) -> Any:
    first = values[0]
    if isinstance(first, World | CaseEnvironment | Mocks):
        return type(first)(*map(_common, zip(*map(structs.astuple, values), strict=True)))
    if isinstance(first, tuple):
        return tuple(item for item in first if all(item in other for other in values))
    if isinstance(first, dict):
        return dict(_common([tuple(each.items()) for each in values]))
    return first if isinstance(first, CaseLimits | bool) or values.count(first) == len(values) else None


def by_content(value: object) -> object:
    """A record as data for a key. Fields at their defaults are left out, so a new field changes no key."""
    if isinstance(value, File):
        return [value.path, value.digest, value.executable]
    if isinstance(value, Skill):
        return [value.name, value.fingerprint]
    if isinstance(value, Struct):
        return {
            field.name: by_content(held)
            for field in structs.fields(value)
            if (held := getattr(value, field.name)) != field.default and held != {}
        }
    return [by_content(item) for item in value] if isinstance(value, tuple) else value
