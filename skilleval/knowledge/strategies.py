"""Ways to improve a skill, ranked by their records."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.improvement import Edit
from skilleval.knowledge.evidence import NO_MODEL, SkillEvidence, StrategyUse
from skilleval.knowledge.managed_lines import with_managed_lines
from skilleval.project.paths import safe_name
from skilleval.skills.sections import sections_of

_DEAD_END_ATTEMPTS = 3
_MOST_DISCOVERED = 30
_CUTTING = ("slim-reference-manual", "library-to-instructions")
_TREATS = re.compile(r"^Treats:(.*)$", re.MULTILINE | re.IGNORECASE)


class Record(Struct, frozen=True):
    attempts: int = 0
    successes: int = 0
    mean_gain: float = 0.0
    """Over all attempts, a failure counting as 0."""

    @classmethod
    def of(cls, uses: Sequence[StrategyUse]) -> "Record":
        gains = [use.gain for use in uses] or [0.0]
        return cls(len(uses), sum(use.succeeded for use in uses), round(fmean(gains), 4))

    @property
    def dead_end(self) -> bool:
        return self.attempts >= _DEAD_END_ATTEMPTS and not self.successes

    def __str__(self) -> str:
        if not self.attempts:
            return "untested"
        share = (
            f"{self.successes} of {self.attempts} attempts confirmed ({self.successes / self.attempts:.0%})"
        )
        return f"{share}, mean gain {self.mean_gain:+.2f}"


class Strategy(Struct, frozen=True):
    name: str
    treats: tuple[str, ...]
    instructions: str
    record: Record = Record()
    """With the present improvement model."""
    record_of_others: Record = Record()

    @property
    def promise(self) -> float:
        """The chance of success, from even odds. Other models' attempts count half."""
        successes = self.record.successes + self.record_of_others.successes / 2
        return (successes + 1) / (self.record.attempts + self.record_of_others.attempts / 2 + 2)


ABLATION = Strategy(
    "cut-idle-sections",
    ("library-as-skill", "reference-manual", "too-heavy", "redundant"),
    "Measure the skill without each section in turn, and delete those that earn nothing.",
)


def strategy_name(text: str) -> str:
    return safe_name(text.strip().casefold().replace("_", "-") or "unnamed")


def known_strategies(page: str, evidence: Sequence[SkillEvidence], model: str | None) -> list[Strategy]:
    """Those of `improve/patterns.md`, ablation and those that models found, with their records."""
    uses = defaultdict(list)
    for use in (use for skill in evidence for use in skill.uses):
        uses[use.strategy, use.model in (model, NO_MODEL)].append(use)

    def with_records(each: Strategy) -> Strategy:
        own, others = (Record.of(uses[each.name, is_own]) for is_own in (True, False))
        return replace(each, record=own, record_of_others=others)

    discovered = {each.name: each for each in _discovered(evidence)}.values()
    best = sorted(map(with_records, discovered), key=lambda each: -each.promise)[:_MOST_DISCOVERED]
    strategies: dict[str, Strategy] = {}
    for strategy in (*map(with_records, (*_written(page), ABLATION)), *best):
        strategies.setdefault(strategy.name, strategy)
    return list(strategies.values())


def credited(claimed: str, edits: Sequence[Edit]) -> str:
    """The strategy that these edits speak for. One that cuts is not credited with edits that do not."""
    name = strategy_name(claimed)
    shrinks = any(edit.until for edit in edits if edit.op != "add") or (
        sum(len(edit.new) - len(edit.old) * (edit.op != "add") for edit in edits if _is_in_body(edit)) < 0
    )
    if claimed.strip() and name != ABLATION.name and (shrinks or name not in _CUTTING):
        return name
    return "cut-text" if shrinks else "add-rule" if any(edit.op == "add" for edit in edits) else "reword"


def _is_in_body(edit: Edit) -> bool:
    return not edit.path or edit.path.casefold().endswith("skill.md")


def fitting(strategies: Sequence[Strategy], causes: Sequence[str], spent: Collection[str]) -> list[Strategy]:
    """Those that treat a cause, the most promising first. Between equals, the one for the earlier cause."""

    def merit(strategy: Strategy) -> tuple[float, float, int]:
        first_cause = min(causes.index(cause) for cause in strategy.treats if cause in causes)
        return strategy.promise, strategy.record.mean_gain, -first_cause

    treating = [strategy for strategy in strategies if set(strategy.treats) & set(causes)]
    open_to_us = [each for each in treating if each.name not in spent and not each.record.dead_end]
    return sorted(open_to_us, key=merit, reverse=True)


def _written(page: str) -> Iterator[Strategy]:
    for section in sections_of(with_managed_lines(page, [])):
        if treats := _TREATS.search(section.text):
            causes = tuple(strategy_name(cause) for cause in treats[1].split(","))
            yield Strategy(strategy_name(section.heading), causes, section.text[treats.end() :].strip())


def _discovered(evidence: Sequence[SkillEvidence]) -> Iterator[Strategy]:
    for skill in evidence:
        for use in skill.uses:
            if use.devised_as and use.succeeded:
                yield Strategy(use.strategy, use.causes, use.devised_as)
        for found in skill.reflections:
            if found.kind == "strategy":
                yield Strategy(found.name, found.treats, found.text)
