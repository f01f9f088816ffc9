"""The calls of an attempt, which follow from each other's results and so can only be foreseen."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.runs import WITH_SKILL
from skilleval.execution.run_job import run_job
from skilleval.improve.edits import body_tokens
from skilleval.pipeline.cost_forecast import list_price
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.stages.measure import TYPICAL_CASE, TYPICAL_JUDGING
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import Estimate

# The knowledge base and the train cases, beside the skill itself.
_TOKENS_OF_A_REQUEST = 8000
_MOST_TOKENS_OF_A_REQUEST = 50_000
_TOKENS_OF_A_REPLY = 1500
# A rewrite is often longer than the original, and its runs too.
_MARGIN = 1.25


def proposal_call(loaded: LoadedSkill, improver: ModelSettings) -> Item:
    skill = body_tokens(loaded.skill)
    most = skill + _MOST_TOKENS_OF_A_REQUEST, 3 * improver.reply_tokens
    return Item("ask", improver, Estimate(skill + _TOKENS_OF_A_REQUEST, _TOKENS_OF_A_REPLY, high=most))


def calls_of_a_run(loaded: LoadedSkill, model: ModelSettings, benchmark: Benchmark | None) -> list[Item]:
    """One run of a candidate and its judging, sized by the original's runs where there are any."""
    sizes = [
        (run.input_tokens, run.output_tokens)
        for run in (benchmark.runs if benchmark else ())
        if (run.model, run.arm) == (model.name, WITH_SKILL) and run.input_tokens and run.output_tokens
    ]
    if sizes:
        read, written = zip(*sizes, strict=True)
        longest = 2 * max(read) + _TOKENS_OF_A_REPLY, 2 * max(written)
        estimate = Estimate(round(fmean(read)), round(fmean(written)), high=longest)
    else:
        case = next(iter(loaded.cases), TYPICAL_CASE)
        estimate = run_job(model, case, loaded.skill, 1, loaded.environment).estimate()
    session = loaded.session
    judged = not loaded.cases or any(each.judged for case in loaded.cases for each in case.assertions)
    judge = session.judge_of(loaded.indexed) if judged and session.options.judge else None
    return [Item("run", model, estimate), *([Item("judge", judge, TYPICAL_JUDGING)] if judge else [])]


def affordable_runs(
    loaded: LoadedSkill, models: Sequence[ModelSettings], benchmark: Benchmark
) -> Callable[[], float]:
    """How many runs what is left of `budget=` pays for, at any moment."""
    budget, improver = loaded.session.dispatcher.budget, loaded.session.settings.improver()
    if (limit := budget.limit_usd) is None or not models:
        return lambda: math.inf
    calls = [item for model in models for item in calls_of_a_run(loaded, model, benchmark)]
    each_usd = _MARGIN * sum(map(list_price, calls)) / len(models)
    # A call starts only if the longest reply could be paid for.
    headroom = max(
        list_price(item, (item.estimate.input_tokens, item.model.reply_tokens))
        for item in [*calls, *([proposal_call(loaded, improver)] if improver else [])]
    )
    return lambda: (limit - budget.spent_usd - headroom) / each_usd if each_usd else math.inf
