"""doit's reporter: it orders the selection, holds the lock, and sets the exit code."""

import os
import sys
from typing import Any

from doit.reporter import ConsoleReporter

from skilleval.build.closing import close_build
from skilleval.build.passes import Pass
from skilleval.project.errors import ExitCode
from skilleval.project.terminal import warn

_INTERRUPTED = 130
_ENDS_WITH_THE_LEADERBOARD = ("improve",)
_PRESENTING = ("card", "leaderboard")


def _stage(name: str) -> str:
    return name.partition(":")[0]


class Reporter(ConsoleReporter):  # type: ignore[misc]
    def __init__(self, current: Pass) -> None:
        super().__init__(sys.stderr, {})
        self._pass = current

    def initialize(self, tasks: dict[str, Any], selected_tasks: list[str]) -> None:
        session = self._pass.session
        session.passes.append(self._pass)
        self._pass.selected = []
        if not selected_tasks:
            warn("error: no task matches; `doit list --all` shows them")
            raise SystemExit(ExitCode.INVALID)
        self._pass.supervisor.lock()
        names = [
            *selected_tasks,
            *("leaderboard" for name in selected_tasks if _stage(name) in _ENDS_WITH_THE_LEADERBOARD),
        ]
        # Cards show what other targets found, so they go last. Naming each one has doit finish a skill
        # before it starts the next.
        cards = tasks["card"].task_dep if {"leaderboard", "card"} & set(names) else []
        presenting = sorted((name for name in names if _stage(name) in _PRESENTING), key=_stage)
        selected_tasks[:] = dict.fromkeys(
            [*(name for name in names if _stage(name) not in _PRESENTING), *cards, *presenting]
        )
        self._pass.selected = self._pass.with_dependencies(selected_tasks)

    def execute_task(self, task: Any) -> None:
        """Progress is counted in runs, not in tasks."""

    def skip_uptodate(self, task: Any) -> None:
        """An unchanged build of a thousand skills should not print ten thousand lines."""

    def complete_run(self) -> None:
        session, stopping = self._pass.session, sys.exception()
        session.passes.pop()
        if session.passes:
            return
        self._pass.supervisor.close()
        if isinstance(stopping, KeyboardInterrupt):
            warn("Stopped. Every finished result is stored: build again to go on.")
            # Threads inside a provider's client or the local runtime would hold up a normal exit.
            os._exit(_INTERRUPTED)
        super().complete_run()
        if stopping is None and (code := close_build(session, self._pass.selected or [])):
            raise SystemExit(code)
