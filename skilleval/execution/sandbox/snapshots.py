"""The state of a run's files as a value, which the store can keep and another sandbox can take on."""

import io
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import PurePosixPath
from typing import IO, Literal

from msgspec import Struct
from msgspec.structs import replace

from skilleval.execution.sandbox.folders import charged_size
from skilleval.project.files import File, digest_value

_FOLDER_BYTES = 4096
NodeKind = Literal["file", "folder", "link"]
_KINDS: dict[bytes, NodeKind] = {
    tarfile.REGTYPE: "file",
    tarfile.LNKTYPE: "file",
    tarfile.DIRTYPE: "folder",
    tarfile.SYMTYPE: "link",
}


class Node(Struct, frozen=True, omit_defaults=True):
    """A file, folder or link, apart from a file's content."""

    path: str
    """From the sandbox's root, with no leading slash."""
    kind: NodeKind
    mode: int
    modified: int = 0
    target: str = ""
    """Of a link."""
    owner: tuple[int, int] = (0, 0)


class Snapshot(Struct, frozen=True):
    """What differs from a state that the sandbox can make again, such as a container's image."""

    nodes: tuple[Node, ...] = ()
    """Sorted, so that a folder comes before what it holds."""
    files: tuple[File, ...] = ()
    """Where a run wrote past its limit, the largest have a node and no content."""
    deleted: tuple[str, ...] = ()
    skills: tuple[File, ...] = ()
    """The arm's skills, each in a folder of its name, where the case has them mounted in its container."""

    @classmethod
    def of(cls, nodes: Iterable[Node], files: Iterable[File], deleted: Iterable[str] = ()) -> "Snapshot":
        return cls(
            tuple(sorted(nodes, key=lambda node: node.path)),
            tuple(sorted(files, key=lambda file: file.path)),
            tuple(sorted(deleted)),
        )

    @property
    def digest(self) -> str:
        """Equal for equal contents, whenever they were written."""
        nodes = [(node.path, node.kind, node.mode, node.target) for node in self.nodes]
        return digest_value([nodes, [file.digest for file in self.files], self.deleted])

    @property
    def size(self) -> int:
        """As a folder that holds it is measured, near enough."""
        folders = sum(node.kind != "file" for node in self.nodes)
        return sum(charged_size(len(file.content)) for file in self.files) + folders * _FOLDER_BYTES

    def entries(self) -> Iterator[tuple[Node, bytes]]:
        contents = {file.path: file.content for file in self.files}
        for node in self.nodes:
            if node.kind != "file" or node.path in contents:
                yield node, contents.get(node.path, b"")

    def where(self, keep: Callable[[str], bool]) -> "Snapshot":
        nodes = (node for node in self.nodes if keep(node.path))
        files = (file for file in self.files if keep(file.path))
        return Snapshot.of(nodes, files, filter(keep, self.deleted))

    def __add__(self, later: "Snapshot") -> "Snapshot":
        nodes = {node.path: node for node in (*self.nodes, *later.nodes)}
        files = {file.path: file for file in (*self.files, *later.files)}
        return Snapshot.of(nodes.values(), files.values(), {*self.deleted, *later.deleted})

    def since(self, earlier: "Snapshot") -> "Snapshot":
        """What turns an earlier state of the same sandbox into this one."""
        old_nodes, old_files = set(earlier.nodes), {file.path: file for file in earlier.files}
        changed = {node.path for node in self.nodes if node not in old_nodes}
        changed |= {file.path for file in self.files if old_files.get(file.path) != file}
        gone = {node.path for node in earlier.nodes} - {node.path for node in self.nodes}
        return Snapshot.of(
            (node for node in self.nodes if node.path in changed),
            (file for file in self.files if file.path in changed),
            gone | (set(self.deleted) - set(earlier.deleted)),
        )


def laid_out(folder: str, files: Sequence[File], owner: tuple[int, int] = (0, 0)) -> Snapshot:
    """Files as they are once written below a folder. Of two with one path, the later is kept."""
    prefix, now = PurePosixPath(folder.lstrip("/")), int(time.time())
    placed = {str(prefix / file.path): file for file in files}
    nodes = [
        Node(path, "file", 0o755 if file.executable else 0o644, now, owner=owner)
        for path, file in placed.items()
    ]
    # The root's folders are the system's, and keep their owners and modes.
    parents = {prefix / parent for file in files for parent in PurePosixPath(file.path).parents[:-1]}
    nodes += [Node(str(parent), "folder", 0o755, owner=owner) for parent in parents if prefix.parts]
    return Snapshot.of(nodes, (replace(file, path=path) for path, file in placed.items()))


def smallest(sizes: Mapping[str, int], max_bytes: int) -> list[str]:
    """The paths of as many files as fit in `max_bytes`."""
    paths = sorted(sizes, key=lambda path: (sizes[path], path))
    totals = accumulate(charged_size(sizes[path]) for path in paths)
    return [path for path, total in zip(paths, totals, strict=True) if total <= max_bytes]


def read_archive(stream: IO[bytes], max_bytes: int) -> Snapshot:
    """Pipes, sockets and devices are left out, and a hard link becomes a copy."""
    with tarfile.open(fileobj=stream, mode="r:", errors="replace") as archive:
        members = {member.name: member for member in archive if member.type in _KINDS}
        sizes = {
            path: members.get(member.linkname, member).size
            for path, member in members.items()
            if _KINDS[member.type] == "file"
        }
        files = [
            File(path, content.read(), bool(members[path].mode & 0o100))
            for path in smallest(sizes, max_bytes)
            if (content := archive.extractfile(members[path]))
        ]
    return Snapshot.of(map(_node_of, members.values()), files)


def as_archive(snapshot: Snapshot) -> bytes:
    buffer, types = io.BytesIO(), {kind: code for code, kind in reversed(_KINDS.items())}
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for node, content in snapshot.entries():
            member = tarfile.TarInfo(node.path)
            member.type, member.mode = types[node.kind], node.mode
            member.mtime = node.modified or int(time.time())
            member.linkname, member.size, (member.uid, member.gid) = node.target, len(content), node.owner
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def _node_of(member: tarfile.TarInfo) -> Node:
    kind = _KINDS[member.type]
    modified, target = int(member.mtime) if kind == "file" else 0, member.linkname if kind == "link" else ""
    return Node(member.name, kind, member.mode, modified, target, (member.uid, member.gid))
