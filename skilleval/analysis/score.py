"""The score out of 10: quality, value and efficiency, held down by what the evidence allows."""

from collections.abc import Sequence

from msgspec import Struct

from skilleval.analysis.benchmark import Contrast, ScoreParts
from skilleval.analysis.numbers import one_decimal, tidy

FULL_VALUE_DELTA = 0.4
NEGLIGIBLE_DELTA = 0.05
WORTHWHILE_DELTA = 0.10
FREE_RATIO = 1.5
HIGH_RATIO = 2.0
RUINOUS_RATIO = 3.0
SAVING_RATIO = 0.8
SHORTEST_SECONDS = 5.0
_VERDICTS = ((7, "Recommended"), (5, "Conditional"), (3, "Marginal"), (0, "Not Recommended"))


class Overhead(Struct, frozen=True):
    """The skill's arm as a multiple of the baseline. None where unknown."""

    tokens: float | None = None
    time: float | None = None

    @property
    def known(self) -> list[float]:
        return [ratio for ratio in (self.tokens, self.time) if ratio is not None]

    @property
    def saves_tokens(self) -> bool:
        return self.tokens is not None and self.tokens <= SAVING_RATIO

    def is_high(self, delta: float) -> bool:
        return delta <= NEGLIGIBLE_DELTA and any(ratio > HIGH_RATIO for ratio in self.known)

    def flags(self, delta: float) -> list[str]:
        raised = {"high-overhead": self.is_high(delta), "saves-tokens": self.saves_tokens}
        return [flag for flag, applies in raised.items() if applies]


def score_parts(pass_rate: float, delta: float, overhead: Overhead) -> ScoreParts:
    quality = 5 * pass_rate
    value = 3 * _within_0_and_1(delta / FULL_VALUE_DELTA)
    efficiency = 0.0 if overhead.is_high(delta) else _efficiency(overhead.known)
    return ScoreParts(tidy(quality), tidy(value), tidy(efficiency), tidy(quality + value + efficiency))


def capped(
    uncapped: float, found: Contrast, overhead: Overhead, hurt_models: Sequence[str] = ()
) -> tuple[float, str | None]:
    """The score, and the cap that held it down, if one did."""
    unproven = found.evidence != "helps"
    idle = unproven and found.delta <= NEGLIGIBLE_DELTA and not overhead.saves_tokens
    caps = [
        (2.9, found.evidence == "hurts", "the skill hurts"),
        (2.9, idle and found.interval[1] < WORTHWHILE_DELTA, "the interval rules out a gain of 0.10"),
        (4.9, idle, "the gain is at most 0.05 and could be chance"),
        (6.9, bool(hurt_models), f"the skill hurts on {', '.join(hurt_models)}"),
        (6.9, unproven, "the gain could be chance" if found.delta > 0 else "no gain was shown"),
    ]
    score = one_decimal(uncapped)
    for most, applies, reason in caps:
        if applies and score > most:
            return most, f"Capped at {most}: {reason}."
    return score, None


def verdict_for(score: float) -> str:
    return next(verdict for least, verdict in _VERDICTS if score >= least)


def _efficiency(ratios: Sequence[float]) -> float:
    points = [_within_0_and_1((RUINOUS_RATIO - ratio) / (RUINOUS_RATIO - FREE_RATIO)) for ratio in ratios]
    # With neither known, the middle: nothing was shown for or against.
    return 2 * sum(points) / len(points) if points else 1.0


def _within_0_and_1(value: float) -> float:
    return min(max(value, 0.0), 1.0)
