"""Checks on the files that a run left."""

from collections.abc import Iterator

from skilleval.checks.base import Check, Flags, Glob, Pattern, also
from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.matches import first_match
from skilleval.checks.outputs import files_at, joined, matching_paths, read_file, require_tools
from skilleval.checks.patterns import choices_of, doubts_about, in_words
from skilleval.checks.verdict import Decided, Verdict, listed


class FileContains(Check, frozen=True):
    aliases = also("file_matches_glob")
    accepts = (
        "the pattern (a regular expression; case matters) is in a file at the path or glob. In xlsx, docx, "
        "pptx and pdf it searches the text. A cell's number has no formatting, and a formula often no value."
    )
    example = '{"path": "report.md", "pattern": "..."}'
    path: Glob
    pattern: Pattern
    flags: Flags = ""

    def grade(self, run: FinishedRun) -> Verdict:
        readings = {file.path: read_file(file) for file in files_at(run, self.path)}
        for path, reading in readings.items():
            is_unread = reading.unread and not reading.text
            if not is_unread and (found := first_match(self.pattern, self.flags, reading.text)) is not None:
                return Verdict(True, f"Found {listed([found])} in {path}.")
        joined(list(readings.values())).require_whole([self.pattern])
        return Verdict(False, f"Not found in {listed(readings)}: {in_words(self.pattern)}.")

    def doubts(self) -> Iterator[tuple[str, str]]:
        return doubts_about(self.pattern, self.flags)

    def demands(self) -> list[list[str]]:
        return [choices_of(self.pattern)]


class FileNotContains(FileContains, frozen=True):
    accepts = "the file exists, and the pattern is not in it."

    def grade(self, run: FinishedRun) -> Verdict:
        return super().grade(run).negated()

    def demands(self) -> list[list[str]]:
        return []


class FileExists(Check, frozen=True):
    aliases = also("artifact_exists", "file_matches_glob")
    value_field = "path"
    accepts = "the run wrote a file at the path or glob, whatever is in it. Only `**/` spans folders."
    example = '{"path": "**/*.csv"}'
    path: Glob

    def grade(self, run: FinishedRun) -> Verdict:
        if self.path.endswith("/"):
            return DirExists(self.path).grade(run)
        try:
            return Verdict(True, f"Found {listed(file.path for file in files_at(run, self.path))}.")
        except Decided as absent:
            return absent.verdict


class DirExists(Check, frozen=True):
    value_field = "path"
    accepts = "the run made the folder, or wrote to it."
    example = '{"path": "src"}'
    path: Glob

    def grade(self, run: FinishedRun) -> Verdict:
        require_tools(run)
        if found := matching_paths(self.path, run.folders):
            return Verdict(True, f"Found {listed(found)}.")
        return Verdict(False, f"No folder at {self.path}. Folders made or written to: {listed(run.folders)}.")
