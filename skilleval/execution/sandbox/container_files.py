"""A run's files where they lie in a case's own container, any part of which it may change."""

import errno
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from shlex import join, quote
from typing import IO, cast

from skilleval.execution.sandbox.container import Container
from skilleval.execution.sandbox.folders import charged_size
from skilleval.execution.sandbox.local_files import PathKind
from skilleval.execution.sandbox.snapshots import Snapshot, as_archive, read_archive
from skilleval.scheduling.jobs import JobError

_PATHS_AT_ONCE = 200


@dataclass
class ContainerFiles:
    container: Container

    @cached_property
    def owner(self) -> tuple[int, int]:
        user = self.container.image.user.partition(":")[0] or "0"
        found = user if user.isdecimal() else self.container.ask(f"id -u {quote(user)}").strip()
        return int(found or 0), 0

    def make_folder(self, path: str) -> None:
        self.container.ask(f"[ -d {quote(path)} ] || {{ {self._making(path)}; }}")

    def kind(self, path: str) -> PathKind | None:
        tests = {"f": "file", "d": "folder", "e": "other"}
        script = "\n".join(f"[ -{test} {quote(path)} ] && echo {kind}" for test, kind in tests.items())
        return cast(PathKind | None, next(iter(self.container.ask(script).split()), None))

    def read(self, path: str) -> bytes:
        if self.kind(path) == "other":
            raise OSError(0, "not a file")
        return self._run(f"head -c {self.container.limits.max_container_bytes} {quote(path)}")

    def write(self, path: str, content: bytes) -> None:
        if self.kind(path) == "other":
            raise OSError(0, "not a file")
        self._run(f"mkdir -p {quote(str(PurePosixPath(path).parent))} && cat >{quote(path)}", content)

    def listing(self, path: str) -> list[str]:
        script = f"cd {quote(path)} && {{ find . -xdev -type d; echo; find . -xdev ! -type d; true; }}"
        folders, _, files = self._run(script).decode(errors="replace").partition("\n\n")
        names = [f"{name}/" for name in folders.splitlines()[1:]] + files.splitlines()
        return sorted(name.removeprefix("./") for name in names)

    def measure(self) -> tuple[int, int]:
        """The engine's own figure would have it read the whole image."""
        paths = [f"/{path}" for change, path in self._changes() if change != "D"]
        commands = (
            join(["stat", "-c", "%s", *paths[start : start + _PATHS_AT_ONCE]])
            for start in range(0, len(paths), _PATHS_AT_ONCE)
        )
        sizes = self.container.ask("\n".join([*commands, ":"])).split()
        depth = max((path.count("/") - 1 for path in paths), default=0)
        return sum(charged_size(int(size)) for size in sizes if size.isdecimal()), depth

    def snapshot(self, max_bytes: int, max_depth: int) -> Snapshot:
        changes = [(change, path) for change, path in self._changes() if path.count("/") <= max_depth]
        deleted = Snapshot.of((), (), (path for change, path in changes if change == "D"))
        kept = [f"/{path}\n".replace("\\", "\\\\") for change, path in changes if change != "D"]
        if not kept:
            return deleted
        with tempfile.TemporaryFile() as archive:
            # tar also fails for a file that vanished meanwhile, so its archive decides, not its exit code.
            self._run(
                "tar -c -f - --no-recursion -T - || true", "".join(kept).encode(), archive, as_root=True
            )
            archive.seek(0)
            try:
                return read_archive(archive, max_bytes) + deleted
            except tarfile.TarError as error:
                raise JobError("rejected", "the container's files cannot be read: it needs `tar`") from error

    def apply(self, changes: Snapshot) -> None:
        # tar would not put a file in place of a folder that holds something.
        replaced = [node.path for node in changes.nodes if node.kind != "folder"]
        removals = [f"rm -rf {quote(f'/{path}')}" for path in changes.deleted]
        removals += [f"[ -d {quote(f'/{path}')} ] && rm -rf {quote(f'/{path}')}" for path in replaced]
        self.container.ask("\n".join([*removals, ":"]))
        if changes.nodes:
            self._run("tar -x -p -f - -C /", as_archive(changes), as_root=True)

    @contextmanager
    def linked(self, path: str, target: str) -> Iterator[bool]:
        if self.container.exists(path):
            yield False
            return
        missing = [
            str(folder) for folder in PurePosixPath(path).parents if not self.container.exists(str(folder))
        ]
        self.container.ask(
            "\n".join([*map(self._making, reversed(missing)), join(["ln", "-s", target, path])])
        )
        yield True
        self.container.ask(f"[ -L {quote(path)} ] && rm {quote(path)}; {join(['rmdir', *missing])}")

    def _making(self, folder: str) -> str:
        return f"mkdir -p {quote(folder)} && chown {self.owner[0]} {quote(folder)}"

    def _changes(self) -> Sequence[tuple[str, str]]:
        """A for added, C for changed or D for deleted, with a path from the root."""
        try:
            lines = self.container.inspect("diff").splitlines()
        except JobError:
            # An engine cannot list the longest paths. What is left of them is still past the limit.
            depth = self.container.limits.max_folder_depth + 3
            self.container.ask(f"find / -xdev -mindepth {depth} -maxdepth {depth} -exec rm -rf {{}} +")
            lines = self.container.inspect("diff").splitlines()
        return [(line[0], line[3:]) for line in lines if line[1:3] == " /"]

    def _run(
        self, script: str, stdin: bytes = b"", output: IO[bytes] | None = None, as_root: bool = False
    ) -> bytes:
        launch = self.container.launch(["/bin/sh", "-c", script], {}, as_root)
        finished = self.container.call(launch, stdin, output)
        if finished.returncode:
            # A container that has stopped is no mistake of the run's, and raises here.
            free_blocks = self.container.ask("stat -f -c %a /").strip()
            code = errno.ENOSPC if free_blocks == "0" else 0
            raise OSError(code, finished.stderr.decode(errors="replace").strip().rpartition(": ")[2])
        return finished.stdout or b""
