"""Saving what a person says in review. Each remark is kept once, in the latest iteration's feedback.json.

A page sends changes and never a whole state, so that no tab or server can undo another's work.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
from filelock import FileLock
from msgspec import Meta, Struct
from msgspec.structs import replace

from skilleval.evaluation.feedback import Comment, Feedback, Label, merge_feedback, read_feedback
from skilleval.project.document_limits import MAX_DOCUMENT_BYTES, MEGABYTE
from skilleval.project.errors import UserError
from skilleval.project.paths import Workspace
from skilleval.project.records import write_record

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


def save_edits(workspace: Workspace, edits: Sequence[FeedbackEdit], arms: Mapping[str, str]) -> Feedback:
    """Returns all the feedback as it then stands. `arms` is by output hash."""
    with FileLock(workspace.folder / ".build/feedback.lock"):
        paths = [workspace.feedback(number) for number in workspace.iterations() or [1]]
        stored = [read_feedback([path]) for path in paths]
        edited = stored
        for edit in edits:
            edited = _applied(edit, edited, arms.get(edit.output_hash, ""))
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


def _applied(edit: FeedbackEdit, files: list[Feedback], arm: str) -> list[Feedback]:
    standing = merge_feedback(files)
    if isinstance(edit, LabelEdit):
        added = Feedback(labels=_label_after(edit, standing))
        files = [replace(f, labels=tuple(each for each in f.labels if not _is_of(edit, each))) for f in files]
    else:
        added = Feedback(comments=(_comment_after(edit, standing, arm),))
        files = [
            replace(f, comments=tuple(each for each in f.comments if each.output_hash != edit.output_hash))
            for f in files
        ]
    return [*files[:-1], merge_feedback([files[-1], added])]


def _is_of(edit: LabelEdit, label: Label) -> bool:
    return (label.output_hash, label.assertion) == (edit.output_hash, edit.assertion)


def _label_after(edit: LabelEdit, standing: Feedback) -> tuple[Label, ...]:
    old = next((label for label in standing.labels if _is_of(edit, label)), None)
    if edit.passed is None:
        return ()
    if old and old.passed == edit.passed:
        return (old,)
    # A label that is changed has had its verdict shown.
    return (Label(edit.output_hash, edit.assertion, edit.passed, edit.case, edit.blind and not old),)


def _comment_after(edit: TextEdit | RejectionEdit, standing: Feedback, arm: str) -> Comment:
    blank = Comment(edit.output_hash, "")
    old = next((each for each in standing.comments if each.output_hash == edit.output_hash), blank)
    old = replace(old, case=edit.case or old.case, arm=arm or old.arm)
    if isinstance(edit, RejectionEdit):
        return replace(old, rejected=edit.rejected)
    return replace(old, text=_merged_text(old.text, edit))


def _merged_text(saved: str, edit: TextEdit) -> str:
    """Where someone else wrote meanwhile, both texts are kept."""
    if saved == edit.replaces or saved in edit.text:
        return edit.text
    others = saved.removesuffix(_BETWEEN_TEXTS + edit.replaces)
    return others if edit.text in others else others + _BETWEEN_TEXTS + edit.text
