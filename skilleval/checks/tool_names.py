"""One tool under the names that authors and agents give it."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from skilleval.checks.finished_run import Call, FinishedRun, Lacking

_OTHER_NAMES = {
    "bash": ("shell", "sh", "terminal", "exec", "exec_command", "command_execution", "run_shell_command"),
    "read_file": ("read", "view", "file_read"),
    "write_file": (
        "write",
        "edit",
        "multi_edit",
        "multiedit",
        "apply_patch",
        "patch",
        "file_change",
        "create_file",
    ),
    "list_files": ("glob", "ls", "list", "list_dir", "list_directory"),
    "ask_user": ("ask_user_question", "askuserquestion", "question", "request_user_input"),
    "load_skill": ("skill",),
}
_BUILT_IN_NAMES = {other: name for name, others in _OTHER_NAMES.items() for other in others}


def canonical(tool: str) -> str:
    """The built-in agent's name for a tool, whatever an author or an agent CLI calls it."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", tool.strip()).lower()
    return _BUILT_IN_NAMES.get(name, name).replace("web_", "web").replace("todo_", "todo")


def means(written: str, tool: str) -> bool:
    """An MCP tool may be written without `mcp__` or its server, and `*` stands for any ending."""
    wanted, name = canonical(written), canonical(tool)
    if fnmatchcase(name, wanted):
        return True
    return wanted not in _OTHER_NAMES and name.endswith("__" + re.sub("[./:]", "__", wanted))


def calls_of(calls: Sequence[Call], tools: Sequence[str]) -> list[Call]:
    """All of them where no tool is named."""
    return [call for call in calls if not tools or any(means(tool, call.tool) for tool in tools)]


def has_tool(run: FinishedRun, tool: str) -> bool:
    if any(means(tool, offered) or fnmatchcase(canonical(tool), canonical(offered)) for offered in run.tools):
        return True
    return any(not call.failed for call in calls_of(run.calls or (), [tool]))


def traced_calls(run: FinishedRun, needs: Sequence[str] = ()) -> Sequence[Call]:
    """The run's calls. A check about a tool that the run never had is blocked, not failed."""
    if not run.tools or run.calls is None:
        raise Lacking
    for tool in needs:
        if not has_tool(run, tool):
            raise Lacking(tool)
    return run.calls
