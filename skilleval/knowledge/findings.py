"""The learned lines of each page. Every list is capped, so that the pages stay fit for a prompt."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from skilleval.knowledge.evidence import SkillEvidence, StrategyUse
from skilleval.knowledge.lessons import FEWEST_SKILLS, Lesson, cite, lessons_on_cases, lessons_on_strategies
from skilleval.knowledge.pages import STRATEGIES, TOO_THIN
from skilleval.knowledge.strategies import Record, known_strategies

_MOST_LINES = 20
_MOST_USES_IN_A_PROFILE = 10


def headed(heading: str, entries: Iterable[str], most: int = _MOST_LINES) -> list[str]:
    lines = [f"- {entry}" for entry in islice(entries, most)]
    return [f"## {heading}", *lines] if lines else []


def profile_lines(skill: SkillEvidence) -> list[str]:
    lines = []
    if found := skill.evaluation:
        result = f"{skill.category}; score {found.score}, delta {found.delta:+.2f}, {found.evidence}."
        entries = [result, *(f"{each.cause}: {each.evidence}." for each in found.diagnoses)]
        entries += [
            f"{kind} assertions: {_spelled(Counter(counts))}." for kind, counts in found.patterns.items()
        ]
        lines += headed(f"Measured in iteration {found.iteration} of {skill.slug}", entries)
    uses = skill.uses[-_MOST_USES_IN_A_PROFILE:]
    lines += headed(
        "Attempts",
        (f"Attempt {u.attempt}, {_named(u.strategy, [u])} with {u.model}: {u.result}." for u in uses),
    )
    return lines + headed(
        "Named from failed runs", (f"{r.name} ({r.model}): {r.text}" for r in skill.reflections)
    )


@dataclass(frozen=True)
class Findings:
    evidence: Sequence[SkillEvidence]
    strategies_page: str

    def pages(self) -> dict[str, list[str]]:
        return {
            "lessons.md": headed("Measured", map(_cited, lessons_on_cases(self.evidence))),
            "eval-patterns.md": headed("Measured", self._assertion_patterns()),
            "failures.md": headed("Measured", self._failure_modes())
            + headed("Named from failed runs", self._reflections("failure-mode"), most=10),
            "improve/lessons.md": headed("Measured", map(_cited, lessons_on_strategies(self.evidence))),
            STRATEGIES: headed("Records", self._records())
            + headed("Devised, and confirmed", self._devised(), most=10)
            + headed("Named from failed runs", self._reflections("strategy"), most=10),
            "improve/failures.md": headed("Measured", self._failed_strategies()),
        }

    def _assertion_patterns(self) -> Iterator[str]:
        counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        slugs = defaultdict(list)
        for skill in self.evidence:
            for kind, patterns in skill.evaluation.patterns.items() if skill.evaluation else ():
                counts[skill.category, kind].update(patterns)
                slugs[skill.category, kind].append(skill.slug)
        for key in sorted(counts, key=lambda key: (-len(slugs[key]), key)):
            telling, total = counts[key]["skill-dependent"], counts[key].total()
            yield f"{key[0]}, {key[1]}: {telling} of {total} assertions discriminate. {_weighed(slugs[key])}"

    def _failure_modes(self) -> Iterator[str]:
        measured = {skill.slug: skill.evaluation for skill in self.evidence if skill.evaluation}
        slugs = defaultdict(list)
        for slug, evaluation in measured.items():
            for found in evaluation.diagnoses:
                slugs[found.cause].append(slug)
        for cause in sorted(slugs, key=lambda cause: (-len(slugs[cause]), cause)):
            yield f"{cause}: {len(slugs[cause])} of {len(measured)} skills. {_weighed(slugs[cause])}"

    def _reflections(self, kind: str) -> Iterator[str]:
        by_name = defaultdict(list)
        for skill in self.evidence:
            for found in (found for found in skill.reflections if found.kind == kind):
                by_name[found.name].append((skill.slug, found))
        for name, named in sorted(by_name.items(), key=lambda item: (-len(item[1]), item[0])):
            # A strategy is offered at once, since only trying it can give it a record.
            support = (cite if kind == "strategy" else _weighed)([slug for slug, _ in named])
            yield f"{name} ({named[0][1].model}): {named[0][1].text} {support}"

    def _uses(self) -> list[tuple[str, str, list[StrategyUse], list[str]]]:
        """For each strategy and model, the uses and their skills, most used first."""
        uses, slugs = defaultdict(list), defaultdict(list)
        for skill in self.evidence:
            for use in skill.uses:
                uses[use.strategy, use.model].append(use)
                slugs[use.strategy, use.model].append(skill.slug)
        return [(*key, uses[key], slugs[key]) for key in sorted(uses, key=lambda key: (-len(uses[key]), key))]

    def _records(self) -> Iterator[str]:
        tried = self._uses()
        for strategy, model, uses, slugs in tried:
            yield f"{_named(strategy, uses)} with {model}: {Record.of(uses)}. {cite(slugs)}"
        known = [strategy.name for strategy in known_strategies(self.strategies_page, [], None)]
        untested = [name for name in known if name not in {strategy for strategy, *_ in tried}]
        if tried and untested:
            yield f"Untested: {', '.join(untested)}."

    def _devised(self) -> Iterator[str]:
        for strategy, _, uses, slugs in self._uses():
            if account := next((use.devised_as for use in uses if use.devised_as and use.succeeded), None):
                yield f"{strategy}: {account} {cite(slugs)}"

    def _failed_strategies(self) -> Iterator[str]:
        for strategy, model, uses, slugs in self._uses():
            failed = [(use.result, slug) for use, slug in zip(uses, slugs, strict=True) if not use.succeeded]
            if failed:
                warning = "Dead end: " if Record.of(uses).dead_end else ""
                how = f"{len(failed)} of {len(uses)} attempts ({_spelled(Counter(why for why, _ in failed))})"
                evidence = cite([slug for _, slug in failed])
                yield f"{warning}{_named(strategy, uses)} with {model} failed in {how}. {evidence}"


def _named(strategy: str, uses: Sequence[StrategyUse]) -> str:
    called = Counter(use.called for use in uses if use.called).most_common(1)
    return f"{strategy} (as {called[0][0]})" if called else strategy


def _cited(lesson: Lesson) -> str:
    said = f"{lesson.advice} Seen: {lesson.figures}. {cite(lesson.supported_by)}"
    return f"{said} {TOO_THIN}" if lesson.why_deferred else said


def _weighed(slugs: Sequence[str]) -> str:
    return f"{cite(slugs)} {TOO_THIN}" if len(set(slugs)) < FEWEST_SKILLS else cite(slugs)


def _spelled(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
