"""From results to evidence, and from evidence to the pages of the knowledge base."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import Improvement, Step
from skilleval.knowledge.diagnose import diagnose
from skilleval.knowledge.evidence import (
    NO_MODEL,
    Evaluation,
    SkillEvidence,
    StrategyUse,
    evidence_file,
    read_evidence,
)
from skilleval.knowledge.findings import Findings, profile_lines
from skilleval.knowledge.pages import STRATEGIES, profile_name, read_page, update_page
from skilleval.knowledge.strategies import ABLATION, credited
from skilleval.project.records import read_optional

_LONGEST_ACCOUNT = 400


def gather_evidence(knowledge: Path, benchmark: Benchmark, attempts: Sequence[Improvement]) -> SkillEvidence:
    """What was known of the skill, with its latest results. Gathering twice counts nothing twice."""
    slug = benchmark.slug
    evidence = read_optional(evidence_file(knowledge, slug), SkillEvidence) or SkillEvidence(slug=slug)
    if evaluation := _evaluation(benchmark):
        evidence = replace(evidence, category=benchmark.category, evaluation=evaluation)
    known = {(attempt.inputs, attempt.attempt) for attempt in attempts}
    elsewhere = (use for use in evidence.uses if (use.inputs, use.attempt) not in known)
    uses = [*elsewhere, *(use for attempt in attempts for use in _uses(attempt))]
    return replace(evidence, uses=tuple(uses))


def rewrite_pages(knowledge: Path) -> list[str]:
    """Bring the learned lines in step with `evidence/`, and name the pages that changed."""
    evidence = read_evidence(knowledge)
    pages = Findings(evidence, read_page(knowledge, STRATEGIES)).pages()
    pages |= {profile_name(skill.slug): profile_lines(skill) for skill in evidence}
    return [name for name, lines in pages.items() if update_page(knowledge, name, lines)]


def _evaluation(benchmark: Benchmark) -> Evaluation | None:
    if benchmark.score is None or benchmark.delta is None or benchmark.evidence is None:
        return None
    patterns: dict[str, Counter[str]] = defaultdict(Counter)
    for found in benchmark.assertions:
        if found.pattern and found.in_delta and not found.blocked:
            patterns[found.kind][found.pattern] += 1
    return Evaluation(
        iteration=benchmark.provenance.iteration,
        score=benchmark.score,
        delta=benchmark.delta,
        evidence=benchmark.evidence,
        patterns={kind: dict(sorted(counts.items())) for kind, counts in sorted(patterns.items())},
        diagnoses=diagnose(benchmark, benchmark.runs),
    )


def _uses(attempt: Improvement) -> Iterator[StrategyUse]:
    by_strategy = defaultdict(list)
    for step in attempt.tried_steps:
        by_strategy[_credited(step)].append(step)
    for name, steps in by_strategy.items():
        on_triggering = steps[0].layer == "activation"
        causes = tuple(d.cause for d in attempt.diagnoses if (d.cause == "bad-trigger") == on_triggering)
        result, gain = _result(attempt, steps)
        yield StrategyUse(
            inputs=attempt.inputs,
            attempt=attempt.attempt,
            strategy=name,
            model=NO_MODEL if name == ABLATION.name else attempt.improvement_model or NO_MODEL,
            causes=causes,
            result=result,
            gain=gain,
            called=called if (called := _called(steps[0])) != name else "",
            devised_as=steps[0].rationale[:_LONGEST_ACCOUNT] if steps[0].devised else "",
        )


def _credited(step: Step) -> str:
    """Attempts of earlier versions name the strategy that was ordered, whatever the edits did."""
    return step.strategy if step.strategy == ABLATION.name else credited(step.strategy, step.edits)


def _called(step: Step) -> str:
    return credited(step.approach, step.edits) if step.approach else _credited(step)


def _result(attempt: Improvement, steps: Sequence[Step]) -> tuple[str, float]:
    kept = next((step for step in steps if step.result == "kept"), None)
    if kept is None:
        return steps[-1].result, 0.0
    found = next(found for found in attempt.confirmations if found.layer == kept.layer)
    if found.result == "refused":
        return "unconfirmed", 0.0
    # The confirmation measures all kept steps together, so their strategies share its gain.
    sharers = {_credited(step) for step in attempt.accepted_steps if step.layer == kept.layer}
    return found.result, round(found.held_out.delta / len(sharers), 4) if found.result == "gain" else 0.0
