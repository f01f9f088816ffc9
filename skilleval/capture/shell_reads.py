"""Telling from a shell command which file it printed."""

import posixpath
import re
import shlex

from skilleval.capture.logged_conversation import LoggedCall

LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)
_LINES = re.compile(r"(\d+),(\d+)p")
_NO_PLAIN_PATH = re.compile(r"^-|[*?$`<>|;&]")
_CUT_BY_THE_PROGRAM = re.compile(r"\d+ (?:tokens|chars|characters|lines) truncated|<persisted-output>")


def note_shell_read(call: LoggedCall, command: str, folder: str = "") -> None:
    """Only where the output is the file, or a part of it, and nothing else."""
    try:
        words = shlex.split(command)
    except ValueError:
        return
    if words[:1] == ["cd"] and words[2:3] == ["&&"]:
        folder, words = posixpath.join(folder, words[1]), words[3:]
    text, shown = call.result, None
    match words:
        case ["cat", path]:
            pass
        case ["cat", "-n", path] | ["nl", "-ba", path]:
            text = LINE_NUMBER.sub("", text)
        case ["nl", "-ba", path, "|", "sed", "-n", lines] if shown := _LINES.fullmatch(lines):
            text = LINE_NUMBER.sub("", text)
        case ["sed", "-n", lines, path] if shown := _LINES.fullmatch(lines):
            pass
        case ["head", "-n", count, path] if shown := _LINES.fullmatch(f"1,{count}p"):
            pass
        case _:
            return
    if not _NO_PLAIN_PATH.search(path):
        call.reads, call.content = posixpath.join(folder, path), text
        has_all_lines = not shown or (shown[1] == "1" and len(text.splitlines()) < int(shown[2]))
        call.is_whole = has_all_lines and not _CUT_BY_THE_PROGRAM.search(text)
