"""What a check looks at: the answer and the files written, or the files at its `path`."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from skilleval.checks.finished_run import FinishedRun, Lacking, Program
from skilleval.checks.verdict import Decided, Verdict, listed
from skilleval.documents.contents import Unreadable
from skilleval.documents.reading import is_document, read_document
from skilleval.project.files import File

ANSWER_FILE = "response.md"
Target = Literal["output", "answer", "questions", "files"]
# With no `path`, an unreadable file of these kinds may hold the words sought. A picture does not.
_MEANT_TO_BE_READ = (
    *(".txt", ".md", ".csv", ".tsv", ".html", ".json", ".xml"),
    *(".doc", ".xls", ".ppt", ".odt", ".ods", ".odp", ".epub"),
)
_CURE = "To grade it, ask for a file that can be read, or use a command check."


class Reading(Struct, frozen=True):
    """The text that could be read."""

    text: str
    unread: str = ""
    """What could not, as a sentence."""
    uncalculated: str = ""
    """A workbook in it whose formulas have no saved values."""

    def require_whole(self, sought: Iterable[str] = ()) -> str:
        """Ends the check with no verdict if what was not read could change it."""
        if self.unread:
            raise Decided(Verdict(None, f"Not graded: {self.unread}. {_CURE}", "ungraded"))
        if self.uncalculated and any(map(_is_figure, sought)):
            cause = f"the formulas of {self.uncalculated} were saved with no values, and may give this figure"
            cure = "Check for the formula, or have the judge work it out."
            raise Decided(Verdict(None, f"Not graded: {cause}. {cure}", "ungraded"))
        return self.text


def _is_figure(sought: str) -> bool:
    letters = sought.replace("\\b", "").replace("\\s", "").replace("\\d", "0")
    return any(map(str.isdigit, letters)) and not any(map(str.isalpha, letters))


def read_output(run: FinishedRun, path: str = "", target: Target = "output") -> Reading:
    if path:
        return joined([read_file(file) for file in files_at(run, path)])
    if target in ("answer", "questions"):
        return Reading(run.answer if target == "answer" else "\n\n".join(run.questions))
    files = [
        read_file(file)
        for file in run.files
        if file.text is not None or is_document(file.path) or file.path.lower().endswith(_MEANT_TO_BE_READ)
    ]
    return joined(files if target == "files" else [Reading(run.answer), *files])


def joined(readings: list[Reading]) -> Reading:
    return Reading(
        "\n\n".join(reading.text for reading in readings if reading.text),
        next((reading.unread for reading in readings if reading.unread), ""),
        next((reading.uncalculated for reading in readings if reading.uncalculated), ""),
    )


def read_file(file: File) -> Reading:
    if not is_document(file.path):
        return Reading("", f"{file.path} is not UTF-8 text") if (text := file.text) is None else Reading(text)
    try:
        document = read_document(file)
    except Unreadable as reason:
        return Reading("", f"{file.path} {reason}")
    pages = document.scanned_pages
    unread = f"page {pages[0]} of {file.path} is a picture with no text" if pages else ""
    return Reading(document.text, unread, file.path if document.uncalculated else "")


def files_at(run: FinishedRun, path: str) -> list[File]:
    """The files that a path or glob means. Where there is none, the check is decided."""
    if written := set(matching_paths(path, (file.path for file in run.files))):
        return [file for file in run.files if file.path in written]
    wanted = _without_outputs_folder(path)
    if wanted == ANSWER_FILE:
        return [File(ANSWER_FILE, run.answer.encode())]
    require_tools(run)
    # An input counts only when named exactly, or `*.csv` would be met by doing nothing.
    if kept := _left_alone(run, wanted):
        return kept
    raise Decided(Verdict(False, f"No file at {path}. Written: {listed(file.path for file in run.files)}."))


def _left_alone(run: FinishedRun, path: str) -> list[File]:
    if run.has_setup and "*" not in path:
        return list(run.run_program(Program("true", read_back=(path,))).files)
    return [file for file in run.inputs if file.path == path]


def require_tools(run: FinishedRun) -> None:
    if not (run.tools or run.files):
        raise Lacking


def matching_paths(glob: str, paths: Iterable[str]) -> list[str]:
    wanted = _without_outputs_folder(glob)
    return [
        path
        for path in paths
        if wanted == (plain := _without_outputs_folder(path))
        or fits_glob(wanted.split("/"), plain.split("/"))
    ]


def _without_outputs_folder(path: str) -> str:
    """Other tools have the agent write into `outputs/`, and authors name files with it or without."""
    plain = posixpath.normpath(path.strip().replace("\\", "/"))
    return plain.rpartition("/outputs/")[2] if plain.startswith("/") else plain.removeprefix("outputs/")


def fits_glob(glob: list[str], parts: list[str]) -> bool:
    """`*` stays within one name, and `**` spans any number of folders."""
    reached = {0}
    for piece in glob:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
    return len(parts) in reached
