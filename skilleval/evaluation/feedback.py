"""`feedback.json`: what people said of runs.

It hangs on the hash of an output and the text of an assertion, so it outlives renamed cases,
new iterations and another judge. Its case tells apart two cases that got the same output.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

from msgspec import Meta, Struct

from skilleval.analysis.runs import RunResult
from skilleval.project.documents import read_document
from skilleval.project.records import FORMAT
from skilleval.project.validation import validated


class Label(Struct, frozen=True):
    """A person's own verdict on one assertion for one output."""

    output_hash: str
    assertion: str
    passed: bool
    case: str = ""
    blind: bool = False
    """Whether it was given before the verdict and the arm were shown."""


class Comment(Struct, frozen=True):
    """A person's remark on one output."""

    output_hash: str
    text: str
    case: str = ""
    arm: str = ""
    rejected: bool = False
    """Whether the person turns the output down, whatever its assertions say."""


class Feedback(Struct, frozen=True):
    labels: tuple[Label, ...] = ()
    comments: tuple[Comment, ...] = ()
    format: Annotated[int, Meta(le=FORMAT)] = FORMAT


Remark = TypeVar("Remark", Label, Comment)


class Subject(NamedTuple):
    """What a remark is about. "Yes" may be right in one case and wrong in the next."""

    output_hash: str
    case: str
    assertion: str | None = None
    """None for the output as a whole."""


def _as_written(remark: Label | Comment) -> Subject:
    return Subject(remark.output_hash, remark.case, remark.assertion if isinstance(remark, Label) else None)


class Subjects:
    """The outputs and verdicts of some runs."""

    def __init__(self, runs: Iterable[RunResult]) -> None:
        self._cases: set[str] = set()
        self._having: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        for run in runs:
            self._cases.add(run.case)
            for assertion in (None, *(verdict.text for verdict in run.expectations)):
                self._having[run.output_hash, assertion].add(run.case)

    def of(self, remark: Label | Comment) -> Subject:
        """With its case's name of today, if it names none or the case was renamed."""
        subject = _as_written(remark)
        having = self._having.get((subject.output_hash, subject.assertion), set())
        is_renamed = len(having) == 1 and subject.case not in self._cases
        return subject._replace(case=min(having)) if is_renamed or (having and not subject.case) else subject

    def match(self, remarks: Iterable[Remark]) -> dict[Subject, Remark]:
        return {self.of(remark): remark for remark in remarks}


def _latest(remarks: Iterable[Remark]) -> list[Remark]:
    """One that names no case replaces those of every case."""
    by_case: dict[Subject, dict[str, Remark]] = {}
    for remark in remarks:
        key = _as_written(remark)._replace(case="")
        by_case[key] = (by_case.get(key, {}) if remark.case else {}) | {remark.case: remark}
    return [remark for alike in by_case.values() for remark in alike.values()]


def merge_feedback(parts: Iterable[Feedback]) -> Feedback:
    """Later parts win. An empty comment withdraws an earlier one."""
    parts = list(parts)
    labels = _latest(label for part in parts for label in part.labels)
    comments = _latest(comment for part in parts for comment in part.comments)
    standing = (comment for comment in comments if comment.text.strip() or comment.rejected)
    return Feedback(tuple(labels), tuple(standing))


def read_feedback(paths: Iterable[Path]) -> Feedback:
    """The files that exist, given oldest first, as one. People also write them by hand."""
    present = [path for path in paths if path.is_file()]
    return merge_feedback(validated(read_document(path, str(path)), Feedback, str(path)) for path in present)
