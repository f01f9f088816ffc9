"""One run of the pipeline, under one lock and one budget: plan, buy, render."""

import errno
import logging
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from threading import RLock
from typing import TYPE_CHECKING, Self

from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.stages import STAGES
from skilleval.pipeline.steps import Step, list_steps, steps_named, with_dependencies
from skilleval.pipeline.used_results import record_references
from skilleval.project.errors import ExitCode, StoppedError, UserError
from skilleval.project.lock import lock_project
from skilleval.project.secrets import redact
from skilleval.project.terminal import warn
from skilleval.scheduling.jobs import Failure

if TYPE_CHECKING:
    from skilleval.pipeline.buy import Buyer

log = logging.getLogger(__name__)

_NO_ROOM_TO_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class PipelineRun:
    """It sets up only what is used, so that an unchanged build stays quick.

    `on_terminal` shows progress and warnings, and takes the process's signals.
    """

    def __init__(self, session: Session, on_terminal: bool) -> None:
        self.session = session
        self.selected: dict[str, Step] = {}
        """By name, over all passes."""
        self._on_terminal = on_terminal
        self._planned: set[Step] = set()
        self._cleanup = ExitStack()
        self._started = False
        self._starting = RLock()

    def build(self, targets: Sequence[str]) -> None:
        """Render these targets and all that they depend on, whether or not they are up to date."""
        steps = list_steps(self.session)
        chosen = with_dependencies(steps, [step for name in targets for step in steps_named(steps, name)])
        self.select(chosen)
        self.buy(chosen)
        for step in chosen:
            self.render(step)

    def select(self, steps: Sequence[Step]) -> None:
        counts = Counter(step.stage for step in steps)
        self.session.asked_alone = set() if self.selected else {name for name in counts if counts[name] == 1}
        self.selected |= {step.name: step for step in steps}

    def follow_ups(self) -> list[list[str]]:
        """The targets of each further pass that the selection asks for."""
        stages = [STAGES[name] for name in dict.fromkeys(step.stage for step in self.selected.values())]
        passes = [[target] for stage in stages for target in stage.then]
        cards = [name for name, step in self.selected.items() if step.stage in ("card", "leaderboard")]
        return [*passes, cards] if cards and any(stage.shown_on_card for stage in stages) else passes

    def buy(self, steps: Sequence[Step]) -> None:
        """Plan what these steps lack, and begin to buy it unless the plan is refused."""
        from skilleval.pipeline.plan import make_plan, warn_of_cautions
        from skilleval.pipeline.spending_limit import refusal

        self.start()
        with self._starting:
            steps = [step for step in steps if step not in self._planned]
            self._planned.update(steps)
            if self.session.options.offline or not steps:
                return
            plans = [plan for plan in make_plan(self.session, steps, self._buyer.forecast) if plan.items]
            if not plans:
                return
            if reason := refusal(self.session, plans, self._buyer.forecast):
                raise UserError(reason)
            warn_of_cautions(plans)
            self.session.expected_jobs += sum(len(plan.items) for plan in plans)
            self._buyer.buy(plans)
        if any(step.stage == "card" for step in steps):
            # It takes half a second, which waiting for the first replies can hide.
            import_module("skilleval.pipeline.stages.write_benchmark")

    def render(self, step: Step) -> Done:
        """A step's problem is recorded and not raised, so that it blocks no other."""
        self.start()
        session, stage = self.session, STAGES[step.stage]
        if step.skill and (stage.purchase or stage.follow_on):
            self.buy([step])
            self._buyer.wait_for(step.skill.position)
        if session.dispatcher.halted_by:
            # It has said why, and rendering would replace good cards with empty ones.
            return Done(stale=True)
        account = session.account(step.skill.slug if step.skill else None)
        try:
            done: Done = step.call(stage.render, session, account) if stage.render else Done()
        except Exception as error:
            done = _failed(step, error)
        finally:
            record_references(session, step, account.keys)
        session.problems.pop(step.name, None)
        if done.problem:
            session.problems[step.name] = (redact(done.problem), done.exit_code)
        return done

    @cached_property
    def _buyer(self) -> "Buyer":
        from skilleval.pipeline.buy import Buyer

        return Buyer(self.session)

    def start(self) -> None:
        with self._starting:
            if self._started:
                return
            from skilleval.execution.sandbox.installs import forget_failures
            from skilleval.pipeline.progress import Progress, interruptible, logging_to

            self._started, session = True, self.session
            self._cleanup.enter_context(lock_project(session.project))
            self._cleanup.enter_context(logging_to(session.project.build_log, self._on_terminal))
            forget_failures()
            session.dispatcher.veto = self._veto
            if self._on_terminal:
                self._cleanup.enter_context(Progress(session))
                self._cleanup.enter_context(interruptible())
            if session.options.scheduler and not session.options.offline:
                self._join_cluster(session.options.scheduler)

    def _veto(self) -> Failure | None:
        from skilleval.pipeline.spending_limit import over_the_limit

        session = self.session
        session.overspending = session.overspending or over_the_limit(session, 0.0)
        return (
            Failure("budget", "stopped, to spend no more without a budget") if session.overspending else None
        )

    def _join_cluster(self, address: str) -> None:
        if not find_spec("distributed"):
            raise UserError("scheduler= needs Dask: pip install distributed")
        from skilleval.scheduling.cluster import Cluster

        self.session.dispatcher.performer = cluster = Cluster(address)
        self._cleanup.callback(cluster.close)
        if not cluster.has_workers():
            warn(f"Waiting for a worker to join {address}.")

    def close(self) -> None:
        self.session.dispatcher.stop()
        # Other threads of a Python program may have runs of their own.
        if self._on_terminal and (processes := sys.modules.get("skilleval.execution.sandbox.processes")):
            processes.stop_all()
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _failed(step: Step, error: Exception) -> Done:
    if isinstance(error, OSError) and error.errno in _NO_ROOM_TO_WRITE:
        raise StoppedError(f"cannot write results: {error.strerror}; make room and build again")
    # Later steps must not take the last build's result for this one's.
    for target in step.targets:
        with suppress(OSError):
            target.unlink()
    if isinstance(error, UserError):
        return Done(problem=str(error), exit_code=ExitCode.INVALID)
    log.info("%s crashed", step.name, exc_info=True)
    cause = error.strerror if isinstance(error, OSError) else f"unexpected {type(error).__name__}: {error}"
    return Done(problem=f"{cause}; the details are in workspaces/build.log")
