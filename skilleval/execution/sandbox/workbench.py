"""One run's folders: the work folder, a temporary one and the skill's. Nothing is on disk until needed."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from skilleval.execution.obstacles import SETUP_FAILED, find_obstacles
from skilleval.execution.records import Environment, Obstacle, RunRecord
from skilleval.execution.sandbox.backend_choice import launch_in, sandbox_name
from skilleval.execution.sandbox.cell import (
    BASE_VARIABLES,
    OFFLINE_VARIABLES,
    Cell,
    Mount,
    granted_paths,
    granted_variables,
)
from skilleval.execution.sandbox.folders import empty_folders, inside, make_way, place, read_files, size_of
from skilleval.execution.sandbox.processes import CommandResult, run_process
from skilleval.execution.sandbox.unconfined import as_mounted
from skilleval.execution.staging import (
    SKILL_FOLDER,
    TEMPORARY_FOLDER,
    WORK_ALIASES,
    WORK_FOLDER,
    borrowed_by,
    locate_skill,
    opened_by,
    own_relative_paths,
    with_bare_names,
)
from skilleval.project.files import File
from skilleval.scheduling.jobs import JobError

_INTERNAL_FOLDERS = frozenset({".git", "node_modules", ".venv", "__pycache__", ".pytest_cache"})


class Workbench(ExitStack):
    def __init__(self, inputs: Sequence[File], skill_files: Sequence[File], environment: Environment) -> None:
        super().__init__()
        self.inputs, self.skill_files, self.environment = inputs, skill_files, environment
        self._before: Mapping[str, File] = {}
        self._empty_before: set[str] = set()
        self._size_before: int | None = None

    @cached_property
    def root(self) -> Path:
        folder = TemporaryDirectory(prefix="skilleval-", ignore_cleanup_errors=True)
        root = Path(self.enter_context(folder)).resolve()
        for name in ("work", "tmp", "skill"):
            (root / name).mkdir()
        try:
            place(root / "work", with_bare_names(self.inputs))
            place(root / "skill", self.skill_files)
        except OSError as error:
            raise JobError("rejected", f"the run's files cannot be laid out: {error.strerror}") from error
        self._remember(root)
        return root

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def mounts(self) -> list[Mount]:
        own = [Mount(self.work, target, writable=True) for target in (WORK_FOLDER, *WORK_ALIASES)]
        own.append(Mount(self.root / "tmp", TEMPORARY_FOLDER, writable=True))
        return [*own, Mount(self.root / "skill", SKILL_FOLDER)] if self.skill_files else own

    @property
    def cell(self) -> Cell:
        grants = self.environment.grants
        variables = (
            BASE_VARIABLES | ({} if grants.network else OFFLINE_VARIABLES) | granted_variables(grants.env)
        )
        if self.skill_files:
            variables["CLAUDE_SKILL_DIR"] = SKILL_FOLDER
        return Cell(self.mounts, variables, grants.network, granted_paths(grants.paths))

    def locate(self, path: str) -> tuple[Mount, str]:
        """The folder that a model's path lies in, and the path within it with links followed."""
        full = posixpath.normpath(posixpath.join(WORK_FOLDER, re.sub("^~(?=/|$)", TEMPORARY_FOLDER, path)))
        for mount in self.mounts:
            if f"{full}/".startswith(f"{mount.target}/"):
                real = inside(mount.source, posixpath.relpath(full, mount.target))
                return mount, real.relative_to(mount.source).as_posix()
        raise PermissionError(0, f"outside the work folder, {WORK_FOLDER}")

    def shell(self, command: str, seconds: float) -> CommandResult:
        back_end, limits, cell = sandbox_name(self.environment), self.environment.limits, self.cell
        if back_end is None:
            raise JobError("rejected", "the run was planned with a sandbox, and this machine has none")
        # The folders' size is only looked at now and then, so the kernel holds each file to it meanwhile.
        blocks = (self._allowance + 1024) // 512
        argv = ["sh", "-c", f'ulimit -c 0; ulimit -f {blocks}; exec bash -c "$1"', "sh", command]
        launch = launch_in(back_end, self.environment.sandbox_image, argv, cell)
        result = run_process(
            launch, seconds, limits.max_tool_output_chars, should_stop=lambda _: self.is_overfull()
        )
        return replace(result, output=as_mounted(result.output, cell))

    def shell_near_skill(self, command: str, seconds: float) -> tuple[CommandResult, list[str]]:
        """Run a command in which the skill's placeholders and relative paths work, and list what it named."""
        command, paths = locate_skill(command), [file.path for file in self.skill_files]
        with self._linked(borrowed_by(command, own_relative_paths(self.skill_files))) as linked:
            return self.shell(command, seconds), [*linked, *opened_by(command, paths)]

    def obstacles_in(self, command: str, output: str, exit_code: int) -> list[Obstacle]:
        given = [*self.inputs, *self.skill_files]
        return find_obstacles(command, output, exit_code, self.environment.grants, given)

    def set_up(self, command: str) -> list[Obstacle]:
        """Run a case's setup, and say what kept it from finishing. A fault of its own is an error."""
        result = self.shell(command, self.environment.limits.max_seconds)
        self.mark_start()
        obstacles = self.obstacles_in(command, result.output, result.exit_code)
        if result.exit_code and not obstacles:
            fault = "ran out of time" if result.timed_out else f"exited with {result.exit_code}"
            raise JobError("rejected", f"the case's setup {fault}: {' '.join(result.output.split())[-300:]}")
        return [replace(found, detail=f"{SETUP_FAILED}: {found.detail}") for found in obstacles]

    @contextmanager
    def _linked(self, skill_paths: Sequence[str]) -> Iterator[list[str]]:
        """Let one command reach those of these skill files that the work folder lacks, and leave no trace."""
        made: list[Path] = []
        reached = []
        # An unconfined command has nothing mounted at the skill's folder.
        source = self.root / "skill" if sandbox_name(self.environment) == "none" else Path(SKILL_FOLDER)
        for path in skill_paths:
            with suppress(OSError):
                link = inside(self.work, path)
                missing = [folder for folder in link.parents if not folder.exists()]
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(source / path)
                made += [*reversed(missing), link]
                reached.append(path)
        yield reached
        for entry in reversed(made):
            with suppress(OSError):
                entry = inside(self.work, str(entry.parent)) / entry.name
                entry.unlink() if entry.is_symlink() else entry.rmdir()

    def mark_start(self) -> None:
        """Count what is in the folders now as given, not as the run's work."""
        self._remember(self.root)

    def is_overfull(self) -> bool:
        return self._size_before is not None and size_of(self.root) > self._allowance

    def with_changes(self, record: RunRecord, leaving_out: tuple[str, ...] = ()) -> RunRecord:
        """The record with what the run made, changed and deleted, but for paths that start so."""
        if self._size_before is None:
            return record
        now = sorted(read_files(self.work, self._allowance), key=lambda file: file.path)
        changed = [file for file in now if self._before.get(file.path) != file]
        changed = [file for file in changed if not file.path.startswith(leaving_out)]
        # A setup makes other commit hashes each time, so part of a repository would fit no other copy.
        touched = set(map(_internal_folder, changed)) - {None}
        made_empty = empty_folders(self.work) - self._empty_before
        return replace(
            record,
            files=tuple(file for file in changed if not _internal_folder(file)),
            internal_files=tuple(file for file in now if _internal_folder(file) in touched),
            deleted=tuple(sorted(path for path in self._before if not (self.work / path).exists())),
            empty_folders=tuple(
                sorted(path for path in made_empty if not f"{path}/".startswith(leaving_out))
            ),
        )

    def restore(self, record: RunRecord) -> None:
        """Make the work folder what it was when the run ended."""
        files = [*record.files, *record.internal_files]
        replaced = set(map(_internal_folder, record.internal_files))
        stale = [file.path for file in self._before.values() if _internal_folder(file) in replaced]
        for path in (*record.deleted, *stale):
            with suppress(OSError):
                inside(self.work, path).unlink()
        try:
            for path in record.empty_folders:
                make_way(self.work, path).mkdir(parents=True, exist_ok=True)
            for file in files:
                make_way(self.work, file.path)
            place(self.work, files)
        except OSError as error:
            raise JobError("rejected", f"the run's files cannot be laid out: {error.strerror}") from error
        self.mark_start()

    @property
    def _allowance(self) -> int:
        return (self._size_before or 0) + self.environment.limits.max_bytes_written

    def _remember(self, root: Path) -> None:
        self._size_before = size_of(root)
        self._before = {file.path: file for file in read_files(root / "work", self._allowance)}
        self._empty_before = empty_folders(root / "work")


def _internal_folder(file: File) -> str | None:
    parts = file.path.split("/")
    ends = (end for end, part in enumerate(parts, 1) if part.lower() in _INTERNAL_FOLDERS)
    return "/".join(parts[:end]) if (end := next(ends, 0)) else None
