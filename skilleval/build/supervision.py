"""What surrounds a build: the project lock, signals, the log, progress and the cluster."""

import logging
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn

from filelock import FileLock, Timeout

from skilleval.build.rules import Rule
from skilleval.pipeline.session import Session
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.paths import Project
from skilleval.project.terminal import warn

if TYPE_CHECKING:
    from skilleval.build.passes import Pass
    from skilleval.build.progress import Progress


def lock_project(project: Project) -> FileLock:
    """Wait for any other build, so that two never pay for the same call. The caller releases it."""
    project.build_state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(project.build_state / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        warn("Waiting for another build of this project to end.")
        lock.acquire()
    return lock


def _prepare_for_cards() -> None:
    """Loading pandas and the templates takes a second, which waiting for the first replies can hide."""
    from skilleval.reports.rendering import compile_ahead

    import_module("skilleval.pipeline.write_benchmark")
    compile_ahead("card", "report")


class Supervisor:
    """Shared by the passes of one build. It sets up only what is used, so an unchanged build stays quick."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._cleanup = ExitStack()
        self._locked = False
        self._progress: Progress | None = None

    def lock(self) -> None:
        if not self._locked:
            self._cleanup.callback(lock_project(self._session.project).release)
            self._locked = True

    def start_work(self) -> None:
        """Called before every action."""
        if self._progress:
            return
        from skilleval.build.progress import Progress, logging_to

        self.lock()
        self._cleanup.enter_context(logging_to(self._session.project.workspaces / "build.log"))
        self._progress = self._cleanup.enter_context(Progress(self._session.dispatcher))
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            self._cleanup.callback(signal.signal, signal.SIGTERM, previous)
        if (address := self._session.options.scheduler) and not self._session.options.offline:
            self._join_cluster(address)

    def _join_cluster(self, address: str) -> None:
        if not find_spec("distributed"):
            self.abort("scheduler= needs Dask: pip install distributed", ExitCode.INVALID)
        from skilleval.scheduling.cluster import Cluster

        try:
            self._session.dispatcher.performer = cluster = Cluster(address)
        except UserError as error:
            self.abort(str(error), ExitCode.INVALID)
        self._cleanup.callback(cluster.close)
        if not cluster.has_workers():
            warn(f"Waiting for a worker to join {address}.")

    def start_purchases(self, current: "Pass", rules: Sequence[Rule]) -> None:
        """Plan these rules' calls, and start them in the background unless the plan is refused."""
        if self._session.options.offline:
            return
        from skilleval.build.lookahead import start_lookahead
        from skilleval.build.planning import make_plan, refusal

        plan = [skill for skill in make_plan(current, rules) if skill.items]
        if reason := refusal(self._session, plan):
            self.abort(reason, ExitCode.INVALID)
        if self._progress:
            self._progress.expected += sum(len(skill.items) for skill in plan)
        start_lookahead(self._session, plan)
        if plan and any(rule.stage == "card" for rule in rules):
            _prepare_for_cards()

    def abort(self, message: str, code: ExitCode = ExitCode.INCOMPLETE) -> NoReturn:
        self._session.dispatcher.stop()
        logging.getLogger(__name__).error("%s", message)
        raise SystemExit(code)

    def close(self) -> None:
        self._session.dispatcher.stop()
        if processes := sys.modules.get("skilleval.execution.sandbox.processes"):
            processes.stop_all()
        self._cleanup.close()
