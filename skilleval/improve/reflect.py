"""The improvement model reads failed runs, and names what the counts cannot."""

from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.improvement import Cause
from skilleval.analysis.runs import WITH_SKILL
from skilleval.evaluation.harness import Arm
from skilleval.improve.body_part import failures_in, transcript_of
from skilleval.improve.held_out import Screen, split_cases
from skilleval.improve.trial import Trial, Unfinished
from skilleval.knowledge.evidence import Reflection, SkillEvidence
from skilleval.knowledge.pages import STRATEGIES, read_guidance
from skilleval.knowledge.strategies import strategy_name
from skilleval.models.asking import ask
from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import Failure
from skilleval.suites.suite import Suite

_MOST_RUNS = 6
_CHARACTERS = 5000
_MOST_OF_A_KIND = 3
_LONGEST_TEXT = 300


class _Named(Struct):
    name: str
    text: str
    treats: tuple[str, ...] = ()


class Insights(Struct):
    failure_modes: tuple[_Named, ...]
    strategies: tuple[_Named, ...] = ()


def reflect(
    evidence: SkillEvidence, suite: Suite, trial: Trial, model: ModelSettings, knowledge: Path
) -> SkillEvidence:
    """On train cases only, and once for each set of failed runs. Raises Unfinished."""
    train = {case.id: case for case in split_cases(suite.cases).train}
    runs = trial.run([Arm(WITH_SKILL, trial.original)], list(train.values()))
    worst = {run.result.case: run for run in sorted(runs, key=failures_in) if failures_in(run)}
    failed = sorted(worst.values(), key=failures_in, reverse=True)[:_MOST_RUNS]
    subject = digest_value(
        [model.name, trial.original.fingerprint, sorted(r.result.output_hash for r in failed)]
    )
    if not failed or subject == evidence.reflected_on:
        return evidence
    screen, guidance = (
        Screen.for_suite(suite),
        read_guidance(knowledge, evidence.slug, ("failures.md", STRATEGIES), with_thin=True),
    )
    prompt = render_prompt(
        __package__,
        "reflect.md.j2",
        guidance={name: screen(text) for name, text in guidance.items()},
        skill=trial.original,
        causes=get_args(Cause),
        runs=[(run.result, transcript_of(train[run.result.case], run, trial, _CHARACTERS)) for run in failed],
    )
    reply = ask(trial.harness.scheduler, model, prompt, Insights)
    if isinstance(reply, Failure):
        raise Unfinished(reply.message)
    return replace(evidence, reflections=_reflections(reply, evidence, model.name), reflected_on=subject)


def _reflections(reply: Insights, evidence: SkillEvidence, model: str) -> tuple[Reflection, ...]:
    diagnosed = tuple(found.cause for found in evidence.evaluation.diagnoses) if evidence.evaluation else ()
    modes = {
        name: Reflection("failure-mode", name, each.text[:_LONGEST_TEXT], model)
        for each in reply.failure_modes[:_MOST_OF_A_KIND]
        if (name := strategy_name(each.name)) not in get_args(Cause)
    }
    strategies = {}
    for each in reply.strategies[:_MOST_OF_A_KIND]:
        name, treats = strategy_name(each.name), tuple(c for c in each.treats if c in get_args(Cause))
        strategies[name] = Reflection("strategy", name, each.text[:_LONGEST_TEXT], model, treats or diagnosed)
    return (*modes.values(), *strategies.values())
