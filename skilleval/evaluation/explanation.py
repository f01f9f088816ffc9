"""`explain.json`: a model reads the failed runs, groups them by cause and quotes the skill."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct

from skilleval.analysis.numbers import counted
from skilleval.analysis.runs import RunResult
from skilleval.execution.records import RunRecord
from skilleval.grading.context_fitting import share_out
from skilleval.grading.transcript import describe_attempt
from skilleval.grading.verdicts import Attempt
from skilleval.models.asking import ask
from skilleval.project.model_settings import ModelSettings
from skilleval.project.records import FORMAT
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import Failure, Scheduler
from skilleval.skills.skill import Skill

MOST_RUNS = 12
_MOST_CAUSES = 6
_RUN_CHARACTERS = 5_000
_SKILL_CHARACTERS = 60_000
_SHORTEST_QUOTE = 4


class SkillQuote(Struct, frozen=True):
    """Found in the skill, word for word."""

    path: str
    line: int
    text: str


class CitedRun(Struct, frozen=True):
    case: str
    folder: str


class FailureCause(Struct, frozen=True):
    title: str
    why: str
    change: str
    runs: tuple[CitedRun, ...]
    quotes: tuple[SkillQuote, ...]
    unfound_quotes: int = 0
    """Those that the model gave and the skill does not have. They are not kept."""


class Explanation(Struct, frozen=True, kw_only=True):
    model: str
    summary: str
    causes: tuple[FailureCause, ...] = ()
    failures_digest: str = ""
    """Of the results that it is about, so that it leaves the card when they change."""
    format: int = FORMAT


class _GivenCause(Struct):
    title: str
    why: str
    runs: tuple[int, ...]
    change: str = ""
    quotes: tuple[str, ...] = ()


class _GivenCauses(Struct):
    causes: tuple[_GivenCause, ...]


def runs_to_read(failed: Sequence[RunResult]) -> list[RunResult]:
    """Each way of failing once, before any is shown twice. An output that repeats is shown once."""
    kinds: dict[object, dict[str, RunResult]] = {}
    for run in failed:
        texts = tuple(each.text for each in run.expectations if each.passed is False)
        kinds.setdefault((run.case, texts), {}).setdefault(run.output_hash, run)
    in_turn = zip_longest(*(runs.values() for runs in kinds.values()))
    return [run for turn in in_turn for run in turn if run][:MOST_RUNS]


def explain(
    skill: Skill, runs: Sequence[tuple[RunResult, Attempt]], model: ModelSettings, scheduler: Scheduler
) -> Explanation | Failure:
    texts = _texts_read(skill, [attempt.record for _, attempt in runs])
    prompt = render_prompt(
        __package__,
        "explain.md.j2",
        files=dict(zip(texts, share_out(list(texts.values()), _SKILL_CHARACTERS), strict=True)),
        runs=[(run, attempt.case, describe_attempt(attempt, _RUN_CHARACTERS)) for run, attempt in runs],
        most=_MOST_CAUSES,
    )
    if isinstance(reply := ask(scheduler, model, prompt, _GivenCauses), Failure):
        return reply
    checked = (_checked(given, [run for run, _ in runs], texts) for given in reply.causes)
    causes = sorted((each for each in checked if each.runs), key=lambda each: -len(each.runs))[:_MOST_CAUSES]
    summary = (
        f"{model.name} read {counted(len(runs), 'failed run')} and named {counted(len(causes), 'cause')}."
    )
    if unfound := sum(each.unfound_quotes for each in causes):
        summary += f" Left out: {counted(unfound, 'quote')} that the skill does not have."
    return Explanation(model=model.name, summary=summary, causes=tuple(causes))


def _texts_read(skill: Skill, records: Sequence[RunRecord]) -> dict[str, str]:
    """By path: each SKILL.md, and the skill's other files that one of the runs opened."""
    opened = {path for record in records for path in record.opened}
    wanted = (file for file in skill.tree if file.path in opened or file.path.endswith("SKILL.md"))
    return {file.path: file.text for file in wanted if file.text}


def _checked(given: _GivenCause, runs: Sequence[RunResult], texts: dict[str, str]) -> FailureCause:
    cited = [runs[number - 1] for number in dict.fromkeys(given.runs) if 1 <= number <= len(runs)]
    found = [next(_places_of(quote, texts), None) for quote in dict.fromkeys(given.quotes) if quote.strip()]
    cited_runs = tuple(CitedRun(run.case, run.folder) for run in cited)
    return FailureCause(
        given.title, given.why, given.change, cited_runs, tuple(filter(None, found)), found.count(None)
    )


def _places_of(quote: str, texts: dict[str, str]) -> Iterator[SkillQuote]:
    """Only spacing may differ, since a sentence can be wrapped over lines."""
    wanted = " ".join(quote.split())
    for path, text in texts.items():
        lines = [(number, " ".join(line.split())) for number, line in enumerate(text.split("\n"), 1)]
        lines = [(number, line) for number, line in lines if line]
        offset = " ".join(line for _, line in lines).find(wanted) if len(wanted) >= _SHORTEST_QUOTE else -1
        for number, line in lines:
            if 0 <= offset < len(line):
                yield SkillQuote(path, number, wanted)
            offset -= len(line) + 1
