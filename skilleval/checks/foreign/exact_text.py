"""Words, patterns and paths, sought exactly as they are written."""

import difflib
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

from skilleval.checks.base import Check
from skilleval.checks.finished_run import FinishedRun, Program
from skilleval.checks.foreign.agent_calls import as_claude_logs_them
from skilleval.checks.outputs import fits_glob, require_tools
from skilleval.checks.patterns import search
from skilleval.checks.verdict import Decided, Verdict, listed
from skilleval.project.files import File

_MOST_CHOICES = 256


class _OfText(Check, frozen=True, kw_only=True):
    source: str = "answer"
    """Or `messages`, `file_names`, `diff`, `trace` or `mock_calls`."""
    path: str = ""
    """In place of `source`: the files that match, of which one is enough."""
    required: bool = False
    """Whether it fails where no file matches, even if negated."""

    def texts(self, run: FinishedRun) -> list[str]:
        if self.path:
            require_tools(run)
            found = [file.content.decode(errors="replace") for file in _files_at(self.path, run)]
            if self.required and not found:
                raise Decided(Verdict(False, f"No file at {self.path}."))
            return [text.replace("\r\n", "\n") for text in found]
        if self.source == "file_names":
            require_tools(run)
            return ["\n".join(_made(run))]
        if self.source == "diff":
            require_tools(run)
            return ["".join(f"{line}\n" for line in _diff(run))]
        if self.source in ("trace", "mock_calls"):
            return [as_claude_logs_them(run, only_mocks=self.source == "mock_calls")]
        return [run.answer, *(run.questions if self.source == "messages" else ())]


class ExactWords(_OfText, frozen=True, kw_only=True):
    values: list[str]
    mode: str = "all"
    """Or `any`, `equal` or `start`."""
    ignore_case: bool = False

    def grade(self, run: FinishedRun) -> Verdict:
        texts = self.texts(run)
        found = [value for value in self.values if any(self._holds(text, value) for text in texts)]
        if len(found) == len(self.values) or (found and self.mode == "any"):
            return Verdict(True, f"Found {listed(found)}.")
        if self.mode in ("equal", "start"):
            return Verdict(False, f"The answer is {listed(texts[:1])}.")
        return Verdict(False, f"Not found: {listed(value for value in self.values if value not in found)}.")

    def is_about_form(self) -> bool:
        return self.mode in ("equal", "start")

    def _holds(self, text: str, value: str) -> bool:
        if self.ignore_case:
            text, value = text.lower(), value.lower()
        if self.mode == "equal":
            return text == value
        return text.startswith(value) if self.mode == "start" else value in text


class ExactPattern(_OfText, frozen=True, kw_only=True):
    pattern: str
    flags: str
    count: int | None = None

    def grade(self, run: FinishedRun) -> Verdict:
        texts = self.texts(run)
        if self.count is not None:
            found = sum(self._times(text, self.count + 1) for text in texts)
            return Verdict(
                found == self.count, f"Matches: {found}{' or more' if found > self.count else ''}."
            )
        for text in texts:
            if span := search(self.pattern, text, self.flags):
                return Verdict(True, f"Matched {listed([text[span[0] : span[1]]])}.")
        return Verdict(False, f"No match for {listed([self.pattern])}.")

    def _times(self, text: str, most: int) -> int:
        times, start = 0, 0
        while times < most and start <= len(text) and (span := search(self.pattern, text, self.flags, start)):
            times, start = times + 1, max(span[1], span[0] + 1)
        return times


class PathExists(Check, frozen=True):
    path: str
    made: bool = False
    """Whether only what the run created counts."""
    folders: bool = False

    def grade(self, run: FinishedRun) -> Verdict:
        require_tools(run)
        paths = _made(run) if self.made else _present(self.path, run, self.folders)
        if self.folders:
            paths += [
                *run.folders,
                *(path[:at] for path in paths for at, mark in enumerate(path) if mark == "/"),
            ]
        found = _matching(self.path, dict.fromkeys(paths))
        return Verdict(bool(found), f"Found {listed(found)}." if found else f"Nothing at {self.path}.")


def _files_at(glob: str, run: FinishedRun) -> Sequence[File]:
    known = {file.path: file for file in (*(() if run.has_setup else run.inputs), *run.files)}
    paths = [glob] if glob in known else _matching(glob, _present(glob, run))
    if known.keys() >= set(paths):
        return [known[path] for path in paths]
    return run.run_program(Program("true", read_back=tuple(paths))).files


def _present(glob: str, run: FinishedRun, folders: bool = False) -> list[str]:
    """Paths in the work folder when the run ended, among them all that the glob may match."""
    if not run.has_setup or any(file.path == glob for file in run.files):
        return list(dict.fromkeys(file.path for file in (*run.inputs, *run.files)))
    top = "./" + re.split(r"[^/]*[*?\[{]", posixpath.normpath(glob))[0]
    find = f"find {shlex.quote(top)} -name .git ! -path {shlex.quote(top)} -prune -o"
    find += " -print" if folders else " ! -type d -print"
    size, _, listing = run.run_program(Program(f"{find} | wc -c; {find}")).stdout.partition("\n")
    if size.strip() != str(len(listing.encode())):
        raise Decided(
            Verdict(None, f"Not graded: the files under {top} could not all be listed.", "ungraded")
        )
    return [posixpath.normpath(path) for path in listing.splitlines()]


def _made(run: FinishedRun) -> list[str]:
    given = {file.path for file in run.inputs}
    return [file.path for file in run.files if file.path not in given]


def _diff(run: FinishedRun) -> Iterator[str]:
    """The lines of what the run changed in its work folder, as git would show it."""
    before = {file.path: file for file in (*run.inputs, *run.deleted)}
    after = {file.path: file for file in run.files}
    for path in sorted({*after, *(file.path for file in run.deleted)}):
        old, new = before.get(path), after.get(path)
        if old and new and old.content == new.content:
            continue
        yield f"diff --git a/{path} b/{path}"
        lines = [(file.text or "").splitlines() if file else [] for file in (old, new)]
        names = f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null"
        yield from difflib.unified_diff(lines[0], lines[1], *names, lineterm="")


def _matching(glob: str, paths: Iterable[str]) -> list[str]:
    """`*` stays within one name, `**` spans folders, and `{a,b}` is either."""
    pieces = re.split(r"\{([^{},]*,[^{}]*)\}", posixpath.normpath(glob))
    choices = product(*(piece.split(",") if at % 2 else [piece] for at, piece in enumerate(pieces)))
    globs = ["".join(choice).split("/") for choice in islice(choices, _MOST_CHOICES)]
    return [path for path in paths if path == glob or any(fits_glob(each, path.split("/")) for each in globs)]
