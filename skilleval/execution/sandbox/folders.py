"""Writing and reading folders that a stranger's command has had its hands on."""

import errno
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from skilleval.project.files import File
from skilleval.scheduling.jobs import JobError

# An empty file costs an inode and a line in the record, so a million of them count too.
_SMALLEST_SIZE = 512
_LEAST_FREE_BYTES = 1 << 20


def inside(folder: Path, relative: str) -> Path:
    """The real path, with links followed, provided that it is still in the folder."""
    path = Path(os.path.realpath(folder / relative))
    if not path.is_relative_to(folder):
        raise PermissionError(0, "outside the folders that this run may use")
    return path


def place(folder: Path, files: Iterable[File]) -> None:
    for file in files:
        path = inside(folder, file.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Opening what is there could block on a pipe or fail on a read-only file.
        path.unlink(missing_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.executable else 0o644)


def make_way(folder: Path, relative: str) -> Path:
    """Remove whatever is at a path, and any file or link that stands where one of its folders should."""
    path = folder
    for part in PurePosixPath(relative).parts:
        path = inside(folder, str(path)) / part
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
    if path.is_dir():
        remove(inside(folder, relative))
    return path


def walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every entry below a folder, by relative path. Links are not followed."""
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        # A command that is still running may remove what was just listed.
        with suppress(OSError), os.scandir(folder / prefix) as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                yield prefix + entry.name, status
                if stat.S_ISDIR(status.st_mode):
                    waiting.append(f"{prefix}{entry.name}/")


def measure(*folders: Path) -> tuple[int, int]:
    """The bytes that folders hold, and how many folders deep they go."""
    size = depth = 0
    for folder in folders:
        for path, status in walk(folder):
            size += charged_size(status.st_size)
            depth = max(depth, path.count("/") + stat.S_ISDIR(status.st_mode))
    return size, depth


def charged_size(size: int) -> int:
    return max(size, _SMALLEST_SIZE)


def remove(folder: Path) -> None:
    """Whatever a command made of it: Python's own removal fails at depth, and on folders made read-only."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
    if folder.exists():
        for command in (("chmod", "-R", "u+rwX"), ("rm", "-rf")):
            subprocess.run([*command, folder], env={"PATH": os.defpath}, capture_output=True, check=False)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with disk_faults():
        folder = Path(tempfile.mkdtemp(prefix="skilleval-")).resolve()
    try:
        yield folder
    finally:
        remove(folder)


@contextmanager
def disk_faults() -> Iterator[None]:
    """A full disk is this machine's fault, and so never a failed call that the run is graded on."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise full_disk() from error
        raise


def require_space(folder: Path) -> None:
    """A command's own word that the disk is full is only text, so the disk is asked."""
    status = os.statvfs(folder)
    if status.f_bavail * status.f_frsize < _LEAST_FREE_BYTES or (status.f_files and not status.f_favail):
        raise full_disk()


def full_disk() -> JobError:
    return JobError("disk", "the temporary folder is full; free some space, or set TMPDIR to another")


def remove_repositories(folder: Path) -> bool:
    """Delete every `.git` below a folder, and say whether there was one."""
    # In a folder made unlistable, git would still find it.
    folder.chmod(0o700)
    found = [(folder / path, status) for path, status in walk(folder) if Path(path).name.lower() == ".git"]
    for path, status in reversed(found):
        shutil.rmtree(path) if stat.S_ISDIR(status.st_mode) else path.unlink()
    return bool(found)


def printable(path: str) -> str:
    """A file's name may be any bytes, which JSON cannot hold."""
    return os.fsencode(path).decode(errors="replace")
