"""Saving what a person says in review. Each remark is kept once, in the latest iteration's feedback.json."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from skilleval.evaluation.feedback import Comment, Feedback, Label, merge_feedback, read_feedback
from skilleval.project.paths import Workspace
from skilleval.project.records import write_record


class LabelChange(Struct, frozen=True):
    output_hash: str
    assertion: str
    passed: bool | None
    """None withdraws the label."""
    case: str = ""


def save_label(workspace: Workspace, change: LabelChange) -> None:
    def without(feedback: Feedback) -> Feedback:
        key = change.output_hash, change.assertion
        kept = tuple(label for label in feedback.labels if (label.output_hash, label.assertion) != key)
        return replace(feedback, labels=kept)

    if change.passed is None:
        _rewrite(workspace, without, Feedback())
    else:
        label = Label(change.output_hash, change.assertion, change.passed, change.case)
        _rewrite(workspace, without, Feedback(labels=(label,)))


def save_comment(workspace: Workspace, comment: Comment) -> None:
    def without(feedback: Feedback) -> Feedback:
        kept = tuple(each for each in feedback.comments if each.output_hash != comment.output_hash)
        return replace(feedback, comments=kept)

    _rewrite(workspace, without, Feedback(comments=(comment,)))


def _rewrite(workspace: Workspace, without: Callable[[Feedback], Feedback], added: Feedback) -> None:
    # The latest file first, so that a crash in between loses nothing.
    *earlier, latest = map(workspace.feedback, workspace.iterations() or [1])
    write_record(latest, merge_feedback([without(read_feedback([latest])), added]))
    for path in earlier:
        feedback = read_feedback([path])
        if without(feedback) != feedback:
            write_record(path, without(feedback))
