"""The built-in agent's tools. Whatever a model gets wrong comes back to it as a failed call."""

import re
import stat
from collections.abc import Callable
from pathlib import Path
from posixpath import normpath

import msgspec
from msgspec.structs import replace

from skilleval.execution.obstacles import NO_SANDBOX, lacking_from_the_start, missing_tool
from skilleval.execution.records import Obstacle, RunSpec
from skilleval.execution.sandbox.folders import place, printable, walk
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import SKILL_FOLDER, locate_skill, own_relative_paths
from skilleval.models.chat import Message, Tool, ToolCall
from skilleval.project.files import File

USER_IS_AWAY = "The user is away: use your best judgement."


def text_tool(name: str, description: str, /, **parameters: str) -> Tool:
    """A tool whose parameters, given with their descriptions, are all required strings."""
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    return Tool(name, description, {"type": "object", "properties": properties, "required": [*properties]})


_PATH = "Absolute, or relative to the work folder."
TOOLS = {
    tool.name: tool
    for tool in (
        text_tool("read_file", "Read a text file.", path=_PATH),
        text_tool(
            "write_file", "Write a text file, making its folders.", path=_PATH, content="All its text."
        ),
        text_tool("list_files", "List the files in a folder, at any depth.", path=_PATH),
        text_tool(
            "bash",
            "Run a command. Each call is a new shell in the work folder, and its processes end with it.",
            command="A bash command.",
        ),
        text_tool("ask_user", "Ask the user a question.", question="The question."),
    )
}


class ToolError(Exception):
    """What the model is told about a call that failed."""


def arguments_of(call: ToolCall, tool: Tool) -> list[str]:
    """The call's arguments, in the order of the tool's parameters."""
    try:
        given = msgspec.json.decode(call.arguments or "{}", type=dict[str, object])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolError(f"The arguments are not a JSON object: {error}") from error
    if tool.name == "list_files":
        given.setdefault("path", ".")
    if wrong := [name for name in tool.parameters["required"] if not isinstance(given.get(name), str)]:
        raise ToolError(f"{tool.name} needs a string for: {', '.join(wrong)}")
    return [str(given[name]) for name in tool.parameters["required"]]


class Toolbox:
    def __init__(self, spec: RunSpec, bench: Workbench) -> None:
        self.spec, self.bench = spec, bench
        self._replies = iter(spec.replies)
        self._skill_paths = [file.path for file in spec.skill.files] if spec.skill else []
        self._opened: set[str] = set()
        self._obstacles = lacking_from_the_start(spec)

    @property
    def opened(self) -> tuple[str, ...]:
        return tuple(path for path in self._skill_paths if path in self._opened)

    @property
    def obstacles(self) -> tuple[Obstacle, ...]:
        return tuple(dict.fromkeys(self._obstacles))

    def prepare(self) -> None:
        if "bash" not in self.spec.tools:
            self._obstacles.append(NO_SANDBOX)
        elif self.spec.setup:
            self._obstacles += self.bench.set_up(self.spec.setup)

    def use(self, call: ToolCall, seconds_left: float) -> Message:
        result = Message("tool", tool_call_id=call.id)
        try:
            return replace(result, content=self._dispatch(call, seconds_left))
        except ToolError as error:
            return replace(result, content=str(error), failed=True)
        except OSError as error:
            # Not the error's own text, which names a path of this machine.
            return replace(result, content=f"{call.name} failed: {error.strerror}", failed=True)
        except ValueError as error:
            return replace(result, content=f"{call.name} failed: {error}", failed=True)

    def _dispatch(self, call: ToolCall, seconds_left: float) -> str:
        if call.name not in self.spec.tools:
            if call.name not in TOOLS:
                self._obstacles.append(missing_tool(call.name))
            raise ToolError(f'There is no tool "{call.name}". The tools are: {", ".join(self.spec.tools)}')
        actions: dict[str, Callable[..., str]] = {
            "read_file": self._read_file,
            "write_file": self._write_file,
            "list_files": self._list_files,
            "bash": lambda command: self._bash(command, seconds_left),
            "ask_user": lambda question: next(self._replies, USER_IS_AWAY),
        }
        return actions[call.name](*arguments_of(call, TOOLS[call.name]))

    def _read_file(self, path: str) -> str:
        real = self._existing(path)
        if not real.is_file():
            raise ToolError(f"{path} is not a file")
        if real.is_relative_to(skill_folder := self.bench.root / "skill"):
            self._opened.add(real.relative_to(skill_folder).as_posix())
        file = File(path, real.read_bytes())
        if (text := file.text) is None:
            raise ToolError(f"{path} is not text ({len(file.content)} bytes)")
        return self._shortened(text) or "(empty file)"

    def _write_file(self, path: str, content: str) -> str:
        mount, relative = self.bench.locate(locate_skill(path))
        if not mount.writable:
            raise ToolError(f"{mount.target} is read-only")
        real, data = mount.source / relative, content.encode()
        executable = real.is_file() and bool(real.stat().st_mode & stat.S_IXUSR)
        place(mount.source, [File(relative, data, executable)])
        return f"Wrote {len(data)} bytes to {path}"

    def _list_files(self, path: str) -> str:
        real = self._existing(path)
        if not real.is_dir():
            raise ToolError(f"{path} is not a folder")
        names = sorted(
            printable(name) + "/" * stat.S_ISDIR(status.st_mode)
            for name, status in walk(real)
            if not re.search(r"(?:^|/)(?:\.git|node_modules)/", name)
        )
        return self._shortened("\n".join(names)) or "(empty folder)"

    def _bash(self, command: str, seconds: float) -> str:
        result, opened = self.bench.shell_near_skill(command, seconds)
        self._opened.update(opened)
        self._obstacles += self.bench.obstacles_in(command, result.output, result.exit_code)
        if result.exit_code:
            ending = "out of time" if result.timed_out else f"exit code {result.exit_code}"
            raise ToolError(f"{result.output.rstrip()}\n[{ending}]".lstrip("\n"))
        return result.output or "(no output)"

    def _existing(self, path: str) -> Path:
        """A relative path that the work folder lacks may be one of the skill's own."""
        path = locate_skill(path)
        own = own_relative_paths(self.bench.skill_files)
        is_the_skills = any(f"{file}/".startswith(f"{normpath(path)}/") for file in ("SKILL.md", *own))
        for candidate in (path, f"{SKILL_FOLDER}/{path}") if self.spec.skill and is_the_skills else (path,):
            mount, relative = self.bench.locate(candidate)
            if (mount.source / relative).exists():
                return mount.source / relative
        raise ToolError(f"{path} does not exist")

    def _shortened(self, text: str) -> str:
        limit = self.spec.environment.limits.max_tool_output_chars
        return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit} more characters cut]"
