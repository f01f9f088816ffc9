"""Telling from a shell command which file it printed."""

import re
import shlex

from skilleval.capture.logged_conversation import LoggedCall

_LINES_FROM_THE_FIRST = re.compile(r"1,(\d+)p")


def note_shell_read(call: LoggedCall, command: str) -> None:
    """Only where the output is the file and nothing else."""
    try:
        words = shlex.split(command)
    except ValueError:
        return
    match words:
        case ["cat", path] if not re.search(r"[*?$`<>|;]", path):
            call.reads, call.content = path, call.result
        case ["sed", "-n", lines, path] if found := _LINES_FROM_THE_FIRST.fullmatch(lines):
            call.reads, call.content = path, call.result
            call.is_whole = len(call.result.splitlines()) < int(found[1])
