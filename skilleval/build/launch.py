"""The ways into doit: from a `dodo.py`, and from Python."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from doit import doit_cmd
from doit.cmd_base import ModuleTaskLoader
from doit.exceptions import InvalidDodoFile

from skilleval.build.passes import Pass
from skilleval.build.reporter import Reporter
from skilleval.build.session import Session
from skilleval.project.errors import UserError
from skilleval.project.options import parse_options
from skilleval.project.paths import Project
from skilleval.project.settings import read_settings
from skilleval.project.terminal import visible, warn


def load_project() -> tuple[dict[str, Any], Callable[[], Iterator[Any]]]:
    """doit's configuration and task creator for the project in the current folder."""
    project = Project(Path())
    try:
        # doit can return a named variable, but has no public way to list those given.
        options = parse_options(doit_cmd._CMDLINE_VARS or {})
        current = Pass(Session(project, read_settings(project), options))
        return _configuration(current), current.create_tasks
    except UserError as error:
        raise InvalidDodoFile(visible(str(error))) from error
    except OSError as error:
        raise InvalidDodoFile(f"{error.filename or 'workspaces'}: {error.strerror}") from error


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


def _configuration(current: Pass) -> dict[str, Any]:
    return {
        "default_tasks": ["leaderboard"],
        "backend": "sqlite3",
        "dep_file": str(_sound_database(current.session.project)),
        "check_file_uptodate": current.session.stamps.checker(),
        "reporter": Reporter(current),
        "continue": True,
        "par_type": "thread",
        "verbosity": 2,
    }


def _sound_database(project: Project) -> Path:
    """doit's database only saves time, so a damaged one is dropped."""
    path = project.build_state / "doit.sqlite3"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path)) as database:
            database.execute(
                "create table if not exists doit (task_id text not null primary key, task_data json)"
            )
            damaged = database.execute(
                "select count(*) from doit where not json_valid(task_data)"
            ).fetchone()[0]
            damaged = damaged or database.execute("pragma quick_check").fetchone()[0] != "ok"
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (
            sqlite3.SQLITE_FULL,
            sqlite3.SQLITE_IOERR_WRITE,
            sqlite3.SQLITE_CANTOPEN,
        ):
            raise UserError(f"{path}: {error}; make room and build again") from error
        damaged = error.sqlite_errorcode != sqlite3.SQLITE_BUSY
    if damaged:
        warn("warning: doit's database was damaged; rebuilding from the store")
        path.unlink()
    return path
