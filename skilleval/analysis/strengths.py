"""Strengths and weaknesses."""

from collections.abc import Iterable, Iterator

from skilleval.analysis.assertion_names import named
from skilleval.analysis.benchmark import AssertionResult, Benchmark, Pattern
from skilleval.analysis.conclusions import against, models_where
from skilleval.analysis.numbers import counted, listed, named_cases
from skilleval.analysis.patterns import classify, summed_tally
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL
from skilleval.analysis.score import FREE_RATIO
from skilleval.preflight.report import Preflight

GOOD_TRIGGERING = 0.8
_MOST_SHOWN = 3
_Group = tuple[str, list[AssertionResult]]


def strengths(benchmark: Benchmark) -> Iterator[str]:
    for text, group in _won(benchmark):
        yield f"It does better at {named(text)}, which passes in {_tallies(group)}."
    if len(models_where(benchmark, "helps")) == len(benchmark.models) > 1:
        yield f"It helps on each of the {len(benchmark.models)} models."
    yield from (
        against(arm, found) for arm, found in benchmark.contrasts.items() if found.evidence == "helps"
    )
    if "saves-tokens" in benchmark.flags and benchmark.token_ratio is not None:
        saving = 1 - benchmark.token_ratio
        yield f"It uses {saving:.0%} fewer tokens than the baseline (an input token counts a fifth)."
    if (accuracy := benchmark.trigger_accuracy) is not None and accuracy >= GOOD_TRIGGERING:
        yield f"Its description gets {accuracy:.0%} of the trigger queries right."


def weaknesses(benchmark: Benchmark, preflight: Preflight) -> Iterator[str]:
    if hurt := models_where(benchmark, "hurts"):
        yield f"It hurts on {listed(hurt)}."
    yield from (
        against(arm, found) for arm, found in benchmark.contrasts.items() if found.evidence == "hurts"
    )
    for text, group in _by_text(benchmark, "skill-harmed"):
        yield f"It does worse at {named(text)}, which passes in {_tallies(group)}."
    if never := [each for each in benchmark.assertions if each.pattern == "always-fail" and each.in_delta]:
        where = named_cases(each.case for each in never)
        yield f"{counted(len(never), 'assertion')} passed in neither arm ({where})."
    if unsteady := _unsteady(benchmark):
        yield f"{counted(len(unsteady), 'assertion')} passed in only some of the runs with the skill."
    for ratio, what in ((benchmark.token_ratio, "tokens"), (benchmark.time_ratio, "time")):
        if ratio is not None and ratio > FREE_RATIO:
            yield f"It takes {ratio:.1f} times the baseline's {what}."
    if (accuracy := benchmark.trigger_accuracy) is not None and accuracy < GOOD_TRIGGERING:
        yield f"Its description gets only {accuracy:.0%} of the trigger queries right."
    if preflight.phantom_paths:
        yield f"It cites tooling that it does not ship: {listed(list(preflight.phantom_paths))}."


def _by_text(benchmark: Benchmark, pattern: Pattern) -> list[_Group]:
    """The weightiest assertions with this pattern. One that several cases share is told once."""
    return _weightiest_first(each for each in benchmark.assertions if each.pattern == pattern)[:_MOST_SHOWN]


def _won(benchmark: Benchmark) -> list[_Group]:
    """Judged over every case that has the assertion, since its best case alone would flatter the skill."""
    return [
        (text, group)
        for text, group in _weightiest_first(each for each in benchmark.assertions if each.pattern)
        if classify(summed_tally(group, WITH_SKILL), summed_tally(group, WITHOUT_SKILL)) == "skill-dependent"
    ][:_MOST_SHOWN]


def _weightiest_first(assertions: Iterable[AssertionResult]) -> list[_Group]:
    groups: dict[str, list[AssertionResult]] = {}
    for each in assertions:
        if each.in_delta:
            groups.setdefault(each.text, []).append(each)

    def weight(group: list[AssertionResult]) -> tuple[float, int]:
        return abs(sum(_rate(each, WITH_SKILL) - _rate(each, WITHOUT_SKILL) for each in group)), len(group)

    return sorted(groups.items(), key=lambda item: weight(item[1]), reverse=True)


def _unsteady(benchmark: Benchmark) -> list[AssertionResult]:
    return [
        each
        for each in benchmark.assertions
        if each.pattern in ("inconsistent", "skill-dependent") and 0 < _rate(each, WITH_SKILL) < 1
    ]


def _rate(assertion: AssertionResult, arm: str) -> float:
    passed, graded = assertion.tallies[arm]
    return passed / graded


def _tallies(group: list[AssertionResult]) -> str:
    with_skill, without = (
        " of ".join(map(str, summed_tally(group, arm))) for arm in (WITH_SKILL, WITHOUT_SKILL)
    )
    return f"{with_skill} runs with the skill and {without} without ({named_cases(e.case for e in group)})"
