"""A run's files, and the kind that lies in folders of this machine."""

import os
import posixpath
import stat
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from skilleval.execution.sandbox.command_setting import SHARED_MEMORY, Mount
from skilleval.execution.sandbox.folders import inside, make_way, measure, place, printable, walk
from skilleval.execution.sandbox.snapshots import Node, Snapshot, smallest
from skilleval.execution.staging import TEMPORARY_FOLDER, WORK_FOLDER
from skilleval.project.files import File

PathKind = Literal["file", "folder", "other"]
_KEPT = (WORK_FOLDER, TEMPORARY_FOLDER)


class RunFiles(Protocol):
    """Paths are absolute, as the run sees them. What the run got wrong is an OSError."""

    @property
    def owner(self) -> tuple[int, int]:
        """Who the run's commands are, for a snapshot."""

    def kind(self, path: str) -> PathKind | None: ...

    def read(self, path: str) -> bytes: ...

    def write(self, path: str, content: bytes) -> None: ...

    def listing(self, path: str) -> list[str]:
        """Every entry below a folder, a folder's with a slash at its end."""

    def measure(self) -> tuple[int, int]:
        """The bytes that the run may have written, and the depth of its deepest folder."""

    def snapshot(self, max_bytes: int, max_depth: int) -> Snapshot: ...

    def apply(self, changes: Snapshot) -> None: ...

    def linked(self, path: str, target: str) -> AbstractContextManager[bool]:
        """A link for the length of a block that leaves no trace, and whether the path was free for it."""


@dataclass(frozen=True)
class LocalFiles:
    root: Path
    """Stands for the sandbox's root."""
    mounts: Sequence[Mount]
    mounted: bool
    """Whether commands see the mounts, or this machine's own paths."""
    owner: tuple[int, int] = (0, 0)

    def locate(self, path: str) -> tuple[Mount, str]:
        """The folder that a path lies in, and the path within it with links followed."""
        for mount in sorted(self.mounts, key=lambda mount: -len(mount.target)):
            if f"{path}/".startswith(f"{mount.target}/") and mount.target != SHARED_MEMORY:
                real = inside(mount.source, posixpath.relpath(path, mount.target))
                return mount, real.relative_to(mount.source).as_posix()
        raise PermissionError(0, f"outside the work folder, {WORK_FOLDER}")

    def kind(self, path: str) -> PathKind | None:
        real = self._real(path)
        return "file" if real.is_file() else "folder" if real.is_dir() else "other" if real.exists() else None

    def read(self, path: str) -> bytes:
        if self.kind(path) == "other":
            raise OSError(0, "not a file")
        return self._real(path).read_bytes()

    def write(self, path: str, content: bytes) -> None:
        mount, relative = self.locate(path)
        if not mount.writable:
            raise PermissionError(0, f"{mount.target} is read-only")
        real = mount.source / relative
        executable = real.is_file() and bool(real.stat().st_mode & stat.S_IXUSR)
        place(mount.source, [File(relative, content, executable)])

    def listing(self, path: str) -> list[str]:
        entries = walk(self._real(path))
        return sorted(printable(name) + "/" * stat.S_ISDIR(status.st_mode) for name, status in entries)

    def measure(self) -> tuple[int, int]:
        return measure(*(self.root / folder[1:] for folder in _KEPT))

    def snapshot(self, max_bytes: int, max_depth: int) -> Snapshot:
        return sum((self._snapshot_of(folder[1:], max_bytes, max_depth) for folder in _KEPT), Snapshot())

    def apply(self, changes: Snapshot) -> None:
        for path in changes.deleted:
            with suppress(OSError):
                folder, relative = self._top_folder(path)
                real = inside(folder, posixpath.dirname(relative)) / posixpath.basename(relative)
                make_way(folder, relative) if real.is_dir() else real.unlink()
        for node, content in changes.entries():
            self._make(node, content)

    @contextmanager
    def linked(self, path: str, target: str) -> Iterator[bool]:
        work, made = self.root / WORK_FOLDER[1:], []
        with suppress(OSError):
            link = self._real(path)
            missing = [folder for folder in link.parents if not folder.exists()]
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target if self.mounted else self._real(target))
            made = [link, *missing]
        yield bool(made)
        for entry in made:
            with suppress(OSError):
                entry = inside(work, str(entry.parent)) / entry.name
                entry.unlink() if entry.is_symlink() else entry.rmdir()

    def _real(self, path: str) -> Path:
        mount, relative = self.locate(path)
        return mount.source / relative

    def _top_folder(self, path: str) -> tuple[Path, str]:
        top, _, relative = path.partition("/")
        if f"/{top}" not in _KEPT or ".." in relative.split("/") or not relative:
            raise PermissionError(0, f"/{path} is outside the work folder")
        return self.root / top, relative

    def _make(self, node: Node, content: bytes) -> None:
        folder, relative = self._top_folder(node.path)
        path = folder / relative
        if not (node.kind == "folder" and os.path.realpath(path) == str(path) and path.is_dir()):
            make_way(folder, relative).parent.mkdir(parents=True, exist_ok=True)
        if node.kind == "link":
            path.symlink_to(node.target)
        elif node.kind == "folder":
            path.mkdir(exist_ok=True)
            # Its owner must still be able to fill it.
            path.chmod(node.mode & 0o777 | stat.S_IRWXU)
        else:
            path.write_bytes(content)
            path.chmod(node.mode & 0o777)
            os.utime(path, (node.modified, node.modified))

    def _snapshot_of(self, top: str, max_bytes: int, max_depth: int) -> Snapshot:
        nodes, sizes = {}, {}
        for relative, status in walk(self.root / top):
            path, mode = f"{top}/{relative}", stat.S_IMODE(status.st_mode)
            if relative.count("/") > max_depth:
                continue
            if stat.S_ISDIR(status.st_mode):
                nodes[path] = Node(printable(path), "folder", mode)
            elif stat.S_ISLNK(status.st_mode):
                nodes[path] = Node(printable(path), "link", mode, 0, printable(os.readlink(self.root / path)))
            elif stat.S_ISREG(status.st_mode):
                nodes[path] = Node(printable(path), "file", mode, int(status.st_mtime))
                sizes[path] = status.st_size
        files = [
            File(nodes[path].path, (self.root / path).read_bytes(), bool(nodes[path].mode & stat.S_IXUSR))
            for path in smallest(sizes, max_bytes)
            if os.access(self.root / path, os.R_OK)
        ]
        return Snapshot.of(nodes.values(), files)
