"""From graded runs to a skill's benchmark."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from skilleval.analysis.advice import advise
from skilleval.analysis.assertion_advice import Clues
from skilleval.analysis.benchmark import Benchmark, Provenance
from skilleval.analysis.conclusions import consistency, headline, recommendation
from skilleval.analysis.contrast import as_contrast
from skilleval.analysis.hindrances import hindrance_flags, write_warnings
from skilleval.analysis.history import change_since
from skilleval.analysis.measures import case_results, interval_level, run_summary, with_score
from skilleval.analysis.notes import write_notes
from skilleval.analysis.own_rules import own_rule_results
from skilleval.analysis.pairing import Pairing
from skilleval.analysis.patterns import assertion_results
from skilleval.analysis.power import describe_power
from skilleval.analysis.readiness import readiness
from skilleval.analysis.runs import OLD_SKILL, PLACEBO, WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.analysis.status import decide_status, unavailable_models
from skilleval.analysis.strengths import strengths, weaknesses
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.preflight.report import Preflight


def summarise(
    slug: str,
    runs: Sequence[RunResult],
    preflight: Preflight,
    provenance: Provenance,
    *,
    triggers: TriggerReport | None = None,
    previous: Benchmark | None = None,
    skill_files: Sequence[str] = (),
    labelled: int = 0,
    prompts: Mapping[str, str] | None = None,
    unfinished: str | None = None,
    clues: Clues | None = None,
) -> Benchmark:
    """Every number and sentence of a card. With no runs it says why there are none.

    `previous` is the iteration before, `labelled` counts people's labels, and `prompts` are by case id.
    `unfinished` is what went wrong before any run could be made.
    """
    skipped = unavailable_models(runs)
    usable = [run for run in runs if run.model not in skipped]
    weights = provenance.models_configured
    pairing = Pairing(usable, WITH_SKILL, WITHOUT_SKILL, weights)
    arms = [arm for arm in (PLACEBO, OLD_SKILL) if any(run.arm == arm for run in usable)]
    extra_arms = [paired for arm in arms if (paired := Pairing(usable, WITH_SKILL, arm, weights))]
    status, cause = decide_status(slug, runs, preflight, provenance, len(pairing.case_ids))
    if unfinished:
        status, cause = "incomplete", unfinished
    benchmark = Benchmark(
        slug=slug,
        name=preflight.name,
        description=preflight.description,
        category=preflight.category,
        status=status,
        cause=cause,
        errors=0 if status == "dependency-gated" else sum(run.broken for run in usable or runs),
        flags=(*preflight.flags, *["partial"] * bool(provenance.cases_left_out)),
        group=provenance.group,
        members=preflight.members,
        trigger_accuracy=triggers.accuracy if triggers and triggers.complete else None,
        date=max((run.finished_at[:10] for run in runs), default="") or None,
        provenance=provenance,
        models_skipped=skipped,
        judges_used=tuple(sorted({run.judge_model for run in usable if run.judge_model})),
        cases=case_results(
            pairing, extra_arms, {run.case: (prompts or {}).get(run.case, "") for run in runs}
        ),
        assertions=assertion_results(usable),
        own_rules=tuple(own_rule_results(usable)),
        runs=tuple(runs),
    )
    if pairing:
        benchmark = _with_numbers(benchmark, pairing, extra_arms)
    benchmark = replace(
        benchmark,
        flags=(*benchmark.flags, *hindrance_flags(benchmark)),
        change=change_since(previous, benchmark) if previous else None,
    )
    advice = advise(benchmark, pairing, preflight, clues or Clues())
    return replace(
        benchmark,
        headline=headline(benchmark),
        warnings=tuple(write_warnings(benchmark)),
        recommendation=recommendation(benchmark),
        consistency=consistency(benchmark),
        strengths=tuple(strengths(benchmark)),
        weaknesses=tuple(weaknesses(benchmark, preflight)),
        fixes=tuple(fix.text for fix in advice),
        advice=tuple(advice),
        readiness=None if provenance.imported else readiness(benchmark, preflight, labelled),
        notes=write_notes(benchmark, skill_files),
    )


def _with_numbers(benchmark: Benchmark, pairing: Pairing, extra_arms: Sequence[Pairing]) -> Benchmark:
    level = interval_level(pairing, benchmark.provenance)
    benchmark = replace(
        with_score(benchmark, pairing),
        run_summary=run_summary(pairing, extra_arms),
        contrasts={each.other: as_contrast(each.difference(), level) for each in extra_arms},
    )
    return replace(benchmark, power=describe_power(benchmark, pairing, level))
