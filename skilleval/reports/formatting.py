"""How numbers read on cards and pages. What is unknown is a dash, never a zero."""

import re
from collections.abc import Callable

from skilleval.analysis import numbers

UNKNOWN = "–"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.0%}"


def points(score: float | None) -> str:
    return UNKNOWN if score is None else f"{numbers.one_decimal(score):.1f}"


def signed(delta: float | None, places: int = 2) -> str:
    return UNKNOWN if delta is None else numbers.signed(delta, places)


def span(interval: tuple[float, float] | None) -> str:
    return UNKNOWN if interval is None else numbers.span(interval)


def percent_span(interval: tuple[float, float] | None) -> str:
    return UNKNOWN if interval is None else f"{percent(interval[0])} to {percent(interval[1])}"


def times(ratio: float | None) -> str:
    return UNKNOWN if ratio is None else f"{ratio:.1f}×"


def whole(amount: float | None) -> str:
    return UNKNOWN if amount is None else f"{amount:,.0f}"


def seconds(duration: float | None) -> str:
    return UNKNOWN if duration is None else f"{duration:,.1f} s"


def dollars(amount: float | None) -> str:
    return UNKNOWN if amount is None else numbers.dollars(amount)


def sentence(text: str) -> str:
    """A message written for the terminal, to stand in prose. A first word that may be a name is kept."""
    start = text[0].upper() if re.match("(a|an|the|it|its|no|there) ", text) else text[:1]
    return start + text[1:] + ("" if text.endswith((".", "!", "?")) or not text else ".")


def excerpt(text: str, limit: int) -> str:
    """The text, or its start and its end around a mark that says how much is left out."""
    tail = limit // 4
    mark = f" [… {len(text) - limit:,} characters cut …] "
    return text if len(text) <= limit + len(mark) else text[: limit - tail] + mark + text[len(text) - tail :]


FILTERS: dict[str, Callable[..., str]] = {
    function.__name__: function
    for function in (
        percent,
        points,
        signed,
        span,
        percent_span,
        times,
        whole,
        seconds,
        dollars,
        numbers.counted,
        sentence,
        excerpt,
    )
}
