"""What each assertion shows about the skill, and what to do about it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from skilleval.analysis.benchmark import AssertionResult, Pattern
from skilleval.analysis.numbers import tidy
from skilleval.analysis.pairing import blocked_assertions
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.analysis.statistics import drop_probability

CLEAR_GAP = 0.5
_ADVICE: dict[Pattern | None, str] = {
    "always-pass": "Passes without the skill too. Keep it as a guard, or make it harder.",
    "always-fail": "Passes in neither arm in this case. Teach the skill what it asks for, if that is right.",
    "skill-dependent": "The skill makes the difference. Keep the instruction behind it.",
    "skill-harmed": "Passes more often without the skill. Find the instruction that gets in its way.",
    "inconsistent": "Passes only sometimes. Make the instruction or the assertion less open to reading.",
    None: "Has no verdict in one of the arms, so it is left out.",
}
_STEADY_WITH_SKILL = "Always passes with the skill and sometimes without. More repeats would tell."
_BLOCKED = "The environment made it impossible, so it is left out of both arms."
_NAMES_THE_SKILL = "Only a run with the skill could pass it, so it is left out of the delta."


def assertion_results(runs: Sequence[RunResult]) -> tuple[AssertionResult, ...]:
    """One result for each assertion of each case, over all models, in the order written."""
    blocked = blocked_assertions(run for run in runs if run.arm in (WITH_SKILL, WITHOUT_SKILL))
    blocked_anywhere = {(key.case, key.text) for key in blocked}
    unfair = {(run.case, each.text) for run in runs for each in run.expectations if not each.in_delta}
    written = {(run.case, verdict.text): verdict for run in runs for verdict in run.expectations}
    counts = Counter(
        (run.case, verdict.text, run.arm, verdict.passed)
        for run in runs
        if not run.broken
        for verdict in run.expectations
        if (run.model, run.case, verdict.text) not in blocked
    )
    arms = dict.fromkeys([WITH_SKILL, WITHOUT_SKILL, *(run.arm for run in runs)])
    results = []
    for key, verdict in written.items():
        passed = {arm: counts[*key, arm, True] for arm in arms}
        tallies = {arm: (passed[arm], passed[arm] + counts[*key, arm, False]) for arm in arms}
        pattern = classify(tallies[WITH_SKILL], tallies[WITHOUT_SKILL])
        is_blocked = pattern is None and key in blocked_anywhere
        in_delta = key not in unfair
        advice = _BLOCKED if is_blocked else _advice(pattern, tallies[WITH_SKILL], in_delta)
        results.append(AssertionResult(*key, verdict.kind, tallies, pattern, advice, in_delta, is_blocked))
    return tuple(results)


def classify(with_skill: tuple[int, int], without_skill: tuple[int, int]) -> Pattern | None:
    """Each tally is (passed, graded)."""
    if not (with_skill[1] and without_skill[1]):
        return None
    rates = (with_skill[0] / with_skill[1], without_skill[0] / without_skill[1])
    if rates in ((1, 1), (0, 0)):
        return "always-pass" if rates[0] else "always-fail"
    gap = tidy(rates[0] - rates[1])
    lower, higher = (without_skill, with_skill) if gap > 0 else (with_skill, without_skill)
    if abs(gap) >= CLEAR_GAP or drop_probability(*lower, *higher) < 0.05:
        return "skill-dependent" if gap > 0 else "skill-harmed"
    return "inconsistent"


def summed_tally(results: Iterable[AssertionResult], arm: str) -> tuple[int, int]:
    tallies = [each.tallies[arm] for each in results]
    return sum(passed for passed, _ in tallies), sum(graded for _, graded in tallies)


def _advice(pattern: Pattern | None, with_skill: tuple[int, int], in_delta: bool) -> str:
    if not in_delta:
        return _NAMES_THE_SKILL
    if pattern == "inconsistent" and with_skill[0] == with_skill[1]:
        return _STEADY_WITH_SKILL
    return _ADVICE[pattern]
