"""`feedback.json`: what people said of runs.

It hangs on the hash of an output and the text of an assertion, so it outlives renamed cases,
new iterations and another judge.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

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


def merge_feedback(parts: Iterable[Feedback]) -> Feedback:
    """Later parts win. An empty comment withdraws an earlier one."""
    labels: dict[tuple[str, str], Label] = {}
    comments: dict[str, Comment] = {}
    for part in parts:
        labels.update({(label.output_hash, label.assertion): label for label in part.labels})
        comments.update({comment.output_hash: comment for comment in part.comments})
    standing = (comment for comment in comments.values() if comment.text.strip() or comment.rejected)
    return Feedback(tuple(labels.values()), tuple(standing))


def read_feedback(paths: Iterable[Path]) -> Feedback:
    """The files that exist, given oldest first, as one. People also write them by hand."""
    present = [path for path in paths if path.is_file()]
    return merge_feedback(validated(read_document(path, str(path)), Feedback, str(path)) for path in present)
