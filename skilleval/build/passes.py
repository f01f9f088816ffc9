"""One pass of doit over the graph."""

import atexit
import errno
import logging
import threading
from collections.abc import Iterable, Iterator
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from doit.exceptions import TaskFailed
from doit.globals import Globals
from doit.task import Task

from skilleval.build.database import make_saving_optional
from skilleval.build.freshness import Freshness
from skilleval.build.references import record_references
from skilleval.build.rules import Rule
from skilleval.build.supervision import Supervisor
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.secrets import redact
from skilleval.project.terminal import warn

log = logging.getLogger(__name__)

TASK_MODULES = (
    "preflight",
    "runs",
    "trigger",
    "benchmark",
    "pages",
    "plan",
    "gate",
    "compare",
    "calibrate",
    "improve",
    "learn",
)
_NO_ROOM_TO_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_UNCAPTURED = {"capture": False}


def refuse(mistake: str) -> NoReturn:
    """Left to doit, bad input would exit with 3, which here means incomplete."""
    warn(f"error: {mistake}")
    raise SystemExit(ExitCode.INVALID)


class Pass:
    def __init__(self, session: Session, supervisor: Supervisor | None = None) -> None:
        self.session = session
        self.supervisor = supervisor or Supervisor(session)
        self.rules: dict[str, Rule] = {}
        self.tasks: dict[str, Task] = {}
        self.selected: list[Rule] | None = None
        """With their dependencies. Unknown if `-r` has replaced our reporter."""
        self._purchasing = False
        self._database: Any = None

    def create_tasks(self) -> Iterator[Task]:
        """Evaluate agent skills."""
        self._database = Globals.dep_manager
        if self._database:
            make_saving_optional(self._database)
        try:
            for module in (import_module(f"skilleval.build.tasks.{name}") for name in TASK_MODULES):
                self._add(module.DOCS, module.rules(self.session))
        except UserError as error:
            refuse(str(error))
        yield from self.tasks.values()

    def _add(self, docs: dict[str, str], rules: Iterable[Rule]) -> None:
        for stage, doc in docs.items():
            self.tasks[stage] = Task(stage, None, doc=doc, has_subtask=True, uptodate=[True])
        for rule in rules:
            name, indexed = rule.name, rule.indexed
            freshness = Freshness(rule, self.session.file_digests)
            self.rules[name] = rule
            self.tasks[name] = Task(
                name,
                [partial(self._perform, rule, freshness)],
                file_dep=[*rule.needs, *indexed.named_sources] if indexed else list(rule.needs),
                targets=list(rule.targets),
                task_dep=list(rule.after),
                uptodate=[freshness],
                clean=True if rule.cleans else [],
                subtask_of=rule.stage if indexed else None,
                doc=None if indexed else docs[rule.stage],
                io=_UNCAPTURED,
            )
            if indexed:
                self.tasks[rule.stage].task_dep.append(name)

    def with_dependencies(self, names: Iterable[str]) -> list[Rule]:
        reached, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += self.tasks[name].task_dep
        return [rule for name, rule in self.rules.items() if name in reached]

    def why_stale(self, name: str) -> str | None:
        """None if the task is up to date as things stand, before its dependencies have run."""
        if threading.current_thread() is not threading.main_thread():
            return "doit's database is closed to the threads of `-n`"
        task = self.tasks[name]
        status = self._database.get_status(task, self.tasks, get_log=True)
        if status.status == "up-to-date":
            return None
        if not self._database.get_values(name):
            return "it has not been built yet"
        kinds = ("changed_file_dep", "removed_file_dep")
        files = sorted(
            {path for kind in kinds for path in status.reasons[kind]} - {*map(str, self.rules[name].needs)}
        )
        return (
            f"{', '.join(files[:3])} changed"
            if files
            else task.uptodate[0][0].reason or "an earlier stage changed"
        )

    def _perform(self, rule: Rule, freshness: Freshness) -> dict[str, Any] | TaskFailed:
        session, slug = self.session, rule.indexed.slug if rule.indexed else None
        self.supervisor.start_work()
        if not session.passes:
            # Our reporter would have done both.
            session.passes.append(self)
            atexit.register(self.supervisor.close)
        if rule.purchase and not (self._purchasing and self.selected):
            self._purchasing = True
            self.supervisor.start_purchases(self, self.selected or [rule])
        account = session.account(slug)
        try:
            done = rule.action(account)
        except Exception as error:
            done = self._failed(rule, error)
        finally:
            record_references(session, rule, account.keys)
        if rule.indexed:
            # `design` may have added a source since the tasks were made.
            self.tasks[rule.name].file_dep.update(rule.indexed.named_sources)
        session.problems.pop(rule.name, None)
        if done.problem:
            session.problems[rule.name] = (redact(done.problem), done.exit_code)
            if self.selected is None:
                return TaskFailed(redact(done.problem))
        return freshness.values(done, settled=slug not in session.unsettled)

    def _failed(self, rule: Rule, error: Exception) -> Done:
        if isinstance(error, OSError) and error.errno in _NO_ROOM_TO_WRITE:
            self.supervisor.abort(f"cannot write results: {error.strerror}; make room and build again")
        if isinstance(error, UserError):
            return Done(problem=str(error), exit_code=ExitCode.INVALID)
        log.info("%s crashed", rule.name, exc_info=True)
        cause = (
            error.strerror if isinstance(error, OSError) else f"unexpected {type(error).__name__}: {error}"
        )
        return Done(problem=f"{cause}; the details are in workspaces/build.log")
