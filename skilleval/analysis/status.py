"""Whether a skill was measured in full, and if not, why and what cures it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from skilleval.analysis.benchmark import Provenance, Status
from skilleval.analysis.numbers import counted, sentence
from skilleval.analysis.pairing import blocked_assertions
from skilleval.analysis.ranking import FEWEST_RANKED_CASES
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.preflight.report import Preflight

_TRY_AGAIN = "Build again to try only those."
_MOST_ERRORS_NAMED = 6
_CURES = {
    "budget": "Build again to go on; every finished call is kept.",
    "missing": "Build where the model can be called, without offline=1.",
    "context": "Shorten the skill or the case's input, or use a model with a larger context.",
    "unreachable": "Build again once the model can be reached.",
}


def unavailable_models(runs: Sequence[RunResult]) -> dict[str, str]:
    """Name to reason."""
    return {run.model: run.error.message for run in runs if run.error and run.error.kind == "unavailable"}


def decide_status(
    slug: str, runs: Sequence[RunResult], preflight: Preflight, provenance: Provenance, case_count: int
) -> tuple[Status, str | None]:
    """The status, and why there is no rank. `case_count` is of the cases graded in both arms."""
    skipped = unavailable_models(runs)
    usable = [run for run in runs if run.model not in skipped]
    if preflight.invalid:
        return "invalid", preflight.invalid
    if preflight.gated_reason and (not usable or any(run.broken for run in usable)):
        return "dependency-gated", preflight.gated_reason
    if not runs:
        return _why_no_runs(slug, preflight, provenance)
    if not usable:
        return "incomplete", "No model could be run. " + " ".join(map(sentence, skipped.values()))
    if cause := why_broken(usable):
        return "incomplete", cause
    if cause := _why_limited([run for run in usable if run.arm in (WITH_SKILL, WITHOUT_SKILL)]):
        return "environment-limited", cause
    if not case_count:
        return _why_nothing_compared(usable)
    if case_count < FEWEST_RANKED_CASES:
        return "complete", f"Only {counted(case_count, 'case')}; a rank needs {FEWEST_RANKED_CASES}."
    return "complete", None


def _why_no_runs(slug: str, preflight: Preflight, provenance: Provenance) -> tuple[Status, str]:
    if provenance.skipped_cases and len(provenance.skipped_cases) >= preflight.cases:
        first = provenance.skipped_cases[0]
        return "no-evals", f"None of its cases can be run. Case {first.id}: {sentence(first.reason)}"
    if preflight.cases:
        return "incomplete", f"No runs were found for its {counted(preflight.cases, 'case')}. Build again."
    return "no-evals", (
        f"It has no cases. Write evals/{slug}.json, or name an improvement_model in evals/models.json "
        f"and run doit design:{slug}."
    )


def why_broken(runs: Sequence[RunResult]) -> str | None:
    """Why some runs have no result or no verdict, with the cure."""
    broken, total = [run for run in runs if run.broken], len(runs)
    failures = [run.error for run in broken if run.error]
    causes = []
    if failures:
        kind = Counter(failure.kind for failure in failures).most_common(1)[0][0]
        cure = _CURES.get(kind, _TRY_AGAIN)
        causes.append(f"{len(failures)} of {total} runs have no result: {_errors(runs, kind)} {cure}")
    if unjudged := [run for run in broken if not run.error]:
        reason = next(verdict.evidence for verdict in unjudged[0].expectations if verdict.state == "error")
        causes.append(
            f"{len(unjudged)} of {total} runs could not be graded: {sentence(reason)} "
            "Their outputs are stored, so the next build pays only for judging."
        )
    return " ".join(causes) or None


def _errors(runs: Sequence[RunResult], kind: str) -> str:
    """One message, unless cases were turned down for faults of their own: then each, with its case."""
    errors = [(run.case, run.error.message) for run in runs if run.error and run.error.kind == kind]
    by_case = dict(reversed(errors))
    cases_of: dict[str, list[str]] = defaultdict(list)
    for case in dict(errors):
        cases_of[by_case[case]].append(case)
    if kind != "rejected" or (len(cases_of) == 1 and by_case.keys() == {run.case for run in runs}):
        return sentence(errors[0][1])
    named = [
        f"{sentence(message)[:-1]} (case {cases[0]}{f' and {len(cases) - 1} more' if cases[1:] else ''})."
        for message, cases in cases_of.items()
    ]
    more = len(named) - _MOST_ERRORS_NAMED
    return " Also, ".join(named[:_MOST_ERRORS_NAMED]) + (f" And {more} more." if more > 0 else "")


def _why_limited(runs: Sequence[RunResult]) -> str | None:
    blocked = blocked_assertions(runs)
    everything = {(run.model, run.case, verdict.text) for run in runs for verdict in run.expectations}
    if 3 * len(blocked) <= len(everything):
        return None
    share = len(blocked) / len(everything)
    return f"The environment made {share:.0%} of its assertions impossible. {cures(runs)}"


def cures(runs: Sequence[RunResult]) -> str:
    """What the runs with a blocked verdict lacked, most common first."""
    lacks: Counter[str] = Counter()
    remarks: Counter[str] = Counter()
    for run in runs:
        if evidence := [verdict.evidence for verdict in run.expectations if verdict.state == "blocked"]:
            lacks.update(f"{sentence(each.detail)} Cure: {each.cure}" for each in run.obstacles)
            remarks.update(() if run.obstacles else evidence)
    # An obstacle names its cure, and a judge's remark does not.
    told = [text for text, _ in lacks.most_common(2) + remarks.most_common(2)][:2]
    return " ".join(sentence(text[:1].upper() + text[1:]) for text in told)


def _why_nothing_compared(runs: Sequence[RunResult]) -> tuple[Status, str]:
    verdicts = [verdict for run in runs for verdict in run.expectations]
    if not verdicts:
        return "no-evals", "Its cases have no assertions. Add some, so that a run can pass or fail."
    if not any(verdict.in_delta for verdict in verdicts):
        return "no-evals", (
            "Every assertion names the skill or its files, so no baseline could pass. "
            "Add assertions about the result."
        )
    reason = next((verdict.evidence for verdict in verdicts if verdict.state == "ungraded"), None)
    return "incomplete", f"No case was graded in both arms{f': {sentence(reason)}' if reason else '.'}"
