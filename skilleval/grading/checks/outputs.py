"""What a check looks at: the answer and the files written, or the files at its `path`."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

from skilleval.execution.obstacles import NO_TOOLS
from skilleval.grading.checks.base import Decided, blocked, listed
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.project.files import File, decode_text

ANSWER_FILE = "response.md"


def answer_text(attempt: Attempt) -> str:
    return decode_text(attempt.record.answer.encode(errors="replace"))


def output_text(attempt: Attempt, path: str) -> str:
    if path:
        return "\n\n".join(map(text_of, files_at(attempt, path)))
    texts = [answer_text(attempt), *(file.text for file in attempt.record.files)]
    return "\n\n".join(filter(None, texts))


def text_of(file: File) -> str:
    if (text := file.text) is None:
        raise Decided(Verdict(False, f"{file.path} is not UTF-8 text."))
    return text


def files_at(attempt: Attempt, path: str) -> list[File]:
    """The files that a path or glob means. Where there is none, the check is decided."""
    record = attempt.record
    if written := set(matching_paths(path, (file.path for file in record.files))):
        return [file for file in record.files if file.path in written]
    wanted = _without_outputs_folder(path)
    if wanted == ANSWER_FILE:
        return [File(ANSWER_FILE, answer_text(attempt).encode())]
    require_tools(attempt)
    # An input counts only when named exactly, or `*.csv` would be met by doing nothing.
    if kept := [file for file in attempt.case.files if file.path == wanted and wanted not in record.deleted]:
        return kept
    raise Decided(
        Verdict(False, f"No file at {path}. Written: {listed(file.path for file in record.files)}.")
    )


def require_tools(attempt: Attempt) -> None:
    if not (attempt.tools or attempt.record.files):
        raise Decided(blocked(NO_TOOLS))


def matching_paths(glob: str, paths: Iterable[str]) -> list[str]:
    wanted = _without_outputs_folder(glob)
    return [
        path
        for path in paths
        if wanted == (plain := _without_outputs_folder(path)) or _matches(wanted.split("/"), plain.split("/"))
    ]


def _without_outputs_folder(path: str) -> str:
    """Other tools have the agent write into `outputs/`, and authors name files with it or without."""
    plain = posixpath.normpath(path.strip().replace("\\", "/"))
    return plain.rpartition("/outputs/")[2] if plain.startswith("/") else plain.removeprefix("outputs/")


def _matches(glob: list[str], parts: list[str]) -> bool:
    """`*` stays within one name, and `**` spans any number of folders."""
    reached = {0}
    for piece in glob:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
    return len(parts) in reached
