"""Rounding, and numbers as sentences show them."""

import math
from collections.abc import Iterable

from skilleval.analysis.benchmark import Interval


def tidy(value: float) -> float:
    """Without float noise, so that 0.35 - 0.30 is not above 0.05. Adding 0.0 turns -0.0 into 0.0."""
    return round(float(value), 6) + 0.0


def tidy_known(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else tidy(value)


def one_decimal(score: float) -> float:
    """Halves round up, whichever side of them the nearest float lies on."""
    return math.floor(round(score * 10, 3) + 0.5) / 10


def signed(delta: float, places: int = 2) -> str:
    return f"{delta:+,.{places}f}" if round(delta, places) else f"{0:.{places}f}"


def span(interval: Interval) -> str:
    """Evidence turns on which side of 0 a bound lies, so a bound near it gets more places."""
    return " to ".join(signed(bound, 2 if abs(bound) >= 0.005 else 4) for bound in interval)


def with_interval(delta: float, interval: Interval) -> str:
    return f"{signed(delta)}, 95% interval {span(interval)}"


def dollars(amount: float) -> str:
    return f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: list[str], most: int = 3) -> str:
    shown = names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(text: str, longest: int = 100) -> str:
    line = " ".join(text.split())
    return f'"{line if len(line) <= longest else line[: longest - 1] + "…"}"'


def named_cases(ids: Iterable[str]) -> str:
    cases = list(dict.fromkeys(ids))
    return f"{'case' if len(cases) == 1 else 'cases'} {listed(cases)}"


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."
