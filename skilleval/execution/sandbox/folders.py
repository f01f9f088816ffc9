"""Writing and reading folders that a stranger's command has had its hands on."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from skilleval.project.files import File

# An empty file costs an inode and a line in the record, so a million of them count too.
_SMALLEST_SIZE = 512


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
        shutil.rmtree(inside(folder, relative))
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


def size_of(folder: Path) -> int:
    return sum(max(status.st_size, _SMALLEST_SIZE) for _, status in walk(folder))


def read_files(folder: Path, max_bytes: int) -> Iterator[File]:
    """The regular files by path, leaving out those that would take the total past `max_bytes`."""
    for path, status in sorted(walk(folder), key=lambda entry: (entry[1].st_size, entry[0])):
        if stat.S_ISREG(status.st_mode) and os.access(folder / path, os.R_OK):
            if (max_bytes := max_bytes - max(status.st_size, _SMALLEST_SIZE)) < 0:
                return
            yield File(printable(path), (folder / path).read_bytes(), bool(status.st_mode & stat.S_IXUSR))


def empty_folders(folder: Path) -> set[str]:
    entries = dict(walk(folder))
    parents = {path.rpartition("/")[0] for path in entries}
    return {printable(path) for path in entries.keys() - parents if stat.S_ISDIR(entries[path].st_mode)}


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
