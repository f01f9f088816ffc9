"""A sandbox with one run's files in it, which knows what the run changed and what it lacked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from posixpath import basename, join

from msgspec.structs import replace

from skilleval.execution.obstacles import SETUP_FAILED
from skilleval.execution.records import Environment, Obstacle, RunRecord
from skilleval.execution.sandbox.backend_choice import PLAIN_WORLD
from skilleval.execution.sandbox.folders import disk_faults
from skilleval.execution.sandbox.healing import missing_among
from skilleval.execution.sandbox.local_files import PathKind, RunFiles
from skilleval.execution.sandbox.machine_state import granted_digest
from skilleval.execution.sandbox.outputs import changes_in, with_outputs
from skilleval.execution.sandbox.processes import CommandResult
from skilleval.execution.sandbox.run_sandbox import RunSandbox
from skilleval.execution.sandbox.shortfalls import Circumstances, find_obstacles
from skilleval.execution.sandbox.snapshots import Snapshot, laid_out
from skilleval.execution.staging import (
    SKILL_FOLDER,
    borrowed_by,
    locate_skill,
    opened_by,
    own_relative_paths,
    with_bare_names,
)
from skilleval.project.files import File
from skilleval.project.paths import safe_name
from skilleval.scheduling.jobs import JobError
from skilleval.skills.skill import Skill
from skilleval.suites.world import World


class Workbench(RunSandbox):
    """Paths are as the run sees them. Its mistakes raise OSError, and this machine's faults JobError."""

    def __init__(
        self,
        inputs: Sequence[File],
        skill_files: Sequence[File],
        environment: Environment,
        world: World = PLAIN_WORLD,
        folders: Mapping[str, Sequence[File]] = {},
        variables: Mapping[str, str] = {},
        skill: Skill | Sequence[File] | None = None,
    ) -> None:
        """`skill` is the arm's, for the case's `skill_paths`, or the files that a snapshot holds of it."""
        self.inputs, self.skill_files = inputs, skill_files
        self._skills = _by_name(skill) if world.environment.skill_paths else ()
        folders = {
            SKILL_FOLDER: skill_files,
            **folders,
            **_in_each(world.environment.skill_paths, self._skills),
        }
        own = {"CLAUDE_SKILL_DIR": SKILL_FOLDER} if skill_files else {}
        super().__init__(environment, world, folders, {**own, **variables})
        self._given: Snapshot | None = None
        self._start = Snapshot()
        self.lent = [file for files in folders.values() for file in files]
        self.typed: list[str] = []
        """The run's commands and what it wrote, in which an error message shows nothing to be lacking."""

    @cached_property
    def files(self) -> RunFiles:
        files = self._open_files()
        inputs = [*with_bare_names(self.inputs), *self.world.workspace]
        given = laid_out(self.work_folder, inputs, files.owner)
        self._given = self._start = given + laid_out("/", self.world.environment.root_files, files.owner)
        with _laying_out():
            files.apply(self._given)
        self.watch.size_given = self._given.size
        return files

    def kind(self, path: str) -> PathKind | None:
        return self.files.kind(self.absolute(path))

    def read(self, path: str) -> bytes:
        return self.files.read(self.absolute(path))

    def listing(self, path: str) -> list[str]:
        return self.files.listing(self.absolute(path))

    def write(self, path: str, content: bytes) -> None:
        self.typed.append(content.decode(errors="replace"))
        with disk_faults():
            self.files.write(self.absolute(path), content)

    def put(self, folder: str, files: Sequence[File]) -> None:
        """Write files of ours below a folder, over whatever has their names. They count as given."""
        added = laid_out(self.absolute(folder), files, self.files.owner)
        with _laying_out():
            self.files.apply(added)
        self.watch.size_given += added.size

    def shell_near_skill(self, command: str, seconds: float) -> tuple[CommandResult, list[str]]:
        """Run a command in which the skill's placeholders and relative paths work, and list what it named."""
        command, paths = locate_skill(command), [file.path for file in self.skill_files]
        with ExitStack() as links:
            linked = [
                path
                for path in borrowed_by(command, own_relative_paths(self.skill_files))
                if links.enter_context(self.files.linked(self.absolute(path), join(SKILL_FOLDER, path)))
            ]
            return self.shell(command, seconds), [*linked, *opened_by(command, paths)]

    def obstacles_in(
        self, command: str, result: CommandResult, ran_in: Environment | None = None
    ) -> list[Obstacle]:
        self.typed.append(command)
        known = Circumstances(
            [*self.inputs, *self.world.workspace, *self.lent],
            "\n".join(self.typed),
            self.environment.grants.network,
            lambda: self.kind(".git") is not None,
            partial(missing_among, world=self.world, environment=ran_in or self.environment),
        )
        return find_obstacles(command, result, known)

    def set_up(self, command: str) -> list[Obstacle]:
        """Run a case's setup, and say what kept it from finishing. A fault of its own is an error."""
        result = self.shell(command, self.environment.limits.max_seconds)
        obstacles = self.obstacles_in(command, result)
        if (limit := self.limit_reached()) and (result.exit_code or limit != "max_bytes"):
            raise JobError(
                "rejected", f'the case\'s setup passed a limit ({limit}); see "limits" in evals/models.json'
            )
        self.mark_start()
        if result.exit_code and not obstacles:
            fault = "ran out of time" if result.timed_out else f"exited with {result.exit_code}"
            raise JobError("rejected", f"the case's setup {fault}: {' '.join(result.output.split())[-300:]}")
        return [replace(found, detail=f"{SETUP_FAILED}: {found.detail}") for found in obstacles]

    def mark_start(self) -> None:
        """Count what is in the folders now as given, not as the run's work."""
        self.count_as_given()
        self._start = self._snapshot()

    def count_as_given(self) -> None:
        """Start the count of bytes written anew."""
        self.watch.size_given, self.watch.reached = self.files.measure()[0], None

    def save(self) -> Snapshot:
        """All that has changed since the run's inputs were laid out, by its setup too."""
        return Snapshot() if self._given is None else self._snapshot().since(self._given)

    def restore(self, saved: Snapshot) -> None:
        """Take on the state that another bench of the same run saved."""
        self.lay_out()
        assert self._given is not None
        wanted = self._given.where(lambda path: path not in saved.deleted) + saved
        present = self._snapshot()
        # In a container, a folder may be listed only for holding something that changed.
        folders = {node.path for node in present.nodes if node.kind == "folder" and self.is_container} - set(
            saved.deleted
        )
        changes = wanted.since(present)
        with _laying_out():
            self.files.apply(replace(changes, deleted=tuple(p for p in changes.deleted if p not in folders)))

    def restore_outputs(self, record: RunRecord) -> None:
        """Make the work folder, as its setup left it, what it was when the run ended."""
        with _laying_out():
            self.files.apply(changes_in(record, self._start, self.work_folder))

    def with_changes(self, record: RunRecord, leaving_out: tuple[str, ...] = ()) -> RunRecord:
        """The record with what the run made, changed and deleted, but for paths that start so."""
        record = replace(record, granted_digest=granted_digest(self.environment.grants.paths))
        if self.is_container:
            self.runner.end_processes()
        elif self._given is None:
            return record
        now = self._snapshot()
        assert self._given is not None
        record = with_outputs(record, self._start, now, self.work_folder, leaving_out)
        state = replace(now.since(self._given), skills=self._skills) if self.is_container else None
        return replace(record, container=state)

    def _snapshot(self) -> Snapshot:
        """Without the read-only folders, nor the empty ones that were made to hold them."""
        cell = self.cell.joined_by(self.guest)
        mounted = [mount.target for mount in cell.mounts if self.is_container or not mount.writable]
        lent = [f"{path}/"[1:] for path in (*mounted, *(cell.paths if self.is_container else ()))]

        def is_the_runs(path: str) -> bool:
            return not any(f"{path}/".startswith(each) or each.startswith(f"{path}/") for each in lent)

        limits = self.environment.limits
        return self.files.snapshot(self.watch.max_bytes, limits.max_folder_depth).where(is_the_runs)


@contextmanager
def _laying_out() -> Iterator[None]:
    try:
        with disk_faults():
            yield
    except OSError as error:
        raise JobError("rejected", f"the run's files cannot be laid out: {error.strerror}") from error


def _by_name(skill: Skill | Sequence[File] | None) -> tuple[File, ...]:
    if not isinstance(skill, Skill):
        return tuple(skill or ())
    # An image's PYTHONPATH may lead into a skill, by the folder that its suite keeps it in.
    folders = {basename(member.folder): member.skill for member in skill.members} or {"": skill}
    return tuple(
        replace(file, path=f"{safe_name(each.name) if folder in ('', '.') else folder}/{file.path}")
        for folder, each in folders.items()
        for file in each.tree
    )


def _in_each(places: Sequence[str], skills: Sequence[File]) -> dict[str, list[File]]:
    folders: dict[str, list[File]] = {}
    for place in places:
        for file in skills:
            name, _, path = file.path.partition("/")
            folders.setdefault(join(place, name), []).append(replace(file, path=path))
    return folders
