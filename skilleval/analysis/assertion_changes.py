"""The assertions that an edit fixed and broke, and which of those changes could be chance."""

from collections.abc import Sequence

from skilleval.analysis.benchmark import Benchmark, ChangedAssertion
from skilleval.analysis.regressions import REGRESSION_LEVEL
from skilleval.analysis.runs import WITH_SKILL
from skilleval.analysis.statistics import drop_probability

Tally = tuple[int, int]


def changed_assertions(
    previous: Benchmark, current: Benchmark
) -> tuple[tuple[ChangedAssertion, ...], tuple[ChangedAssertion, ...]]:
    """Those that pass more often with the skill, and those that pass less often, each clearest first."""
    pairs = _tallies_then_and_now(previous, current)
    by_text: dict[str, list[tuple[Tally, Tally]]] = {}
    for (_, text), pair in pairs.items():
        by_text.setdefault(text, []).append(pair)
    changes = []
    for (case, text), (before, after) in pairs.items():
        if rise := _rate(after) - _rate(before):
            # Three repeats of one case prove nothing, but the same change in several cases can.
            alone = _chance([(before, after)], rise > 0) * len(pairs)
            together = _chance(by_text[text], rise > 0) * len(by_text)
            is_chance = min(alone, together) >= REGRESSION_LEVEL
            changes.append((rise, ChangedAssertion(case, text, before, after, is_chance)))
    changes.sort(key=lambda change: (change[1].could_be_chance, -abs(change[0])))
    return tuple(each for rise, each in changes if rise > 0), tuple(
        each for rise, each in changes if rise < 0
    )


def _tallies_then_and_now(
    previous: Benchmark, current: Benchmark
) -> dict[tuple[str, str], tuple[Tally, Tally]]:
    """A case is followed through a rename by its prompt. One whose prompt changed is another case."""
    if set(previous.models) != set(current.models):
        return {}
    prompts = {case.id: case.prompt for case in previous.cases}
    ids = {prompt: case_id for case_id, prompt in prompts.items() if prompt}
    was = {
        case.id: case.id if prompts.get(case.id) == case.prompt else ids.get(case.prompt, "")
        for case in current.cases
    }
    then = {(each.case, each.text): each.tallies[WITH_SKILL] for each in previous.assertions}
    return {
        (each.case, each.text): (before, after)
        for each in current.assertions
        if (before := then.get((was[each.case], each.text), (0, 0)))[1]
        and (after := each.tallies[WITH_SKILL])[1]
    }


def _rate(tally: Tally) -> float:
    return tally[0] / tally[1]


def _chance(pairs: Sequence[tuple[Tally, Tally]], rose: bool) -> float:
    """Fisher's p, doubled because the direction was not named beforehand."""
    before, after = ([sum(pair[side][part] for pair in pairs) for part in (0, 1)] for side in (0, 1))
    lower, higher = (before, after) if rose else (after, before)
    return 2 * float(drop_probability(lower[0], lower[1], higher[0], higher[1]))
