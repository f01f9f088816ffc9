"""One run's sandbox on any back end: its folders, commands and limits. Nothing starts until needed."""

import posixpath
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from skilleval.execution.obstacles import Blocked
from skilleval.execution.records import Environment, StopReason
from skilleval.execution.sandbox.backend_choice import ENGINES, PLAIN_WORLD, runner_in, sandbox_name
from skilleval.execution.sandbox.command_setting import (
    BASE_VARIABLES,
    HOME_VARIABLES,
    OFFLINE_VARIABLES,
    SHARED_MEMORY,
    Cell,
    Mount,
    granted_variables,
)
from skilleval.execution.sandbox.container import Container, ContainerImage
from skilleval.execution.sandbox.container_files import ContainerFiles
from skilleval.execution.sandbox.folders import disk_faults, place, require_space, temporary_folder
from skilleval.execution.sandbox.host_folders import granted_paths
from skilleval.execution.sandbox.installs import (
    image_for,
    lacking_for,
    packages_for,
    pending_installs,
    perform,
)
from skilleval.execution.sandbox.limit_watch import LimitWatch
from skilleval.execution.sandbox.local_files import LocalFiles, RunFiles
from skilleval.execution.sandbox.processes import Channel, Child, CommandResult, Launch, run_process, started
from skilleval.execution.sandbox.runner import Runner
from skilleval.execution.sandbox.unconfined import as_mounted
from skilleval.execution.staging import TEMPORARY_FOLDER, WORK_ALIASES, WORK_FOLDER
from skilleval.project.files import File
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import World

_COMMANDS = "/opt/skilleval/commands"
# A case's variables are set here, inside, since one such as LD_PRELOAD would act on the back end itself.
# The folders' size is only looked at now and then, so the kernel holds each file to it meanwhile.
_PROLOGUE = """cd "$1" || exit; unset OLDPWD; first=$2; ulimit -c 0; ulimit -f "$3"; shift 3
while [ "$1" != -- ]; do export "$1"; shift; done; shift
PATH=$first$PATH; exec "$@"
"""
_BASH_OR_SH = 'command -v bash >/dev/null && exec bash -c "$1"; exec /bin/sh -c "$1"'


class RunSandbox(ExitStack):
    """Entering it installs what its world names, or raises JobError: Blocked where it cannot be tried."""

    def __init__(
        self,
        environment: Environment,
        world: World = PLAIN_WORLD,
        folders: Mapping[str, Sequence[File]] = {},
        variables: Mapping[str, str] = {},
    ) -> None:
        """`folders` are read-only, by absolute path."""
        super().__init__()
        asked = min((world.environment.memory_mb or 0) << 20, environment.ceilings.max_memory_bytes)
        limits = replace(environment.limits, max_memory_bytes=max(environment.limits.max_memory_bytes, asked))
        self.environment, self.world = replace(environment, limits=limits), world
        self.guest = Cell([])
        """What an agent CLI adds to a container, before that starts."""
        self.folders = {target: files for target, files in folders.items() if files}
        self.variables = {**variables, **world.environment.variables}
        self.is_container = world.environment.needs_container
        self.watch = LimitWatch(limits, self.is_container)
        self._servers: list[Child] = []
        self._is_used = False

    def __enter__(self) -> Self:
        if obstacle := lacking_for(self.world, self.environment):
            raise Blocked(obstacle)
        for install in pending_installs(self.world, self.environment):
            perform(install)
        return self

    @cached_property
    def back_end(self) -> str | None:
        return self._image.engine if self._image else sandbox_name(self.environment)

    @cached_property
    def work_folder(self) -> str:
        if not self._image:
            return WORK_FOLDER
        own = self._image.work_folder.rstrip("/")
        return posixpath.normpath(self.world.environment.workdir or own or WORK_FOLDER)

    @property
    def has_network(self) -> bool:
        return self.environment.grants.network or self.back_end == "none"

    @cached_property
    def root(self) -> Path:
        """The folder of this machine that holds what is mounted, each at its path in the sandbox."""
        root = self.enter_context(temporary_folder())
        with disk_faults():
            for folder in (WORK_FOLDER, TEMPORARY_FOLDER, SHARED_MEMORY):
                (root / folder[1:]).mkdir(parents=True)
            for target, files in self._read_only.items():
                place(root, [replace(file, path=f"{target[1:]}/{file.path}") for file in files])
        return root

    @cached_property
    def cell(self) -> Cell:
        grants = self.environment.grants
        variables = (
            BASE_VARIABLES | ({} if grants.network else OFFLINE_VARIABLES) | granted_variables(grants.env)
        )
        if self.is_container:
            variables = {name: value for name, value in variables.items() if name not in HOME_VARIABLES}
        return Cell(self._mounts(), variables, grants.network, granted_paths(grants.paths))

    @cached_property
    def files(self) -> RunFiles:
        return self._open_files()

    def _open_files(self) -> RunFiles:
        self._is_used = True
        if isinstance(runner := self.is_container and self.runner, Container):
            files = ContainerFiles(runner)
            files.make_folder(self.work_folder)
            return files
        return LocalFiles(self.root, self.cell.mounts, mounted=self.back_end != "none")

    @cached_property
    def runner(self) -> Runner:
        limits, cell = self.environment.limits, self.cell
        if self._image:
            # An agent CLI's model may be served on this machine's loopback.
            container = Container(self._image, cell.joined_by(self.guest), limits, True, self.guest.network)
            return self.enter_context(container)
        if not self.back_end:
            raise JobError("rejected", "the run was planned with a sandbox, and this machine has none")
        return runner_in(self, self.back_end, self.environment.sandbox_image, cell, limits)

    def absolute(self, path: str) -> str:
        if re.match("~(/|$)", path):
            runner = self.is_container and self.runner
            path = (runner.home if isinstance(runner, Container) else TEMPORARY_FOLDER) + path[1:]
        return posixpath.normpath(posixpath.join(self.work_folder, path))

    @property
    def first_on_path(self) -> str:
        """The folders of the case's mocks and packages, each with a colon after it."""
        folders = [_COMMANDS] * bool(self.world.mocks.commands)
        folders += [each.program_folder for each in packages_for(self.world, self.environment)]
        folders += self.cell.program_folders if self.back_end in ENGINES else []
        return "".join(f"{folder}:" for folder in folders)

    @property
    def command_variables(self) -> dict[str, str]:
        packages = packages_for(self.world, self.environment)
        return {name: value for each in packages for name, value in each.variables.items()} | self.variables

    def prepared(
        self,
        argv: Sequence[str],
        variables: Mapping[str, str] = {},
        folder: str | None = None,
        of_case: bool = True,
    ) -> list[str]:
        """A command line that takes on the run's folder and limits, and the case's variables and PATH."""
        self.lay_out()
        settings = {**self.command_variables, **variables} if of_case else {}
        blocks = (max(self.watch.max_bytes, self.environment.limits.max_shared_memory_bytes) + 1024) // 512
        prologue = [folder or self.work_folder, self.first_on_path if of_case else "", str(blocks)]
        return ["/bin/sh", "-c", _PROLOGUE, "sh", *prologue, *map("=".join, settings.items()), "--", *argv]

    def lay_out(self) -> RunFiles:
        """For whoever reaches the run's files by another way than `files`."""
        return self.files

    def start(
        self,
        argv: Sequence[str],
        variables: Mapping[str, str] = {},
        folder: str | None = None,
        errors: Channel = subprocess.DEVNULL,
    ) -> Child:
        """A process on pipes, such as a server, which lasts until the sandbox is closed."""
        launch = self.runner.launch(self.prepared(argv, variables, folder), {})
        self._servers.append(self.enter_context(started(launch, subprocess.PIPE, errors)))
        return self._servers[-1]

    def shell(
        self,
        command: str,
        seconds: float,
        stdin: str = "",
        variables: Mapping[str, str] = {},
        errors_apart: bool = False,
        max_output: int | None = None,
    ) -> CommandResult:
        launch = self.runner.launch(
            self.prepared(["/bin/sh", "-c", _BASH_OR_SH, "sh", command], variables), {}
        )
        max_output = max_output or self.environment.limits.max_tool_output_chars
        result = self.run(self.runner, launch, seconds, max_output, stdin, errors_apart)
        return replace(result, failed_to_connect=self.runner.failed_to_connect())

    def run(
        self,
        runner: Runner,
        launch: Launch,
        seconds: float,
        max_output: int,
        stdin: str = "",
        errors_apart: bool = False,
        should_stop: Callable[[str], bool] = lambda output: False,
    ) -> CommandResult:
        """Run to the end, `should_stop` or one of the limits. An agent program brings its own runner."""
        stopped = False

        def look(child: Child, output: str) -> bool:
            nonlocal stopped
            stopped = bool(self._look(runner, [child], in_passing=True)) or should_stop(output)
            return stopped

        self.watch.wait_before_looking()
        with disk_faults():
            result = run_process(launch, seconds, max_output, stdin, look, errors_apart)
        if not self._look(runner, []):
            require_space(self.root)
        if stopped or result.timed_out or not (self.is_container or self._servers):
            runner.end_processes()
        output, errors = as_mounted(result.output, self.cell), as_mounted(result.errors, self.cell)
        return replace(result, output=output, errors=errors)

    def limit_reached(self) -> StopReason | None:
        if not self._is_used:
            return None
        return self._look(self.runner if self.back_end else None, [], in_passing=True)

    def _look(
        self, runner: Runner | None, commands: Sequence[Child], in_passing: bool = False
    ) -> StopReason | None:
        if runner:
            self.watch.look_at_processes(runner, [*self._servers, *commands])
        self.watch.look_at_files(self.files, in_passing)
        return self.watch.reached

    @cached_property
    def _image(self) -> ContainerImage | None:
        install = image_for(self.world, self.environment)
        return install.image() if install else None

    @property
    def _read_only(self) -> dict[str, Sequence[File]]:
        commands = [replace(file, executable=True) for file in self.world.mocks.commands]
        return {**self.folders, _COMMANDS: commands} if commands else dict(self.folders)

    def _mounts(self) -> list[Mount]:
        root, mounts = self.root, []
        if not self.is_container:
            mounts += [Mount(root / WORK_FOLDER[1:], target, True) for target in (WORK_FOLDER, *WORK_ALIASES)]
            mounts.append(Mount(root / TEMPORARY_FOLDER[1:], TEMPORARY_FOLDER, True))
        if self.back_end == "bubblewrap":
            mounts.append(Mount(root / SHARED_MEMORY[1:], SHARED_MEMORY, True))
        mounts += [Mount(root / target[1:], target) for target in self._read_only]
        for packages in packages_for(self.world, self.environment):
            mounts.append(Mount(packages.folder, packages.target))
            # An ES module looks for packages only in the folders above its own.
            if packages.kind == "npm" and self.back_end == "none":
                (root / "node_modules").symlink_to(packages.folder / "node_modules")
            elif packages.kind == "npm":
                mounts.append(Mount(packages.folder / "node_modules", "/node_modules"))
        return mounts
