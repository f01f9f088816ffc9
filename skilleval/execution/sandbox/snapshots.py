"""The state of a run's files as a value, which the store can keep and another sandbox can take on."""

import io
import tarfile
from collections.abc import Iterable
from typing import IO, Literal

from msgspec import Struct

from skilleval.project.files import File, digest_value

_TAR_TYPES = {"file": tarfile.REGTYPE, "folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}


class Node(Struct, frozen=True, omit_defaults=True):
    """A file, folder or link, apart from a file's content."""

    path: str
    """From the sandbox's root, with no leading slash."""
    kind: Literal["file", "folder", "link"]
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
    deleted: tuple[str, ...] = ()
    image_skills: tuple[File, ...] = ()
    """The arm's skills, where a Dockerfile copies them into the image."""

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


def read_archive(stream: IO[bytes]) -> tuple[list[Node], list[File]]:
    """Pipes, sockets and devices are left out, and a hard link becomes a copy."""
    nodes, contents = [], {}
    with tarfile.open(fileobj=stream, mode="r:", errors="replace") as archive:
        for member in archive:
            path, owner = member.name, (member.uid, member.gid)
            if member.isdir():
                nodes.append(Node(path, "folder", member.mode, owner=owner))
            elif member.issym():
                nodes.append(Node(path, "link", member.mode, target=member.linkname, owner=owner))
            elif content := archive.extractfile(member):
                nodes.append(Node(path, "file", member.mode, int(member.mtime), owner=owner))
                contents[path] = File(path, content.read(), bool(member.mode & 0o100))
    return nodes, list(contents.values())


def as_archive(snapshot: Snapshot) -> bytes:
    contents, buffer = {file.path: file.content for file in snapshot.files}, io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for node in snapshot.nodes:
            member, content = tarfile.TarInfo(node.path), contents.get(node.path, b"")
            member.type, member.mode, member.mtime = _TAR_TYPES[node.kind], node.mode, node.modified
            member.linkname, member.size, (member.uid, member.gid) = node.target, len(content), node.owner
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
