"""One skill's attempts, kept in the store beside the results that they paid for.

Prompts quote the knowledge base, which moves on. Without a record of what an attempt knew and found,
a stopped attempt or a project with only its store left would ask new questions, and pay again.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from skilleval.analysis.improvement import Improvement
from skilleval.improve.held_out import Sides
from skilleval.improve.starting_context import StartingContext
from skilleval.project.files import digest_value
from skilleval.store.entries import Store

T = TypeVar("T")


class Journal:
    def __init__(self, store_folder: Path, slug: str) -> None:
        self._folder = store_folder / "attempts" / slug
        self._begun, self._finished, self._splits = (
            Store(self._folder / name) for name in ("begun", "finished", "splits")
        )

    def attempts(self) -> list[Improvement]:
        """The finished ones, on any text of the skill, oldest first."""
        return sorted(_values(self._finished, Improvement), key=lambda each: each.attempt)

    def finish(self, attempt: Improvement) -> None:
        _add(self._finished, attempt)

    def dossier(self, start: object) -> StartingContext | None:
        """That of the attempt that began from `start`, which is any JSON-like value."""
        entry = self._begun.get(digest_value(start))
        return msgspec.json.decode(entry.value, type=StartingContext) if entry else None

    def begin(self, start: object, dossier: StartingContext) -> None:
        self._begun.put(digest_value(start), msgspec.json.encode(dossier), 0.0)

    def sides(self) -> Sides:
        """Where each prompt has been. One that was ever shown to the improvement model stays in train."""
        sides: Sides = {}
        for split in _values(self._splits, Sides):
            sides |= {prompt: side for prompt, side in split.items() if sides.get(prompt) != "train"}
        return sides

    def keep_sides(self, sides: Sides) -> None:
        _add(self._splits, sides)


def standing_attempt(attempts: Sequence[Improvement], inputs: str) -> Improvement | None:
    """The latest on these inputs, except that a failure never displaces a success."""
    on_inputs = (each for each in attempts if each.inputs == inputs)
    return max(on_inputs, key=lambda each: (each.outcome == "improved", each.attempt), default=None)


def _add(store: Store, value: object) -> None:
    store.put(digest_value(value), msgspec.json.encode(value), 0.0)


def _values(store: Store, kind: type[T]) -> Iterator[T]:
    entries = filter(None, map(store.get, sorted(store.keys())))
    return (msgspec.json.decode(entry.value, type=kind) for entry in entries)
