"""What an attempt knows when it starts.

It is saved and read back on resuming. The prompts then stay the same although the knowledge base
has moved on, and so every call already made is found in the store.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from skilleval.analysis.improvement import Improvement, Step
from skilleval.evaluation.feedback import Feedback
from skilleval.improve.held_out import Screen, split_cases
from skilleval.knowledge.evidence import read_evidence
from skilleval.knowledge.pages import FOR_IMPROVING, STRATEGIES, read_guidance, read_page
from skilleval.knowledge.strategies import ABLATION, Strategy, known_strategies
from skilleval.project.files import digest_value
from skilleval.project.records import FORMAT
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Suite


class StartingContext(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    inputs: str
    attempt: int = 1
    guidance: dict[str, str] = {}
    feedback: dict[str, list[str]] = {}
    """By the id of a train case."""
    strategies: tuple[Strategy, ...] = ()
    failed: tuple[str, ...] = ()
    """The strategies that have failed on this skill."""
    rejected: tuple[Step, ...] = ()
    """The steps of earlier attempts on these inputs that did not end in an improvement."""
    designed_suite: dict[str, Any] | None = None
    """The cases that an earlier attempt on these inputs added. They are frozen too."""


def inputs_of(skill: Skill, suite: Suite) -> str:
    """Changes with the skill or its cases, and not with the cases' names or order."""
    cases = [
        digest_value([c.input_fingerprint, [a.identity for a in c.assertions], c.expected_output, c.split])
        for c in suite.cases
    ]
    return digest_value([skill.fingerprint, sorted(cases), sorted(map(digest_value, suite.trigger_queries))])


def next_attempt(earlier: Sequence[Improvement]) -> int:
    return max((each.attempt for each in earlier), default=0) + 1


def compile_context(
    knowledge: Path,
    slug: str,
    skill: Skill,
    suite: Suite,
    model: str | None,
    feedback: Feedback,
    earlier: Sequence[Improvement],
) -> StartingContext:
    inputs, screen, evidence = inputs_of(skill, suite), Screen.for_suite(suite), read_evidence(knowledge)
    failures = [(u.strategy, u.inputs) for e in evidence if e.slug == slug for u in e.uses if not u.succeeded]
    rejected, designed = [], None
    for attempt in earlier:
        accepted = attempt.accepted_steps
        if attempt.inputs == inputs:
            rejected += [step for step in attempt.tried_steps if step not in accepted]
            designed = designed or attempt.designed_suite
        strategies = {step.strategy for step in attempt.tried_steps} - {step.strategy for step in accepted}
        failures += [(name, attempt.inputs) for name in strategies]
    return StartingContext(
        inputs=inputs,
        attempt=next_attempt(earlier),
        guidance={name: screen(text) for name, text in read_guidance(knowledge, slug, FOR_IMPROVING).items()},
        feedback={
            case: [*filter(None, map(screen, remarks))]
            for case, remarks in train_remarks(suite, feedback).items()
        },
        strategies=tuple(known_strategies(read_page(knowledge, STRATEGIES), evidence, model)),
        # Ablation is a measurement, so new text or new cases deserve a new one.
        failed=tuple(sorted({name for name, on in failures if name != ABLATION.name or on == inputs})),
        rejected=tuple(rejected),
        designed_suite=designed,
    )


def train_remarks(suite: Suite, feedback: Feedback) -> dict[str, list[str]]:
    remarks = defaultdict(list)
    for comment in feedback.comments:
        remarks[comment.case].append(comment.text or "An answer was turned down.")
    for label in feedback.labels:
        if not label.passed:
            remarks[label.case].append(f"An answer fails this: {label.assertion}")
    train = (case.id for case in split_cases(suite.cases).train)
    return {case: list(dict.fromkeys(remarks[case])) for case in train if case in remarks}
