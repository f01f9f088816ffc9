"""Single assertions that got worse, which a mean over twenty of them would hide."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from skilleval.analysis.runs import RunResult

CONFIRMING_REPEATS = 12
REGRESSION_LEVEL = 0.05


class Regression(Struct, frozen=True):
    model: str
    case: str
    text: str
    before: tuple[int, int]
    """Passed and graded, in the arm compared against."""
    after: tuple[int, int]
    p_value: float
    """Fisher's, one-sided."""

    def __str__(self) -> str:
        return (
            f'"{self.text}" (case {self.case}, {self.model}) fell from {self.before[0]} of {self.before[1]} '
            f"runs to {self.after[0]} of {self.after[1]}"
        )


def find_regressions(runs: Sequence[RunResult], arm: str, other: str) -> list[Regression]:
    """The assertions that pass less often in `arm` than chance explains, clearest first.

    Give it `CONFIRMING_REPEATS`: on three repeats not even a fall from always to never passes the test.
    """
    candidates = compare_assertions(runs, arm, other)
    found = [each for each in candidates if each.p_value * len(candidates) < REGRESSION_LEVEL]
    return sorted(found, key=lambda regression: regression.p_value)


def compare_assertions(runs: Sequence[RunResult], arm: str, other: str) -> list[Regression]:
    """Every assertion with a verdict in both arms, on each model, whether it dropped or not."""
    from skilleval.analysis.pairing import comparable_assertions
    from skilleval.analysis.statistics import drop_probability

    keys = sorted(comparable_assertions(runs, arm, other))
    if not keys:
        return []
    counts = Counter(
        (run.arm, (run.model, run.case, verdict.text), verdict.passed)
        for run in runs
        if not run.broken
        for verdict in run.expectations
    )
    after, before = (
        [(counts[name, key, True], counts[name, key, True] + counts[name, key, False]) for key in keys]
        for name in (arm, other)
    )
    (passed, graded), (other_passed, other_graded) = zip(*after, strict=True), zip(*before, strict=True)
    chances = drop_probability(passed, graded, other_passed, other_graded).tolist()
    rows = zip(keys, before, after, chances, strict=True)
    return [Regression(*key, then, now, chance) for key, then, now, chance in rows]
