"""doit's database. It only saves time, so a damaged one is dropped."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from skilleval.project.errors import UserError
from skilleval.project.paths import Project
from skilleval.project.terminal import warn

# doit saves every task that ran. The trigger leaves the file alone where there is nothing new to save.
_LAYOUT = """
create table if not exists doit (task_id text not null primary key, task_data json);
create trigger if not exists unchanged before insert on doit
when exists (select 1 from doit where task_id = new.task_id and task_data = new.task_data)
begin select raise(ignore); end;
"""
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_CANTOPEN)


def sound_database(project: Project) -> Path:
    path = project.build_state / "doit.sqlite3"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not _open(path):
        warn("warning: doit's database was damaged; rebuilding from the store")
        path.unlink()
        _open(path)
    return path


def make_saving_optional(manager: Any) -> None:
    """On a full disk doit would end in a traceback, before any hook of ours, and has no option against it."""
    save = manager.close

    def close() -> None:
        with suppress(sqlite3.OperationalError):
            save()

    manager.close = close


def _open(path: Path) -> bool:
    """Lay the database out if it is new, and say whether it is whole."""
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_LAYOUT)
            unreadable = database.execute("select 1 from doit where not json_valid(task_data)").fetchone()
            return not unreadable and database.execute("pragma quick_check").fetchone() == ("ok",)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in _NO_ROOM:
            raise UserError(f"{path}: {error}; make room and build again") from error
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
