"""Saving what a person says in review. Each remark is kept once, in the latest iteration's feedback.json.

A page sends changes and never a whole state, so that no tab or server can undo another's work.
"""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from filelock import FileLock
from msgspec import Meta, Struct
from msgspec.structs import replace

from skilleval.evaluation.feedback import (
    Comment,
    Feedback,
    Label,
    Subject,
    Subjects,
    merge_feedback,
    read_feedback,
)
from skilleval.project.document_limits import MAX_DOCUMENT_BYTES, MEGABYTE
from skilleval.project.errors import UserError
from skilleval.project.paths import Workspace
from skilleval.project.records import write_record
from skilleval.reports.review.state import ResultIndex

LONGEST_COMMENT = 100_000
_BETWEEN_TEXTS = "\n\n"


class _OnOutput(Struct, frozen=True, kw_only=True, tag_field="kind"):
    output_hash: str
    case: str = ""


class LabelEdit(_OnOutput, frozen=True, tag="label"):
    assertion: str
    passed: bool | None
    """None withdraws the label."""
    blind: bool = False


class TextEdit(_OnOutput, frozen=True, tag="text"):
    text: Annotated[str, Meta(max_length=LONGEST_COMMENT)]
    replaces: str = ""
    """What the box held before."""


class RejectionEdit(_OnOutput, frozen=True, tag="rejection"):
    rejected: bool


FeedbackEdit = LabelEdit | TextEdit | RejectionEdit


def save_edits(workspace: Workspace, edits: Sequence[FeedbackEdit], index: ResultIndex) -> Feedback:
    """Returns all the feedback as it then stands."""
    with FileLock(workspace.folder / ".build/feedback.lock"):
        paths = [workspace.feedback(number) for number in workspace.iterations() or [1]]
        stored = [read_feedback([path]) for path in paths]
        edited = stored
        for edit in edits:
            edited = _applied(edit, edited, index)
        if (
            edits
            and len(msgspec.json.format(msgspec.json.encode(edited[-1]), indent=1)) >= MAX_DOCUMENT_BYTES
        ):
            raise UserError(f"feedback.json would pass its limit of {MAX_DOCUMENT_BYTES // MEGABYTE} MB")
        # The latest file first, so that a crash in between loses nothing.
        for path, before, after in reversed(list(zip(paths, stored, edited, strict=True))):
            if after != before:
                write_record(path, after)
        return merge_feedback(edited)


def _applied(edit: FeedbackEdit, files: list[Feedback], index: ResultIndex) -> list[Feedback]:
    standing, subjects = merge_feedback(files), index.subjects
    if isinstance(edit, LabelEdit):
        label = Label(edit.output_hash, edit.assertion, bool(edit.passed), edit.case, edit.blind)
        subject = subjects.of(label)
        old = subjects.match(standing.labels).get(subject)
        added = Feedback(labels=() if edit.passed is None else (_label_after(label, old),))
    else:
        blank = Comment(edit.output_hash, "", edit.case)
        subject = subjects.of(blank)
        comment = subjects.match(standing.comments).get(subject, blank)
        comment = replace(comment, case=subject.case, arm=index.arm_of(subject) or comment.arm)
        added = Feedback(comments=(_comment_after(edit, comment),))
    *earlier, latest = (_without(subject, file, subjects) for file in files)
    return [*earlier, merge_feedback([latest, added])]


def _without(subject: Subject, feedback: Feedback, subjects: Subjects) -> Feedback:
    return Feedback(
        tuple(label for label in feedback.labels if subjects.of(label) != subject),
        tuple(comment for comment in feedback.comments if subjects.of(comment) != subject),
    )


def _label_after(new: Label, old: Label | None) -> Label:
    if old and old.passed == new.passed:
        return old
    # A label that is changed has had its verdict shown.
    return replace(new, blind=new.blind and not old)


def _comment_after(edit: TextEdit | RejectionEdit, old: Comment) -> Comment:
    if isinstance(edit, RejectionEdit):
        return replace(old, rejected=edit.rejected)
    return replace(old, text=_merged_text(old.text, edit))


def _merged_text(saved: str, edit: TextEdit) -> str:
    """Where someone else wrote meanwhile, both texts are kept."""
    if saved == edit.replaces or saved in edit.text:
        return edit.text
    others = saved.removesuffix(_BETWEEN_TEXTS + edit.replaces)
    return others if edit.text in others else others + _BETWEEN_TEXTS + edit.text
