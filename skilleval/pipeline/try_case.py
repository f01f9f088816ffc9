"""One run of one case, outside the graph: it shares the store, and leaves cards and iterations alone."""

from skilleval.analysis.runs import WITH_SKILL
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm, GradedRun
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.project.errors import UserError, did_you_mean
from skilleval.project.model_settings import ModelSettings
from skilleval.suites.suite import Case
from skilleval.suites.world import World, shared_by


def choose_case(loaded: LoadedSkill, case_id: str | None, prompt: str | None) -> Case:
    """The first, unless one is named. A prompt of the moment has what every case has, and no assertions."""
    if loaded.preflight.invalid:
        raise UserError(loaded.preflight.invalid)
    if prompt is not None:
        if not prompt.strip():
            raise UserError("--prompt: give some text")
        worlds = [case.world for case in loaded.suite.cases] or [World()]
        return Case("prompt", prompt, world=shared_by(worlds))
    slug, cases = loaded.indexed.slug, {case.id: case for case in loaded.suite.cases}
    case_id = case_id or next(iter(loaded.session.options.cases), None)
    skipped = {case.id: case.reason for case in loaded.suite.skipped}
    if case_id in skipped and case_id not in cases:
        raise UserError(f'{slug}: the case "{case_id}" cannot be run: {skipped[case_id]}')
    if not cases:
        raise UserError(f"{slug} has no case that can be run: give --prompt TEXT, or see `skilleval lint`")
    if case_id is not None and case_id not in cases:
        raise UserError(f'{slug}: no case "{case_id}"{did_you_mean(case_id, cases)}')
    return cases[case_id or next(iter(cases))]


def try_case(loaded: LoadedSkill, case: Case, model: ModelSettings, arm: str) -> GradedRun:
    """It is the first repeat, so a later build does not pay for it again."""
    if loaded.gated:
        needs = [need.name for need in loaded.preflight.dependencies if need.required]
        raise UserError(f"{loaded.indexed.slug} lacks one of {', '.join(needs)}; `skilleval lint` says which")
    harness = loaded.harness(loaded.session.account(loaded.indexed.slug))
    arms = [Arm(arm, loaded.skill if arm == WITH_SKILL else None)]
    return evaluate(loaded.skill, [case], arms, [model], 1, harness)[0]
