"""Buying results ahead of doit, which takes one task at a time.

doit's tasks then find their results stored or in flight. So the call slots stay full across skills and
stages, and the order of spending is decided here and not by the order of tasks.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial

from skilleval.build.planning import SkillPlan
from skilleval.build.rules import Rule
from skilleval.pipeline.session import Session
from skilleval.scheduling.jobs import Scheduler

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.005
_MOST_OPEN_SKILLS = 400
_JUDGE_BACKLOG_IN_SLOTS = 8


def start_lookahead(session: Session, plans: Sequence[SkillPlan]) -> None:
    session.dispatcher.expect(item.model for plan in plans for item in plan.listed)
    if session.options.screen:
        session.screening = True
        _feed(session, plans)
        session.screening = False
    if plans:
        _start(partial(_feed, session, plans))


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _feed(session: Session, plans: Sequence[SkillPlan]) -> None:
    """Open the skills in order, and return when all are bought."""
    dispatcher = session.dispatcher
    claims: dict[threading.Thread, float] = {}
    for plan in plans:
        claim = plan.most_usd() if dispatcher.budget.limit_usd is not None else 0.0
        while claims:
            if dispatcher.stopping.wait(_POLL_SECONDS) or dispatcher.budget.exhausted:
                return
            claims = {thread: usd for thread, usd in claims.items() if thread.is_alive()}
            # Near the end of a budget this lets one skill in at a time, so that whole skills get finished.
            affordable = dispatcher.budget.covers(sum(claims.values()) + claim)
            if affordable and len(claims) < _MOST_OPEN_SKILLS and _has_room(session, plan):
                break
        claims[_start(partial(_buy_skill, session, plan))] = claim
    for thread in claims:
        thread.join()


def _has_room(session: Session, plan: SkillPlan) -> bool:
    """Whether one of its models would soon be idle. A slow model thus does not hold back a quick one."""
    backlog, slots = session.dispatcher.backlog, session.settings.concurrency
    judge = session.judge_of(plan.indexed)
    if judge and backlog(judge) >= _JUDGE_BACKLOG_IN_SLOTS * slots:
        return False
    return any(backlog(model) < slots for model in plan.first_models)


def _buy_skill(session: Session, plan: SkillPlan) -> None:
    graded = {rule.detail for rule in plan.rules if rule.stage == "grade"}
    threads = []
    for rule in plan.rules:
        if rule.stage == "design":
            _buy(session, rule, rule.action)
        elif not (rule.stage == "execute" and rule.detail in graded):
            threads.append(_start(partial(_buy, session, rule, rule.purchase)))
    for thread in threads:
        thread.join()


def _buy(session: Session, rule: Rule, purchase: Callable[[Scheduler], object] | None) -> None:
    try:
        if purchase and rule.indexed:
            purchase(session.account(rule.indexed.slug))
    except Exception:
        log.info("%s could not be started early; the task itself will say why", rule.name, exc_info=True)
