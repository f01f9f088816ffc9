"""Checks on the files that a run left."""

from pathlib import PurePosixPath

from skilleval.grading.checks.base import TypedCheck, listed
from skilleval.grading.checks.outputs import files_at, matching_paths, require_tools
from skilleval.grading.checks.text import pattern_verdict
from skilleval.grading.verdicts import Attempt, Verdict


class FileExists(TypedCheck, frozen=True):
    path: str

    def grade(self, attempt: Attempt) -> Verdict:
        if self.path.endswith("/"):
            return DirExists(self.path).grade(attempt)
        return Verdict(True, f"Found {listed(file.path for file in files_at(attempt, self.path))}.")


class DirExists(TypedCheck, frozen=True):
    path: str

    def grade(self, attempt: Attempt) -> Verdict:
        require_tools(attempt)
        record = attempt.record
        paths = [file.path for file in (*record.files, *record.internal_files)]
        paths += [f"{folder}/-" for folder in record.empty_folders]
        folders = sorted({str(parent) for path in paths for parent in PurePosixPath(path).parents} - {"."})
        if found := matching_paths(self.path, folders):
            return Verdict(True, f"Found {listed(found)}.")
        return Verdict(False, f"No folder at {self.path}. Folders made or written to: {listed(folders)}.")


class FileContains(TypedCheck, frozen=True):
    """Of several files under a glob, one is enough."""

    path: str
    pattern: str
    flags: str = ""

    def grade(self, attempt: Attempt) -> Verdict:
        files = files_at(attempt, self.path)
        for file in files:
            if (text := file.text) is not None and (
                found := pattern_verdict(self.pattern, self.flags, text)
            ).passed:
                return Verdict(True, f"{file.path}: {found.evidence}")
        return Verdict(
            False, f"No match for {listed([self.pattern])} in {listed(file.path for file in files)}."
        )


class FileNotContains(FileContains, frozen=True):
    """A file that was never written does not pass."""

    def grade(self, attempt: Attempt) -> Verdict:
        verdict = super().grade(attempt)
        return Verdict(not verdict.passed, verdict.evidence)
