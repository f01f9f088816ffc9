"""The ways into doit: from a `dodo.py`, and from Python."""

import atexit
import gc
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from doit import doit_cmd
from doit.cmd_base import ModuleTaskLoader

from skilleval.build.database import sound_database
from skilleval.build.freshness import content_checker
from skilleval.build.passes import Pass, refuse
from skilleval.build.reporter import Reporter
from skilleval.pipeline.session import Session
from skilleval.project.errors import UserError
from skilleval.project.options import parse_options
from skilleval.project.paths import Project
from skilleval.project.settings import read_settings

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


def load_project() -> tuple[dict[str, Any], Callable[[], Iterator[Any]]]:
    """doit's configuration and task creator for the project in the current folder."""
    _collect_less_often()
    project = Project(Path())
    try:
        # doit can return a named variable, but has no public way to list those given.
        options = parse_options(doit_cmd._CMDLINE_VARS or {})
        current = Pass(Session(project, read_settings(project), options))
        return _configuration(current), current.create_tasks
    except UserError as error:
        refuse(str(error))
    except OSError as error:
        refuse(f"{error.filename or 'workspaces'}: {error.strerror}")


def run_pass(session: Session, targets: Sequence[str]) -> int:
    """Build these targets and return the exit code.

    Called from a task, it is a further pass under the same lock and budget, on the sources as they are
    now, and its problems join `session.problems`.
    """
    outer = session.passes[-1] if session.passes else None
    if outer:
        session.reload()
    current = Pass(session, outer.supervisor if outer else None)
    loader = ModuleTaskLoader({"DOIT_CONFIG": _configuration(current), "task_skills": current.create_tasks})
    try:
        return int(doit_cmd.DoitMain(loader, config_filenames=()).run(["run", *targets]))
    except SystemExit as stop:
        if outer:
            raise
        return int(stop.code or 0)


def _collect_less_often() -> None:
    """Tasks and imports live until the exit, so searching them for cycles only takes time."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _configuration(current: Pass) -> dict[str, Any]:
    return {
        "default_tasks": ["leaderboard"],
        "backend": "sqlite3",
        "dep_file": str(sound_database(current.session.project)),
        "check_file_uptodate": content_checker(current.session.file_digests),
        "reporter": Reporter(current),
        "continue": True,
        "par_type": "thread",
        "verbosity": 2,
    }
