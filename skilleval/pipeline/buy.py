"""Buy what a plan lists into the store, skill by skill, while earlier skills are rendered.

The order of spending is decided here. Several skills are open at once, so that the call slots stay full.
"""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from skilleval.execution.sandbox.installs import perform
from skilleval.pipeline.cost_forecast import CostForecast, JobType, job_type, list_price
from skilleval.pipeline.plan import SkillPlan
from skilleval.pipeline.session import Session
from skilleval.pipeline.spending_limit import over_the_limit
from skilleval.pipeline.stages import STAGES
from skilleval.pipeline.steps import Step
from skilleval.project.terminal import warn
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import Job

log = logging.getLogger(__name__)

_MOST_OPEN_SKILLS = 400
_RUNNING_AND_WAITING_IN_SLOTS = 2
_JUDGE_BACKLOG_IN_SLOTS = 8


class Buyer:
    def __init__(self, session: Session) -> None:
        self.forecast = CostForecast()
        self._session = session
        self._changed = threading.Condition()
        self._unfinished: set[int] = set()
        """The skills, by position, that are open or waiting to be."""
        self._jobs_left: dict[int, Counter[str]] = {}
        """For each open skill, by model."""
        self._claims: dict[int, float] = {}
        """The most that each open skill may take of the budget."""
        self._unspent: dict[int, defaultdict[JobType, float]] = {}
        self._all_unspent: defaultdict[JobType, float] = defaultdict(float)
        """The list prices of planned jobs that have not finished."""
        session.dispatcher.on_finished = self._finished

    def buy(self, plans: Sequence[SkillPlan]) -> None:
        """Returns once buying has begun. `wait_for` tells when a skill is bought."""
        self._session.dispatcher.expect(item.model for plan in plans for item in plan.listed)
        if self._session.options.screen:
            self._session.screening = True
            self._begin(plans)
            for plan in plans:
                self.wait_for(plan.skill.position)
            self._session.screening = False
        self._begin(plans)

    def wait_for(self, skill: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: skill not in self._unfinished)

    def _begin(self, plans: Sequence[SkillPlan]) -> None:
        with self._changed:
            for plan in plans:
                self._unfinished.add(plan.skill.position)
                unspent = self._unspent.setdefault(plan.skill.position, defaultdict(float))
                for item in plan.items:
                    unspent[job_type(item)] += list_price(item)
                    self._all_unspent[job_type(item)] += list_price(item)
        _start(partial(self._open_in_order, plans))

    def _open_in_order(self, plans: Sequence[SkillPlan]) -> None:
        for plan in plans:
            with self._changed:
                self._changed.wait_for(partial(self._may_open, plan))
                self._jobs_left[plan.skill.position] = Counter(item.model.name for item in plan.listed)
                self._claims[plan.skill.position] = self._claim(plan)
            _start(partial(self._buy_skill, plan))

    def _claim(self, plan: SkillPlan) -> float:
        budgeted = self._session.dispatcher.budget.limit_usd is not None
        return (
            self.forecast.most(plan.skill.position, plan.items + plan.foreseen.possible) if budgeted else 0.0
        )

    def _may_open(self, plan: SkillPlan) -> bool:
        """Whether one of its models would soon be idle. A slow model thus does not hold back a quick one."""
        dispatcher, slots = self._session.dispatcher, self._session.settings.concurrency
        if not self._jobs_left:
            return True
        judge = self._session.judge_of(plan.skill)
        if judge and dispatcher.backlog(judge) >= _JUDGE_BACKLOG_IN_SLOTS * slots:
            return False
        models = {item.model.name for item in plan.listed or plan.items}
        busy = min(sum(left[name] for left in self._jobs_left.values()) for name in models)
        if busy >= _RUNNING_AND_WAITING_IN_SLOTS * slots or len(self._jobs_left) >= _MOST_OPEN_SKILLS:
            return False
        # Near the end of a budget this lets one skill in at a time, so that whole skills get finished.
        return dispatcher.budget.covers(sum(self._claims.values()) + self._claim(plan))

    def _buy_skill(self, plan: SkillPlan) -> None:
        position = plan.skill.position
        for install in plan.installs:
            warn(f"{plan.skill.slug}: installing {install.description}")
            # The runs that need it will say why it failed.
            with suppress(Exception):
                perform(install)
        for step in (step for step in plan.steps if STAGES[step.stage].writes_sources):
            self._call(step, STAGES[step.stage].render)
        others = [step for step in plan.steps if not STAGES[step.stage].writes_sources]
        for thread in [_start(partial(self._call, step, STAGES[step.stage].purchase)) for step in others]:
            thread.join()
        for step in () if self._session.screening else others:
            self._call(step, STAGES[step.stage].follow_on)
        with self._changed:
            for kind, usd in self._unspent.pop(position).items():
                self._all_unspent[kind] -= usd
            del self._jobs_left[position], self._claims[position]
            self._unfinished.remove(position)
            self._changed.notify_all()

    def _call(self, step: Step, function: str | None) -> None:
        try:
            if function and step.skill and not self._session.dispatcher.stopping.is_set():
                step.call(function, self._session, self._session.account(step.skill.slug))
        except Exception:
            log.info("%s could not be bought; rendering it will say why", step.name, exc_info=True)

    def _finished(self, job: Job, skill: int, cost_usd: float | None) -> None:
        item = Item(job.kind, job.model, job.estimate(), cost_usd)
        with self._changed:
            self.forecast.learn(skill, item)
            if skill in self._jobs_left:
                self._jobs_left[skill] -= Counter([job.model.name])
                usd = min(self._unspent[skill][job_type(item)], list_price(item))
                self._unspent[skill][job_type(item)] -= usd
                self._all_unspent[job_type(item)] -= usd
            ahead = sum(usd * self.forecast.correction(kind) for kind, usd in self._all_unspent.items())
            if self._unfinished:
                self._session.overspending = self._session.overspending or over_the_limit(
                    self._session, ahead
                )
            self._changed.notify_all()


def _start(work: Callable[[], None]) -> threading.Thread:
    # A daemon, so that Ctrl-C never waits for a provider.
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
