"""With no budget, nothing above $25 starts, and a build stops once it learns that it would pass that."""

import math
from collections.abc import Sequence

from skilleval.analysis.numbers import dollars
from skilleval.models.prices import price_of
from skilleval.pipeline.cost_forecast import CostForecast
from skilleval.pipeline.plan import SkillPlan
from skilleval.pipeline.session import Session

UNBUDGETED_LIMIT_USD = 25.0


def over_the_limit(session: Session, still_to_spend_usd: float) -> str | None:
    total = session.dispatcher.budget.spent_usd + still_to_spend_usd
    if (
        session.options.unlimited
        or session.settings.max_cost_usd is not None
        or total <= UNBUDGETED_LIMIT_USD
    ):
        return None
    return (
        f"this build would cost about {dollars(total)}, and nothing above ${UNBUDGETED_LIMIT_USD:g} "
        f"is bought without a budget. Add budget={math.ceil(total * 1.2)} or what you want to spend; "
        "`doit plan` shows the details"
    )


def refusal(session: Session, plans: Sequence[SkillPlan], forecast: CostForecast) -> str | None:
    """Why this plan must not start."""
    if session.settings.max_cost_usd is None:
        return over_the_limit(
            session, sum(forecast.likely(plan.skill.position, plan.items) for plan in plans)
        )
    models = {item.model.name: item.model for plan in plans for item in plan.items}
    for model in models.values():
        if model.is_program:
            return f"{model.name} makes its own calls, so a budget cannot be enforced; use budget=unlimited"
        if not price_of(model):
            return (
                f"the price of {model.name} is unknown, so a budget cannot be kept; set its "
                "input_usd_per_mtok and output_usd_per_mtok under model_settings in evals/models.json"
                f"{'' if session.project.exists() else ', which `skilleval init` writes'}"
            )
    return None
