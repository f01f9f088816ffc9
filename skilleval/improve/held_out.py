"""Which cases the improvement model may see, and keeping the others from it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec.structs import replace

from skilleval.improve.phrases import Phrase, found_in, phrases_of
from skilleval.project.files import digest_value
from skilleval.suites.suite import Case, Split, Suite, TriggerQuery

T = TypeVar("T", Case, TriggerQuery)
Sides = dict[str, Split]
"""By the hash of a prompt or a query."""
_HELD_OUT_SHARE = 0.4
_SCREENED_CHARACTERS_OF_A_FILE = 4000


@dataclass(frozen=True)
class Halves(Generic[T]):
    train: tuple[T, ...]
    held_out: tuple[T, ...]

    def __getitem__(self, split: Split) -> tuple[T, ...]:
        return self.train if split == "train" else self.held_out

    def __add__(self, other: "Halves[T]") -> "Halves[T]":
        return Halves(self.train + other.train, self.held_out + other.held_out)


def split_cases(cases: Sequence[Case]) -> Halves[Case]:
    return _halves(_placed(cases, {}))


def split_queries(queries: Sequence[TriggerQuery]) -> Halves[TriggerQuery]:
    return _halves(_placed_queries(queries, {}))


def with_sides(suite: Suite, earlier: Sides) -> Suite:
    """Every case and query with a `split`: its own, else the one it had, else one that keeps to 60/40."""
    cases, queries = _placed(suite.cases, earlier), _placed_queries(suite.trigger_queries, earlier)
    return replace(suite, cases=tuple(cases), trigger_queries=tuple(queries))


def sides_of(suite: Suite) -> Sides:
    items: list[Case | TriggerQuery] = [*suite.cases, *suite.trigger_queries]
    return {_hash(item): item.split for item in sorted(items, key=_hash) if item.split}


def hashes_of(items: Iterable[Case | TriggerQuery]) -> set[str]:
    return set(map(_hash, items))


def _hash(item: Case | TriggerQuery) -> str:
    return digest_value(item.prompt if isinstance(item, Case) else item.query)


def _placed(items: Sequence[T], earlier: Sides) -> list[T]:
    """In the order of the prompts' hashes, so that names and order in the file do not matter."""
    prompts = sorted({_hash(item) for item in items})
    sides = {prompt: earlier[prompt] for prompt in prompts if prompt in earlier}
    sides |= {_hash(item): item.split for item in items if item.split}
    short = round(len(prompts) * _HELD_OUT_SHARE) - list(sides.values()).count("held_out")
    for place, prompt in enumerate([prompt for prompt in prompts if prompt not in sides]):
        sides[prompt] = "held_out" if place < short else "train"
    return [replace(item, split=item.split or sides[_hash(item)]) for item in items]


def _placed_queries(queries: Sequence[TriggerQuery], earlier: Sides) -> list[TriggerQuery]:
    """Both halves get their share of queries that should and should not trigger."""
    wanted = [query for query in queries if query.should_trigger]
    return _placed(wanted, earlier) + _placed([q for q in queries if not q.should_trigger], earlier)


def _halves(placed: Sequence[T]) -> Halves[T]:
    ordered = sorted(placed, key=_hash)
    return Halves(
        tuple(item for item in ordered if item.split == "train"),
        tuple(item for item in ordered if item.split == "held_out"),
    )


@dataclass(frozen=True)
class Screen:
    """Drops held-out wording from free text, such as a lesson into which someone pasted a prompt."""

    secret: set[Phrase]

    @classmethod
    def of(cls, cases: Halves[Case], queries: Halves[TriggerQuery]) -> "Screen":
        held_out = [*_texts(cases.held_out), *(query.query for query in queries.held_out)]
        train = [*_texts(cases.train), *(query.query for query in queries.train)]
        lines = [line for text in held_out for line in text.splitlines()]
        phrases = phrases_of([*held_out, *lines], shortest=3)
        phrases |= phrases_of((case.prompt for case in cases.held_out), shortest=1)
        return cls(phrases - found_in("\n".join(train), phrases))

    @classmethod
    def for_suite(cls, suite: Suite) -> "Screen":
        return cls.of(split_cases(suite.cases), split_queries(suite.trigger_queries))

    def __call__(self, text: str) -> str:
        if not (present := found_in(text, self.secret)):
            return text
        lines = [line for line in text.split("\n") if not found_in(line, present)]
        # What is left may be wrapped over several lines.
        paragraphs = "\n".join(lines).split("\n\n")
        return "\n\n".join(paragraph for paragraph in paragraphs if not found_in(paragraph, present))


def _texts(cases: Iterable[Case]) -> Iterator[str]:
    for case in cases:
        yield from (case.id, case.prompt, case.expected_output, *case.replies)
        yield from (*case.world.turns, case.world.user or "")
        yield from (assertion.text for assertion in case.assertions)
        yield from (turn.content for turn in case.history)
        files = (*case.files, *case.world.workspace)
        yield from ((file.text or "")[:_SCREENED_CHARACTERS_OF_A_FILE] for file in files)
