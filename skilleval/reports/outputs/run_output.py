"""A run's folder, as the three pieces that a page shows: the answer, the files and the transcript."""

from pathlib import Path

from markupsafe import Markup
from msgspec import Struct

from skilleval.analysis.runs import RunResult
from skilleval.evaluation.run_folders import Transcript
from skilleval.project.records import read_optional
from skilleval.reports.outputs.attachments import Attachments
from skilleval.reports.outputs.conversation import Utterance, utterances, without_reading_the_skill
from skilleval.reports.outputs.made_files import show_files
from skilleval.reports.outputs.previews import LONGEST_TEXT, preview_answer
from skilleval.reports.rendering import render


class Output(Struct, frozen=True, kw_only=True):
    answer: Markup
    """The whole conversation, where the user spoke more than once. Empty for an empty answer."""
    files: Markup
    transcript: Markup
    call_count: int


def show_output(
    iteration_folder: Path, run: RunResult, attachments: Attachments, blind_name: str | None = None
) -> Output | None:
    """With a `blind_name`, downloads are named by it, and calls that only read the skill are left out."""
    folder = iteration_folder / run.folder
    transcript = read_optional(folder / "transcript.json", Transcript) if run.folder else None
    if transcript is None:
        return None
    messages = transcript.messages
    said = list(utterances(without_reading_the_skill(messages, run.opened) if blind_name else messages))
    # The answer has a place of its own.
    last_word = Utterance("assistant", "Assistant", [("", transcript.answer)])
    leading_up = said[:-1] if said[-1:] == [last_word] else said
    if sum(each.kind == "user" for each in leading_up) > 1:
        answer = _listed([*(each for each in leading_up if each.is_speech), last_word])
    else:
        answer = preview_answer(transcript.answer) if transcript.answer.strip() else ""
    prefix, is_cut = f"{blind_name}-" if blind_name else "", len(transcript.answer) > LONGEST_TEXT
    return Output(
        answer=attachments.html(answer),
        files=show_files(folder / "outputs", attachments, prefix, with_answer=is_cut),
        transcript=attachments.html(_listed(leading_up)),
        call_count=sum(each.kind == "call" for each in said),
    )


def _listed(said: list[Utterance]) -> str:
    return render("output/utterances.html.j2", utterances=said, longest=LONGEST_TEXT) if said else ""
