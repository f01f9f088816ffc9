"""Fitting texts into a model's context: each once, and the longest cut first."""

import json
from collections.abc import Callable, Sequence

_SHORTEST_REPEAT = 200


def cut(text: str, max_chars: int) -> str:
    """The start and the end of a long text, with the cut marked."""
    if len(text) <= max_chars:
        return text
    head, tail = max_chars * 2 // 3, max_chars // 3
    return f"{text[:head]}\n[... {len(text) - head - tail} characters cut ...]\n{text[len(text) - tail :]}"


def shares(lengths: Sequence[int], total: int, weights: Sequence[int] | None = None) -> list[int]:
    """How much of each fits. What a short one leaves goes to the others, by weight."""
    weights = weights or [1] * len(lengths)
    given, weight_left = [0] * len(lengths), sum(weights)
    for index in sorted(range(len(lengths)), key=lambda index: lengths[index] / weights[index]):
        given[index] = min(lengths[index], total * weights[index] // weight_left)
        total, weight_left = total - given[index], weight_left - weights[index]
    return given


def share_out(texts: Sequence[str], max_chars: int) -> list[str]:
    """Cut the longest texts first, until all fit."""
    return list(map(cut, texts, shares([len(text) for text in texts], max_chars)))


class Repeats:
    """Replaces a long text that is shown elsewhere by a pointer to it."""

    def __init__(self, kept: bool = False) -> None:
        self._kept = kept
        self._places: dict[str, str] = {}

    def once(self, text: str, place: str = "") -> str:
        """With `place`, this is where the text itself stands from now on."""
        if self._kept:
            return text
        core = text.strip()
        if core in self._places:
            return f"[the same as {self._places[core]}]"
        if place and len(core) >= _SHORTEST_REPEAT:
            self._places[core] = place
            return text
        for known, where in self._places.items():
            text = text.replace(known, f"[the text of {where}]")
        return text


def in_arguments(arguments: str, change: Callable[[str], str]) -> str:
    """A call's JSON with each text changed, or as it was written if none is."""
    try:
        written = json.loads(arguments)
    except (ValueError, RecursionError):
        written = None
    if not isinstance(written, dict):
        return change(arguments)
    changed = {name: change(value) if isinstance(value, str) else value for name, value in written.items()}
    return arguments if changed == written else json.dumps(changed, ensure_ascii=False)
