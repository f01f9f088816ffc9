"""`repeats=auto`: when to look at the results, and when to stop."""

from collections.abc import Sequence

from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, RunResult

FIRST_LOOK = 3
LOOK_LEVEL = 0.02
LAST_FULL_LOOK = 12


def looks(max_repeats: int) -> list[int]:
    """The numbers of repeats to try in turn: 3, doubling, and `max_repeats` last."""
    steps = [min(FIRST_LOOK, max_repeats)]
    while steps[-1] < max_repeats:
        steps.append(min(2 * steps[-1], max_repeats))
    return steps


def look_level(repeats: int) -> float:
    """Three looks at 0.02 nearly use up an error rate of 0.05, so any later ones get ever less."""
    return LOOK_LEVEL if repeats <= LAST_FULL_LOOK else LOOK_LEVEL / 4 * (LAST_FULL_LOOK / repeats)


def is_settled(runs: Sequence[RunResult]) -> bool:
    """Whether one model's runs need no more repeats: the verdict is in, or nothing can be compared."""
    from skilleval.analysis.pairing import Pairing

    pairing = Pairing(runs, WITH_SKILL, WITHOUT_SKILL)
    return not pairing or bool(pairing.difference().sign(look_level(pairing.most_repeats)))
