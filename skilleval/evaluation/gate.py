"""`gate.json`: pass or fail, for CI. A result that is missing is neither."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from skilleval.analysis.benchmark import Benchmark, Contrast, Row
from skilleval.analysis.conclusions import models_where
from skilleval.analysis.hindrances import describe, lacked_in_every_run
from skilleval.analysis.numbers import counted, listed, with_interval
from skilleval.analysis.regressions import CONFIRMING_REPEATS
from skilleval.analysis.runs import WITH_SKILL
from skilleval.analysis.score import WORTHWHILE_DELTA
from skilleval.analysis.status import cures
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.evaluation.regression_check import Confirmation
from skilleval.preflight.report import Preflight
from skilleval.project.errors import Finding
from skilleval.project.records import FORMAT
from skilleval.project.settings import GateSettings
from skilleval.suites.suite import Case

Outcome = Literal["passed", "failed", "incomplete", "skipped"]
WORST_FIRST: dict[Outcome, str] = {
    "failed": "failed",
    "incomplete": "incomplete",
    "skipped": "linted but not measured",
    "passed": "passed",
}


class GateCheck(Struct, frozen=True):
    name: str
    outcome: Outcome
    message: str
    details: tuple[str, ...] = ()


class SkillGate(Struct, frozen=True):
    row: Row
    outcome: Outcome
    """`skipped` where nothing failed, but the skill could not be set against the baseline."""
    checks: tuple[GateCheck, ...]
    against_old: Contrast | None = None
    removed_assertions: tuple[str, ...] = ()
    """Those of the base ref that are gone or changed, which no regression test can see."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """The benchmark's."""


class GateReport(Struct, frozen=True):
    outcome: Outcome
    summary: str
    skills: tuple[SkillGate, ...] = ()
    against: str | None = None
    unchanged: tuple[str, ...] = ()
    """The skills that were not judged."""
    format: int = FORMAT


class Edit(Struct, frozen=True):
    """What was found by setting a skill against its version at the base ref."""

    old_skill: Confirmation | None = None
    """None for a new skill, or with `same_runs`."""
    baseline: Confirmation | None = None
    """None unless the benchmark said `hurts`."""
    removed_assertions: tuple[str, ...] = ()
    same_runs: bool = False
    """Whether both versions give every run the same input, as when only the cases changed."""
    new: bool = False
    """Whether the base ref has no readable skill in this folder."""
    companions: tuple[str, ...] = ()
    """The names of those that changed."""
    broken_cases: tuple[str, ...] = ()
    """The ids of those that could be run at the base ref, and are skipped now."""


def judge_skill(
    benchmark: Benchmark,
    preflight: Preflight,
    triggers: TriggerReport | None,
    settings: GateSettings,
    edit: Edit | None = None,
) -> SkillGate:
    """`edit` is given for a skill that changed since the base ref."""
    is_required = _must_be_measured(benchmark, settings, is_edited=edit is not None)
    edit = edit or Edit()
    measures = [
        _baseline_check(benchmark, edit.baseline),
        *(_old_version_checks(edit.old_skill) if edit.old_skill else ()),
        *_coverage_checks(benchmark, edit),
    ]
    measures = [_required(each, benchmark.slug) for each in measures] if is_required else measures
    checks = (
        *_lint_checks(preflight),
        *measures,
        *_trigger_checks(triggers, settings.min_trigger_accuracy),
        *_score_checks(benchmark, settings.min_score),
    )
    against_old = edit.old_skill.contrast if edit.old_skill else None
    outcome = _worst([check.outcome for check in checks])
    if outcome == "passed" and any(check.outcome == "skipped" for check in measures):
        outcome = "skipped"
    notes = (*preflight.unread, *_companion_notes(edit), *_notes(benchmark, edit, outcome))
    removed = edit.removed_assertions
    return SkillGate(benchmark.row(), outcome, checks, against_old, removed, notes, benchmark.warnings)


def gate_report(skills: Sequence[SkillGate], against: str | None, unchanged: Sequence[str]) -> GateReport:
    if not skills and not unchanged:
        return GateReport("incomplete", "Gate incomplete: no skill was found.", against=against)
    counts = Counter(skill.outcome for skill in skills)
    # A whole project in which nothing was measured must not look like one in which all is well.
    outcome = "incomplete" if set(counts) == {"skipped"} and not against else _worst(list(counts))
    tally = [f"{counts[name]} {words}" for name, words in WORST_FIRST.items() if counts[name]]
    judged = counted(len(skills), "changed skill" if against else "skill")
    detail = f"of {judged}, {', '.join(tally)}" if skills else f"no skill changed since {against}"
    return GateReport(outcome, f"Gate {outcome}: {detail}.", tuple(skills), against, tuple(unchanged))


def removed_assertions(before: Sequence[Case], after: Sequence[Case]) -> tuple[str, ...]:
    """A case is followed through a rename by its input, and through an edit by its id."""
    removed = []
    for old in before:
        heirs = [case for case in after if case.input_fingerprint == old.input_fingerprint]
        kept = [each for case in heirs or [c for c in after if c.id == old.id] for each in case.assertions]
        removed += [f"case {old.id}: {each.text}" for each in old.assertions if each not in kept]
    return tuple(removed)


def _worst(outcomes: Sequence[Outcome]) -> Outcome:
    return "failed" if "failed" in outcomes else "incomplete" if "incomplete" in outcomes else "passed"


def _must_be_measured(benchmark: Benchmark, settings: GateSettings, is_edited: bool) -> bool:
    """An unedited one too, if it has cases and none can run, or if what was measured looks like harm."""
    unrunnable = benchmark.status == "no-evals" and bool(benchmark.provenance.skipped_cases)
    is_suspect = benchmark.status == "complete" and benchmark.evidence == "hurts"
    return (is_edited or unrunnable or is_suspect) and benchmark.slug not in settings.allow_unmeasurable


def _required(check: GateCheck, slug: str) -> GateCheck:
    if check.outcome != "skipped":
        return check
    waiver = f'To let it pass unmeasured, add "{slug}" to gate.allow_unmeasurable in evals/models.json.'
    return GateCheck(check.name, "incomplete", check.message, (waiver,))


def _lint_checks(preflight: Preflight) -> Iterator[GateCheck]:
    if preflight.invalid:
        yield GateCheck("lint", "failed", preflight.invalid)
        return
    errors = [finding for finding in preflight.findings if finding.level == "error"]
    yield _no_findings("lint", "lint error", [each for each in errors if each.rule != "rule-case"])
    yield _no_findings("rule-cases", "failed rule", [each for each in errors if each.rule == "rule-case"])


def _no_findings(name: str, noun: str, findings: Sequence[Finding]) -> GateCheck:
    details = tuple(
        f"{each.file or 'SKILL.md'}{f':{each.line}' if each.line else ''}: {each.message}"
        for each in findings
    )
    return GateCheck(name, "failed" if findings else "passed", f"{counted(len(findings), noun)}.", details)


def _baseline_check(benchmark: Benchmark, confirmation: Confirmation | None) -> GateCheck:
    if lack := benchmark.status == "complete" and lacked_in_every_run(benchmark):
        return GateCheck("baseline", "skipped", f"No run had a fair chance: {describe(lack, benchmark)}")
    if confirmation:
        return _drop_check("baseline", "no skill, on new repeats", confirmation)
    if benchmark.delta is None or not benchmark.interval or not benchmark.evidence or benchmark.score is None:
        outcome: Outcome = "incomplete" if benchmark.status == "incomplete" else "skipped"
        return GateCheck("baseline", outcome, benchmark.cause or benchmark.status)
    found = Contrast(benchmark.delta, benchmark.interval, benchmark.evidence)
    return _drop_check("baseline", "no skill", Confirmation(found))


def _drop_check(name: str, other: str, confirmation: Confirmation) -> GateCheck:
    if confirmation.problem:
        return GateCheck(name, "incomplete", confirmation.problem)
    if not (found := confirmation.contrast):
        return GateCheck(name, "skipped", f"No case could be compared with {other}.")
    message = f"Against {other}: {found.evidence} ({with_interval(found.delta, found.interval)})."
    return GateCheck(name, "failed" if found.evidence == "hurts" else "passed", message)


def _old_version_checks(confirmation: Confirmation) -> Iterator[GateCheck]:
    yield _drop_check("old-version", "the old version", confirmation)
    if not confirmation.problem:
        found = tuple(map(str, confirmation.regressions))
        message = f"{counted(len(found), 'regression')} in single assertions."
        yield GateCheck("regressions", "failed" if found else "passed", message, found)


def _coverage_checks(benchmark: Benchmark, edit: Edit) -> Iterator[GateCheck]:
    """A skill that has a verdict may still hide an edit's harm in the part that was not measured."""
    if benchmark.status != "complete":
        return
    if broken := edit.broken_cases:
        message = (
            f"{counted(len(broken), 'case')} of the base ref can no longer be run ({listed([*broken])})."
        )
        yield GateCheck("coverage", "skipped", message)
    elif edit.old_skill:
        runs = [run for run in benchmark.runs if run.arm == WITH_SKILL]
        if all(any(each.state == "blocked" for each in run.expectations) for run in runs):
            yield GateCheck("coverage", "skipped", f"No run could be checked in full. {cures(runs)}")


def _trigger_checks(triggers: TriggerReport | None, least: float) -> Iterator[GateCheck]:
    if triggers and not triggers.complete:
        reason = triggers.failure.message if triggers.failure else "some queries have no result"
        yield GateCheck("triggers", "incomplete", f"Triggering was not measured in full: {reason}")
    elif triggers and triggers.accuracy is not None:
        wrong = (
            *(f"did not load for: {query}" for query in triggers.false_negatives),
            *(f"loaded for: {query}" for query in triggers.false_positives),
        )
        message = f"Trigger accuracy is {triggers.accuracy:.0%}; the mark is {least:.0%}."
        yield GateCheck("triggers", "failed" if triggers.accuracy < least else "passed", message, wrong)


def _score_checks(benchmark: Benchmark, least: float | None) -> Iterator[GateCheck]:
    if least is None:
        return
    if benchmark.score is None:
        outcome: Outcome = "failed" if benchmark.status in ("invalid", "no-evals") else "incomplete"
        yield GateCheck(
            "min-score", outcome, f"There is no score ({benchmark.status}); the mark is {least:g}."
        )
    else:
        message = f"The score is {benchmark.score:.1f}; the mark is {least:g}."
        yield GateCheck("min-score", "failed" if benchmark.score < least else "passed", message)


def _notes(benchmark: Benchmark, edit: Edit, outcome: Outcome) -> Iterator[str]:
    if benchmark.status == "complete":
        yield from _left_out(benchmark)
        if benchmark.evidence != "hurts" and (hurt := models_where(benchmark, "hurts")):
            yield f"It hurts on {listed(hurt)}, though not over all models."
    if edit.baseline and edit.baseline.contrast and edit.baseline.contrast.evidence != "hurts":
        yield "It seemed to do worse than no skill, but that did not show again on new repeats."
    if rechecked := edit.old_skill and edit.old_skill.rechecked_cases:
        yield f"A suspected drop was checked on {CONFIRMING_REPEATS} repeats of {counted(rechecked, 'case')}."
    found = (edit.old_skill.contrast if edit.old_skill else None) or benchmark
    if edit.new:
        yield "The base ref has no readable skill in this folder, so there is no old version to compare with."
    if edit.same_runs:
        yield "To a run the skill is the same as the old version, so the two were not compared."
    elif outcome == "failed" or found.evidence != "inconclusive":
        return
    elif found.interval and found.interval[0] < -WORTHWHILE_DELTA:
        yield (
            f"The suite is too small to tell: a drop of up to {-found.interval[0]:.2f} in the pass rate "
            "could have gone unseen. More cases narrow that."
        )


def _companion_notes(edit: Edit) -> Iterator[str]:
    for name in edit.companions:
        yield f"Its companion {name} changed. The old version ran with that companion as it was."


def _left_out(benchmark: Benchmark) -> Iterator[str]:
    if benchmark.with_skill == 0:
        yield "No assertion passes with the skill, so no further drop could be seen."
    for model, reason in benchmark.models_skipped.items():
        yield f"{model} was skipped: {reason}"
    if skipped := [case.id for case in benchmark.provenance.skipped_cases]:
        yield f"Not checked: {counted(len(skipped), 'case')} that could not be run ({listed(skipped)})."
    if unmeasured := sum(each.pattern is None for each in benchmark.assertions):
        verdicts = (verdict for run in benchmark.runs for verdict in run.expectations)
        reason = cures(benchmark.runs) or next(
            (each.evidence for each in verdicts if each.passed is None), ""
        )
        yield f"Not checked: {counted(unmeasured, 'assertion')} with no verdict in one of the arms. {reason}"
