"""Which cases the improvement model may see, and keeping the others from it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from skilleval.evolution.phrases import Phrase, found_in, phrases_of
from skilleval.project.files import digest_value
from skilleval.suites.suite import Case, Split, Suite, TriggerQuery

T = TypeVar("T", Case, TriggerQuery)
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
    return _split([(case.prompt, case) for case in cases])


def split_queries(queries: Sequence[TriggerQuery]) -> Halves[TriggerQuery]:
    """Both halves get their share of queries that should and should not trigger."""
    wanted = [(query.query, query) for query in queries if query.should_trigger]
    unwanted = [(query.query, query) for query in queries if not query.should_trigger]
    return _split(wanted) + _split(unwanted)


def _split(items: Sequence[tuple[str, T]]) -> Halves[T]:
    """60/40 in the order of the prompts' hashes, so that names and order in the file do not matter."""
    ordered = sorted(items, key=lambda pair: digest_value(pair[0]))
    sides: dict[str, Split] = {prompt: item.split for prompt, item in ordered if item.split}
    prompts = list(dict.fromkeys(prompt for prompt, _ in ordered))
    short = round(len(prompts) * _HELD_OUT_SHARE) - list(sides.values()).count("held_out")
    for place, prompt in enumerate([prompt for prompt in prompts if prompt not in sides]):
        sides[prompt] = "held_out" if place < short else "train"
    placed = [(item.split or sides[prompt], item) for prompt, item in ordered]
    return Halves(
        tuple(item for side, item in placed if side == "train"),
        tuple(item for side, item in placed if side == "held_out"),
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
        yield from (assertion.text for assertion in case.assertions)
        yield from (turn.content for turn in case.history)
        yield from ((file.text or "")[:_SCREENED_CHARACTERS_OF_A_FILE] for file in case.files)
