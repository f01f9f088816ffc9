"""Made-up results for the pages, put through the product's own run folders and analysis."""

import random

from msgspec.structs import replace

from skilleval.analysis.benchmark import Contrast, ModelResult, Provenance, Row
from skilleval.analysis.ranking import rank
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, Expectation, RunResult
from skilleval.analysis.score import Overhead, capped, score_parts, verdict_for
from skilleval.analysis.summary import summarise
from skilleval.evaluation.harness import GradedRun
from skilleval.evaluation.run_folders import write_run
from skilleval.execution.records import RunRecord
from skilleval.preflight.report import Preflight
from skilleval.project.records import read_record, write_record
from skilleval.reports.inputs import load_report_inputs
from skilleval.reports.leaderboard import write_leaderboard
from skilleval.reports.skill_page import write_report

VERSION = "0.1.0"
MODELS = ("openai/large-model", "openai/medium-model", "openai/small-model")
CASES = ("alpha", "beta", "gamma", "delta", "epsilon")
CHECKS = ("Names the total", "Ends with a source")
_RECOMMENDATIONS = {
    "Recommended": "Install it. The gain is likely to hold on other prompts like these.",
    "Conditional": "Install it where the gain is worth the extra tokens and time.",
    "Marginal": "Measure more before you rely on it: the gain may be real, but chance could explain it.",
    "Not Recommended": "Do not install it as it stands.",
}


def made_run(case, arm, repeat, passes, model=MODELS[0], checks=CHECKS, **record_fields):
    record = RunRecord(**{"answer": f"Answer {repeat} to {case}, {arm}, {model}.", **record_fields})
    verdicts = tuple(
        Expectation(text, passed, f"Evidence {'for' if passed else 'against'}: {text}")
        for text, passed in zip(checks, passes, strict=True)
    )
    result = RunResult(
        case,
        model,
        arm,
        repeat,
        verdicts,
        seconds=float(repeat),
        input_tokens=200 if arm == WITH_SKILL else 100,
        output_tokens=50,
        finished_at="2026-03-04T05:06:07Z",
        output_hash=record.output_hash,
    )
    return GradedRun(result, record)


def helpful_runs(cases=CASES, repeats=2, **options):
    """The skill passes both checks, and the baseline only the first."""
    return [
        made_run(case, arm, repeat, (True, arm == WITH_SKILL), **options)
        for case in cases
        for arm in (WITH_SKILL, WITHOUT_SKILL)
        for repeat in range(1, repeats + 1)
    ]


def save_results(project, slug, runs, preflight=None, iteration=1, prompts=None, **options):
    """Write a workspace as a build would, and return what its pages are made from."""
    workspace = project.workspace(slug)
    preflight = preflight or Preflight(
        path=f"skills/{slug}", name=slug, description="Adds things up.", cases=len(CASES)
    )
    results = [write_run(workspace.iteration(iteration), run) for run in runs]
    provenance = Provenance(
        source=preflight.path,
        iteration=iteration,
        engine_version=VERSION,
        models_configured={run.model: 1.0 for run in results},
        skill_fingerprint="first",
    )
    prompts = prompts or {run.case: f"What is the total of {run.case}?" for run in results}
    benchmark = summarise(slug, results, preflight, provenance, prompts=prompts, **options)
    write_record(workspace.preflight, preflight)
    write_record(workspace.benchmark, benchmark)
    write_record(workspace.iteration(iteration) / "benchmark.json", benchmark)
    return load_report_inputs(workspace, VERSION)


def publish(project, other_rows=()):
    """Write the report of every workspace, and the leaderboard. Returns the leaderboard's address."""
    rows = list(other_rows)
    for path in project.workspaces.glob("*/benchmark.json"):
        rows.append(read_record(path, Row))
        inputs = load_report_inputs(project.workspace(rows[-1].slug), VERSION)
        write_report(project.report(rows[-1].slug), inputs)
    return write_leaderboard(project, rank(rows), VERSION)[0].as_uri()


def made_row(slug, deltas, margin=0.1, baseline=0.4, tokens=1.2, **fields):
    """A complete row with one delta for each model, and intervals of this half-width."""
    overhead = Overhead(tokens, 1.0)

    def measured(delta):
        evidence = "helps" if delta > margin else "hurts" if delta < -margin else "inconclusive"
        found = Contrast(delta, (delta - margin, delta + margin), evidence)
        parts = score_parts(baseline + delta, delta, overhead)
        score, cap = capped(parts.uncapped, found, overhead)
        shared = {"score": score, "delta": delta, "interval": found.interval, "evidence": evidence}
        return replace(parts, cap=cap), shared | {"token_ratio": tokens, "time_ratio": 1.0}

    models = {
        model: ModelResult(
            with_skill=baseline + delta, without_skill=baseline, repeats=3, **measured(delta)[1]
        )
        for model, delta in zip(MODELS, deltas, strict=False)
    }
    parts, overall = measured(sum(deltas) / len(deltas))
    usual = {"name": slug, "status": "complete", "case_count": 5, "category": "general", "date": "2026-03-04"}
    verdict = verdict_for(overall["score"])
    usual |= {"with_skill": baseline + overall["delta"], "recommendation": _RECOMMENDATIONS[verdict]}
    return Row(slug=slug, parts=parts, verdict=verdict, models=models, **overall, **(usual | fields))


def many_rows(count, seed=0):
    """A registry's worth on three models, each with a description of the greatest length allowed."""
    chance = random.Random(seed)
    subjects = ["invoice", "changelog", "sql", "slides", "contract", "terraform", "citation", "dashboard"]
    actions = ["review", "writer", "migration", "summary", "checker", "planner"]

    def row(number):
        subject, action, gain = chance.choice(subjects), chance.choice(actions), chance.gauss(0.12, 0.15)
        return made_row(
            f"{subject}-{action}-{number}",
            [max(-0.4, min(0.55, chance.gauss(gain, 0.1))) for _ in MODELS],
            margin=chance.uniform(0.04, 0.16),
            tokens=chance.uniform(0.9, 2.6),
            description=(f"A made-up {subject} {action}. Use it when a task is about a {subject}. " * 30)[
                :1024
            ],
            category=chance.choice(["code", "data", "documents", "writing"]),
            flags=tuple(chance.sample(["phantom-tooling", "reference-manual"], chance.choice([0, 0, 0, 1]))),
            trigger_accuracy=chance.choice([None, 0.7, 0.85, 0.95, 1.0]),
        )

    return [row(number) for number in range(count)]
