"""Claims that the evidence of several skills may bear out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from skilleval.knowledge.evidence import SkillEvidence

FEWEST_SKILLS = 3
_AGREEMENT = 2 / 3
_MOST_CITED = 4
_ADVICE_FOR_A_MODE = {
    "bad-trigger": "often load at the wrong times, so write more near misses among their trigger queries",
    "phantom-tooling": "often cite scripts that they lack, so assert that no result is made up",
    "library-as-skill": "are often source code, so assert what the agent does and not what it quotes",
    "reference-manual": "are often manuals, so aim cases at what is particular to the skill",
    "too-heavy": "often cost too much, so include a small request with a bound on its length",
    "redundant": "often teach what the model knows, so write harder cases that the baseline fails",
    "no-structure": "often leave the format unsaid, so assert the layout in every case",
    "too-vague": "often lack a rule that decides, so write cases in which a choice must be made",
}


class Lesson(Struct, frozen=True):
    advice: str
    """With no figure in it, so that the method changes only when the advice does."""
    figures: str
    supported_by: tuple[str, ...]
    """Slugs."""
    out_of: int
    """The skills that bear on it, for or against."""

    @property
    def why_deferred(self) -> str | None:
        support = len(self.supported_by)
        if support < FEWEST_SKILLS:
            return f"it rests on {support} of the {FEWEST_SKILLS} skills needed"
        if support < _AGREEMENT * self.out_of:
            return f"only {support} of {self.out_of} skills agree, and two thirds must"
        return None


def cite(slugs: Sequence[str]) -> str:
    distinct = sorted(set(slugs))
    more = f" and {len(distinct) - _MOST_CITED} more" if len(distinct) > _MOST_CITED else ""
    return f"Evidence: {', '.join(distinct[:_MOST_CITED])}{more}."


def lessons_on_cases(evidence: Sequence[SkillEvidence]) -> list[Lesson]:
    measured = [skill for skill in evidence if skill.evaluation]
    categories = {skill.slug: skill.category for skill in measured}
    lessons = [*_reflected_modes(evidence)]
    for category in set(categories.values()):
        lessons += _on_skills(f"{category} skills", [each for each in measured if each.category == category])
    for lesson in _on_skills("skills of any category", measured):
        if len({categories[slug] for slug in lesson.supported_by}) > 1:
            lessons.append(lesson)
    return _best_supported_first(lessons)


def lessons_on_strategies(evidence: Sequence[SkillEvidence]) -> list[Lesson]:
    outcomes: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for skill in evidence:
        for use in skill.uses:
            for by_slug in (outcomes[use.strategy, cause] for cause in use.causes):
                by_slug[skill.slug] = by_slug.get(skill.slug, False) or use.succeeded
    lessons = []
    for (strategy, cause), by_slug in outcomes.items():
        worked = 2 * sum(by_slug.values()) >= len(by_slug)
        slugs = tuple(slug for slug, succeeded in by_slug.items() if succeeded == worked)
        advice = f"For a skill diagnosed as {cause}, {strategy} {'works' if worked else 'tends to fail'}."
        figures = f"it succeeded on {sum(by_slug.values())} of {len(by_slug)} skills"
        lessons.append(Lesson(advice, figures, slugs, len(by_slug)))
    return _best_supported_first(lessons)


def _best_supported_first(lessons: Sequence[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=lambda each: (bool(each.why_deferred), -len(each.supported_by), each.advice))


def _on_skills(which: str, skills: Sequence[SkillEvidence]) -> list[Lesson]:
    return [*_on_assertions(which, skills), *_on_modes(which, skills)]


def _on_assertions(which: str, skills: Sequence[SkillEvidence]) -> Iterator[Lesson]:
    by_kind: dict[str, dict[str, Counter[str]]] = defaultdict(dict)
    for skill in skills:
        for kind, counts in skill.evaluation.patterns.items() if skill.evaluation else ():
            by_kind[kind][skill.slug] = Counter(counts)
    claims = {
        "skill-dependent": "show what the skill adds, so use them",
        "always-pass": "pass without the skill too, so use few or make them stricter",
        "always-fail": "fail in both arms, so check that the skill teaches what they ask",
    }
    for kind, by_slug in by_kind.items():
        for pattern, claim in claims.items():
            slugs = tuple(slug for slug, counts in by_slug.items() if 2 * counts[pattern] > counts.total())
            if slugs:
                figures = f"mostly {pattern} in {len(slugs)} of {len(by_slug)} skills"
                yield Lesson(f"In {which}, {kind} assertions {claim}.", figures, slugs, len(by_slug))


def _on_modes(which: str, skills: Sequence[SkillEvidence]) -> Iterator[Lesson]:
    seen = defaultdict(list)
    for skill in skills:
        for found in skill.evaluation.diagnoses if skill.evaluation else ():
            seen[found.cause].append(skill.slug)
    for cause, slugs in seen.items():
        figures = f"{cause} in {len(slugs)} of {len(skills)} skills"
        advice = f"{which[0].upper()}{which[1:]} {_ADVICE_FOR_A_MODE[cause]}."
        yield Lesson(advice, figures, tuple(slugs), len(skills))


def _reflected_modes(evidence: Sequence[SkillEvidence]) -> Iterator[Lesson]:
    seen: dict[str, dict[str, str]] = defaultdict(dict)
    for skill in evidence:
        for found in skill.reflections:
            if found.kind == "failure-mode":
                seen[found.name][skill.slug] = found.text
    for name, texts in seen.items():
        advice = f"Write a case that would catch {name}: {next(iter(texts.values()))}"
        yield Lesson(advice, "named by a model from failed runs", tuple(texts), len(texts))
