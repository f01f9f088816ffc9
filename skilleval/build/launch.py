"""The way in from a `dodo.py`."""

import atexit
import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from doit import doit_cmd
from doit.cmd_base import ModuleTaskLoader
from doit.reporter import ConsoleReporter

from skilleval.build.database import sound_database
from skilleval.build.freshness import content_checker
from skilleval.build.tasks import Tasks
from skilleval.pipeline.closing_lines import close_build, exit_interrupted, exit_on_mistakes
from skilleval.pipeline.run import PipelineRun
from skilleval.pipeline.session import Session
from skilleval.project.errors import ExitCode
from skilleval.project.options import parse_options
from skilleval.project.paths import Project
from skilleval.project.settings import read_settings
from skilleval.project.terminal import warn

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


def load_project() -> tuple[dict[str, Any], Callable[[], Iterator[Any]]]:
    """doit's configuration and task creator for the project in the current folder."""
    # Tasks and imports live until the exit, so searching them for cycles only takes time.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    project = Project(Path())
    with exit_on_mistakes():
        # `get_var` returns a named variable, but cannot list those given, which finding `budjet=5` takes.
        options = parse_options(doit_cmd._CMDLINE_VARS or {})
        run = PipelineRun(Session(project, read_settings(project), options), on_terminal=True)
        tasks = Tasks(run, finish=lambda: _follow_up(run))
        return _configuration(tasks, _ClosingReporter(tasks)), tasks.create


def _configuration(tasks: Tasks, reporter: ConsoleReporter) -> dict[str, Any]:
    session = tasks.run.session
    return {
        # Naming each card has doit finish a skill before it starts the next.
        "default_tasks": [*(step.name for step in tasks.steps["leaderboard"].after), "leaderboard"],
        "backend": "sqlite3",
        "dep_file": str(sound_database(session.project)),
        "check_file_uptodate": content_checker(session.file_digests),
        "reporter": reporter,
        "continue": True,
        "par_type": "thread",
        "verbosity": 2,
    }


def _follow_up(run: PipelineRun) -> None:
    """A task runs once in a pass, and targets are named at load, so `batch` and `improve` need more."""
    with run, exit_on_mistakes():
        for targets in run.follow_ups():
            run.session.reload()
            tasks = Tasks(run)
            configuration = _configuration(tasks, _QuietReporter(tasks))
            loader = ModuleTaskLoader({"DOIT_CONFIG": configuration, "task_skills": tasks.create})
            doit_cmd.DoitMain(loader, config_filenames=()).run(["run", *targets])


class _QuietReporter(ConsoleReporter):  # type: ignore[misc]
    """A reporter is the only place where doit tells which tasks were asked for."""

    def __init__(self, tasks: Tasks) -> None:
        super().__init__(sys.stderr, {})
        self._tasks = tasks

    def initialize(self, tasks: dict[str, Any], selected_tasks: Sequence[str]) -> None:
        self._tasks.select(selected_tasks)

    def execute_task(self, task: Any) -> None:
        """Progress is counted in runs, not in tasks."""

    teardown_task = execute_task

    def skip_uptodate(self, task: Any) -> None:
        """An unchanged build of a thousand skills should not print ten thousand lines."""


class _ClosingReporter(_QuietReporter):
    """It sets the exit code, which doit would take from failed tasks alone."""

    def complete_run(self) -> None:
        run, stopping = self._tasks.run, sys.exception()
        try:
            if stopping is None:
                _follow_up(run)
        except KeyboardInterrupt as interrupt:
            stopping = interrupt
        run.close()
        if isinstance(stopping, KeyboardInterrupt):
            exit_interrupted(run.session)
        super().complete_run()
        if not self._tasks.selected:
            warn("error: no task matches; `doit list --all` shows them")
            raise SystemExit(ExitCode.INVALID)
        if stopping is None and (code := close_build(run.session, list(run.selected.values()))):
            raise SystemExit(code)
