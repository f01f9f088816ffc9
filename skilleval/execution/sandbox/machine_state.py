"""Quick digests of what this machine lends to a sandbox."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from glob import glob
from pathlib import Path

from skilleval.execution.sandbox.folders import printable, walk
from skilleval.execution.sandbox.host_folders import cache_folder, granted_paths, program_folders
from skilleval.project.files import digest_value, write_file
from skilleval.project.sandbox_settings import Grants

_LIBRARY_FOLDERS = ("lib*/python3*/*-packages", "lib/node_modules", "share/nodejs", "lib/R/site-library")
_CHANGING_ANYWAY = frozenset({"__pycache__", ".git"})
_remembered: dict[object, str] = {}


def machine_state(sandbox: str, grants: Grants) -> str:
    """Changes when a program or library is installed or removed, or a granted file changes. Reads no file."""
    # Without bubblewrap, an agent CLI's shell is this machine's.
    unconfined = sandbox == "none" or not _has_bubblewrap()
    if (key := (unconfined, grants.paths)) not in _remembered:
        programs = [*program_folders(), *(os.get_exec_path() if unconfined else ())]
        prefixes = dict.fromkeys(os.path.dirname(folder) for folder in programs)
        libraries = [path for top in prefixes for each in _LIBRARY_FOLDERS for path in glob(f"{top}/{each}")]
        changed = [
            os.stat(folder).st_mtime_ns for folder in (*programs, *sorted(libraries)) if os.path.isdir(folder)
        ]
        _remembered[key] = digest_value([changed, _signature(grants.paths)])
    return _remembered[key]


def granted_digest(written: Sequence[str]) -> str:
    """Of the granted files' content, so a copy has the same. Empty where this machine has none of them."""
    if not granted_paths(written):
        return ""
    note = cache_folder() / "granted" / _signature(written)
    with suppress(OSError):
        return note.read_text(encoding="utf-8")
    digest = digest_value([(name, _content(path, status)) for name, path, status in _entries(written)])
    with suppress(OSError):
        write_file(note, digest)
    return digest


def forget_machine() -> None:
    """For a new build in the same process, which looks again."""
    _remembered.clear()


@cache
def _has_bubblewrap() -> bool:
    return bool(shutil.which("bwrap"))


def _signature(written: Sequence[str]) -> str:
    if (key := tuple(written)) not in _remembered:
        seen = [
            (printable(str(path)), s.st_size, s.st_ctime_ns, s.st_ino) for _, path, s in _entries(written)
        ]
        _remembered[key] = digest_value([written, seen])
    return _remembered[key]


def _entries(written: Sequence[str]) -> Iterator[tuple[str, Path, os.stat_result]]:
    """The project is hidden from a run even inside a granted folder, and so is no part of it."""
    hidden = (f"{Path.cwd()}/", f"{cache_folder()}/")
    for index, top in enumerate(granted_paths(written)):
        within = tuple(folder for folder in hidden if folder.startswith(f"{top}/") and folder != f"{top}/")
        for name, status in sorted(walk(top)) if top.is_dir() else [("", top.stat())]:
            is_lent = _CHANGING_ANYWAY.isdisjoint(name.split("/")) and not f"{top}/{name}".startswith(within)
            if is_lent and not stat.S_ISDIR(status.st_mode):
                yield f"{index}/{printable(name)}", top / name, status


def _content(path: Path, status: os.stat_result) -> str:
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return printable(os.readlink(path))
        if stat.S_ISREG(status.st_mode):
            with path.open("rb") as file:
                return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {status.st_mode & stat.S_IXUSR}"
    return ""
