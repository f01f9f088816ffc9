"""The tools that every case has: files, a shell and a question to the user."""

import re
from collections.abc import Sequence
from functools import cached_property
from posixpath import normpath

from msgspec.structs import replace

from skilleval.documents.reading import is_document, is_image
from skilleval.execution.records import RunSpec
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import (
    SKILL_FOLDER,
    borrowed_by,
    locate_path,
    own_relative_paths,
    with_paths_replaced,
)
from skilleval.execution.tools.file_views import view_of
from skilleval.execution.tools.skill_loader import relative_paths_of_others
from skilleval.execution.tools.source import (
    Action,
    Arguments,
    ToolError,
    ToolResult,
    shortened,
    text_tool,
    texts_for,
)
from skilleval.execution.user_side import Dialogue
from skilleval.project.files import File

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
# A case of plain text keeps the descriptions above, which its stored runs were given.
READS_DOCUMENTS = (
    "Read a text file, or the text of an xlsx, docx, pptx or pdf file, or look at an image. "
    'To look at a page of a PDF, add "#page=N" to its path.'
)
KEEPS_PROCESSES = "Run a command. Each call is a new shell in the work folder. Background processes live on."
_PLACE = re.compile(r"(.+)#(page|from)=(\d{1,9})", re.DOTALL)


class BuiltInTools:
    def __init__(self, spec: RunSpec, bench: Workbench, dialogue: Dialogue) -> None:
        self._spec, self._bench, self._dialogue = spec, bench, dialogue

    def actions(self) -> Sequence[Action]:
        spec, read_file, bash = self._spec, TOOLS["read_file"], TOOLS["bash"]
        if spec.world or any(is_document(file.path) or is_image(file.path) for file in spec.files):
            read_file = replace(read_file, description=READS_DOCUMENTS)
        if spec.world.environment.needs_container:
            bash = replace(bash, description=KEEPS_PROCESSES)
        actions = [
            Action(read_file, self._read_file),
            Action(TOOLS["write_file"], self._write_file, "writes"),
            Action(TOOLS["list_files"], self._list_files),
            Action(bash, self._bash, "serves" if self._bench.is_container else "runs"),
            Action(TOOLS["ask_user"], self._ask_user, "asks"),
        ]
        return [action for action in actions if action.tool.name in spec.tools]

    def _read_file(self, given: Arguments, _: float) -> ToolResult:
        (asked,) = texts_for(TOOLS["read_file"], given)
        path, place = (
            (found[1], {found[2]: int(found[3])}) if (found := _PLACE.fullmatch(asked)) else (asked, {})
        )
        real = self._existing(path, "file")
        opened = (real.removeprefix(f"{SKILL_FOLDER}/"),) if real.startswith(f"{SKILL_FOLDER}/") else ()
        view = view_of(File(path, self._bench.read(real)), place.get("page"), self._spec.model)
        start, limit = place.get("from", 0), self._spec.environment.limits.max_tool_output_chars
        text = self._shortened(view.text[start:]) or "(nothing more)"
        if is_document(path) and len(view.text) > start + limit:
            # No shell command could show it the rest.
            text += f'\n[To go on, read "{path}#from={start + limit}"]'
        return replace(view, text=text, opened=opened)

    def _write_file(self, given: Arguments, _: float) -> ToolResult:
        path, content = texts_for(TOOLS["write_file"], given)
        self._bench.write(locate_path(path, self._spec.skill), data := content.encode())
        return ToolResult(f"Wrote {len(data)} bytes to {path}")

    def _list_files(self, given: Arguments, _: float) -> ToolResult:
        (path,) = texts_for(TOOLS["list_files"], {"path": ".", **given})
        names = self._bench.listing(self._existing(path, "folder"))
        shown = sorted(name for name in names if not re.search(r"(?:^|/)(?:\.git|node_modules)/.", name))
        return ToolResult(self._shortened("\n".join(shown)) or "(empty folder)")

    def _bash(self, given: Arguments, seconds: float) -> ToolResult:
        (command,) = texts_for(TOOLS["bash"], given)
        command = with_paths_replaced(command, self._elsewhere(borrowed_by(command, [*self._others])))
        result, opened = self._bench.shell_near_skill(command, seconds)
        ending = "out of time" if result.timed_out else f"exit code {result.exit_code}"
        failure = f"{result.output.rstrip()}\n[{ending}]".lstrip("\n")
        return ToolResult(
            failure if result.exit_code else result.output or "(no output)",
            failed=bool(result.exit_code),
            opened=tuple(opened),
            obstacles=tuple(self._bench.obstacles_in(command, result)),
        )

    def _ask_user(self, given: Arguments, _: float) -> ToolResult:
        return ToolResult(self._dialogue.answer(*texts_for(TOOLS["ask_user"], given)))

    def _existing(self, path: str, kind: str) -> str:
        """Its absolute path. A relative one that the work folder lacks may be one of the skill's own."""
        path = locate_path(path, self._spec.skill)
        path = self._elsewhere([normpath(path)]).get(normpath(path), path)
        own = ("SKILL.md", *own_relative_paths(self._bench.skill_files)) if self._spec.skill else ()
        is_the_skills = any(f"{file}/".startswith(f"{normpath(path)}/") for file in own)
        for candidate in (path, f"{SKILL_FOLDER}/{path}") if is_the_skills else (path,):
            if (found := self._bench.kind(candidate)) == kind:
                return self._bench.absolute(candidate)
            if found:
                raise ToolError(f"{path} is not a {kind}")
        raise ToolError(f"{path} does not exist")

    @cached_property
    def _others(self) -> dict[str, str]:
        return relative_paths_of_others(self._spec)

    def _elsewhere(self, paths: Sequence[str]) -> dict[str, str]:
        """Those that the work folder lacks and a member or a companion has."""
        return {
            path: self._others[path] for path in paths if path in self._others and not self._bench.kind(path)
        }

    def _shortened(self, text: str) -> str:
        return shortened(text, self._spec.environment.limits.max_tool_output_chars)
