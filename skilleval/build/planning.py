"""What a build would buy: the stale tasks' purchases, made against a scheduler that only lists."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from skilleval.analysis.numbers import dollars
from skilleval.build.passes import Pass
from skilleval.build.rules import Rule
from skilleval.models.prices import price_of
from skilleval.models.providers import why_unavailable
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.model_settings import ModelSettings
from skilleval.project.tokens import estimate_tokens
from skilleval.scheduling.dry_run import Item, ListingScheduler
from skilleval.scheduling.jobs import Estimate, JobKind

log = logging.getLogger(__name__)

UNBUDGETED_LIMIT_USD = 25.0
_TYPICAL_DESIGNED_CASES = 6
_TYPICAL_DESIGNED_QUERIES = 10
_TYPICAL_TRIGGER = Estimate(900, 30)
_TYPICAL_JUDGING = Estimate(1500, 400)
_TYPICAL_ANSWER_TOKENS = 600
_SKILLS_SAMPLED_FOR_USAGE = 5


@dataclass
class SkillPlan:
    indexed: IndexedSkill
    reason: str
    rules: list[Rule]
    listed: list[Item] = field(default_factory=list)
    """Known exactly."""
    foreseen: list[Item] = field(default_factory=list)
    """Likely to follow: judging of runs not yet made, and the runs of cases not yet designed."""
    possible: list[Item] = field(default_factory=list)
    """Further repeats, should the verdict stay open."""
    unavailable: list[tuple[str, JobKind]] = field(default_factory=list)
    """As in `ListingScheduler`."""
    usd: float = 0.0
    """For what is listed and foreseen, as far as prices are known."""
    priced: bool = True
    """Whether all of them are."""

    @property
    def items(self) -> list[Item]:
        return self.listed + self.foreseen

    @cached_property
    def first_models(self) -> list[ModelSettings]:
        return list({item.model.name: item.model for item in self.listed}.values())

    def most_usd(self) -> float:
        """If every reply ran to `max_tokens`."""
        items = (*self.items, *self.possible)
        priced = [(item, price) for item in items if (price := price_of(item.model))]
        return sum(price.cost(item.estimate.input_tokens, item.model.max_tokens) for item, price in priced)


def count_kinds(items: Iterable[Item]) -> Counter[JobKind]:
    return Counter(item.kind for item in items)


class _Planner:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._listed: set[str] = set()
        self._reasons: dict[str, str | None] = {}
        self._usage: defaultdict[tuple[JobKind, str], list[Item]] = defaultdict(list)

    def _why_unavailable(self, model: ModelSettings) -> str | None:
        if model.is_program or self._session.options.scheduler:
            return None
        if model.name not in self._reasons:
            self._reasons[model.name] = why_unavailable(model)
        return self._reasons[model.name]

    def list_purchases(self, rules: Iterable[Rule], listed: set[str] | None = None) -> ListingScheduler:
        keys = self._listed if listed is None else listed
        scheduler = ListingScheduler(self._session.dispatcher.store, self._why_unavailable, keys)
        for rule in rules:
            try:
                if rule.purchase:
                    rule.purchase(scheduler)
            except Exception:
                log.info("%s could not be planned; the task itself will say why", rule.name, exc_info=True)
        for item in scheduler.stored:
            if item.cost_usd and len(sample := self._usage[item.kind, item.model.name]) < 500:
                sample.append(item)
        return scheduler

    def plan(self, indexed: IndexedSkill, reason: str, rules: list[Rule]) -> SkillPlan:
        listing = self.list_purchases(rules)
        plan = SkillPlan(indexed, reason, rules, listing.missing, unavailable=listing.unavailable)
        loaded = self._session.load(indexed.slug)
        stages = {rule.stage for rule in rules}
        if indexed.facts.needs_cases and plan.listed:
            plan.foreseen = self._after_design(loaded, stages)
        runs = [item for item in plan.items if item.kind == "run"]
        judged = [any(assertion.judged for assertion in case.assertions) for case in loaded.cases] or [True]
        if "grade" in stages and (judge := self._judge(loaded)):
            count = round(len(runs) * sum(judged) / len(judged))
            if unavailable := self._why_unavailable(judge):
                plan.unavailable += [(unavailable, "judge")] * count
            else:
                plan.foreseen += [Item("judge", judge, _TYPICAL_JUDGING)] * count
        if runs and len(loaded.looks) > 1:
            one_look = [item for item in plan.items if item.kind in ("run", "judge")]
            plan.possible = one_look * (-(-loaded.looks[-1] // loaded.looks[0]) - 1)
        return plan

    def _judge(self, loaded: LoadedSkill) -> ModelSettings | None:
        """The first that is available, or else the first."""
        needed = any(a.judged for case in loaded.cases for a in case.assertions) or not loaded.cases
        if not (needed and self._session.options.judge):
            return None
        judges = filter(None, (self._session.judge_of(loaded.indexed), self._session.settings.stand_in()))
        return min(judges, key=lambda judge: bool(self._why_unavailable(judge)), default=None)

    def _after_design(self, loaded: LoadedSkill, stages: set[str]) -> list[Item]:
        run = Estimate(estimate_tokens(loaded.skill.body) // 2 + 500, _TYPICAL_ANSWER_TOKENS)
        cases = min(_TYPICAL_DESIGNED_CASES, self._session.options.max_cases or _TYPICAL_DESIGNED_CASES)
        runs = cases * len(loaded.arms) * loaded.looks[0] * ("execute" in stages)
        queries = _TYPICAL_DESIGNED_QUERIES * self._session.settings.trigger_repeats * ("trigger" in stages)
        items = []
        for model in (model for model in loaded.models if not self._why_unavailable(model)):
            items += [Item("run", model, run)] * runs + [Item("trigger", model, _TYPICAL_TRIGGER)] * queries
        return items

    def lacks_usage(self, plans: Sequence[SkillPlan]) -> bool:
        wanted = {(item.kind, item.model.name) for plan in plans for item in plan.items}
        return any(not self._usage.get(key) for key in wanted)

    def price(self, plans: Sequence[SkillPlan]) -> None:
        """Scale each list price by how far such estimates were off for stored results."""

        @cache
        def correction(kind: JobKind, model_name: str) -> float:
            sample = self._usage[kind, model_name]
            estimated = sum(_list_price(item) or 0.0 for item in sample)
            return sum(item.cost_usd or 0.0 for item in sample) / estimated if estimated else 1.0

        for plan in plans:
            prices = [(_list_price(item), item) for item in plan.items]
            known = [
                price * correction(item.kind, item.model.name) for price, item in prices if price is not None
            ]
            plan.usd, plan.priced = sum(known), len(known) == len(prices)


def _list_price(item: Item) -> float | None:
    price = price_of(item.model)
    return price.cost(item.estimate.input_tokens, item.estimate.output_tokens) if price else None


def make_plan(current: Pass, rules: Sequence[Rule]) -> list[SkillPlan]:
    """One entry for each skill that needs a model call, in the order that they will be made."""
    by_slug: defaultdict[str, list[Rule]] = defaultdict(list)
    for rule in rules:
        if rule.indexed and rule.purchase:
            by_slug[rule.indexed.slug].append(rule)
    planner, plans, fresh = _Planner(current.session), [], []
    for indexed in (indexed for indexed in current.session.skills if indexed.slug in by_slug):
        own = by_slug[indexed.slug]
        # A stale pre-flight, such as after a credential is granted, can make any later task stale.
        upstream = current.why_stale(f"preflight:{indexed.slug}")
        reasons = {rule.name: current.why_stale(rule.name) or upstream for rule in own}
        if stale := [rule for rule in own if reasons[rule.name]]:
            plans.append(planner.plan(indexed, str(reasons[stale[-1].name]), stale))
        else:
            fresh.append(own)
    plans = [plan for plan in plans if plan.items or plan.unavailable]
    if planner.lacks_usage(plans):
        for own in fresh[:_SKILLS_SAMPLED_FOR_USAGE]:
            planner.list_purchases(own, set())
    planner.price(plans)
    return plans


def refusal(session: Session, plans: Sequence[SkillPlan]) -> str | None:
    """Why this plan must not start. With no budget, it counts toward the session's limit."""
    if session.options.unlimited:
        return None
    if session.settings.max_cost_usd is None:
        session.planned_usd += sum(plan.usd for plan in plans)
        if session.planned_usd <= UNBUDGETED_LIMIT_USD:
            return None
        return (
            f"this build would cost about {dollars(session.planned_usd)}, and nothing above "
            f"${UNBUDGETED_LIMIT_USD:g} starts without a budget. Add budget={session.planned_usd * 1.2:.0f} "
            "or what you want to spend; `doit plan` shows the details"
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
