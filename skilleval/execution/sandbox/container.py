"""The Docker and Podman back end: one container that lasts for a whole run."""

import os
import resource
import select
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from shlex import quote
from typing import IO

from skilleval.execution.sandbox.command_setting import Cell, Mount
from skilleval.execution.sandbox.folders import temporary_folder
from skilleval.execution.sandbox.processes import Launch, started
from skilleval.execution.sandbox.resources import Load, failed_connections
from skilleval.project.sandbox_settings import Limits
from skilleval.scheduling.jobs import JobError

_ISOLATION = (
    "--rm",
    "--pull=never",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--log-driver=none",
)
# What a package manager or a server needs of root.
_ROOTS_RIGHTS = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID")
# The engine's client reads these for itself, so the container gets them by value. The rest go by name,
# which keeps a granted key out of the process list.
_CLIENT_VARIABLES = ("HOME", "TMPDIR", "PATH")
_ANSWER_SECONDS = 300
_END_OF_ANSWER = b"\n--answered--\n"
# The kernel's limits lie a little beyond ours, so that passing one of ours can be seen.
_SPARE_BYTES = 1 << 20
_SPARE_THREADS = 4096
_ENOUGH = 32768
# With the shell's own commands alone, which work even when no process can be started.
_READ = 'while read -r line; do echo "$line"; done 2>/dev/null'
_LOAD = f"""set -- /proc/[0-9]*; echo processes $#
for file in memory.events memory.stat memory/memory.oom_control memory/memory.stat; do
    [ -r /sys/fs/cgroup/$file ] && {_READ} </sys/fs/cgroup/$file
done"""


@dataclass(frozen=True)
class ContainerImage:
    engine: str
    name: str
    user: str = ""
    work_folder: str = ""
    variables: tuple[str, ...] = ()
    """The names of those that it sets."""


class Container(ExitStack):
    """Its first process is a shell that reads from us, so it ends with us however we end."""

    def __init__(
        self, image: ContainerImage, cell: Cell, limits: Limits, writable: bool, host_network: bool = False
    ) -> None:
        super().__init__()
        self.image, self.cell, self.limits, self.writable = image, cell, limits, writable
        self.name, self._host_network = f"skilleval-{uuid.uuid4().hex}", host_network
        self._asking, self._failed_connections = threading.Lock(), 0

    def __enter__(self) -> "Container":
        engine = self.image.engine
        remove = [engine, "rm", "--force", "--volumes", *["--time=0"] * (engine == "podman"), self.name]
        argv = [engine, "run", "--interactive", *self._options(), "--entrypoint=/bin/sh", self.image.name]
        with ExitStack() as opened:
            self._errors = opened.enter_context(tempfile.TemporaryFile())
            # Podman leaves a file named `oom` in its current folder when memory runs out.
            self._folder = opened.enter_context(temporary_folder())
            launch = Launch(argv, os.environ, self._folder, abort=remove)
            self._shell = opened.enter_context(started(launch, subprocess.PIPE, self._errors))
            self._require_mounts()
            self.push(opened.pop_all())
        return self

    def launch(self, argv: Sequence[str], secrets: Mapping[str, str], as_root: bool = False) -> Launch:
        own = {name: value for name, value in self.cell.variables.items() if name not in self.image.variables}
        variables = {**own, **secrets}
        by_name = {name: value for name, value in variables.items() if name not in _CLIENT_VARIABLES}
        options = [
            f"--env={name}" if name in by_name else f"--env={name}={variables[name]}" for name in variables
        ]
        if self.writable and self.image.user and not as_root:
            options.append(f"--user={self.image.user}")
        command = [self.image.engine, "exec", "--interactive", *options, self.name, *argv]
        return Launch(command, {**os.environ, **by_name}, self._folder)

    def load(self, children: Sequence[int]) -> Load:
        rows = (line.split() for line in self.ask(_LOAD).splitlines())
        counts = {row[0]: int(row[1]) for row in rows if len(row) == 2 and row[1].isdecimal()}
        memory = self.limits.max_memory_bytes + 1 if counts.get("oom_kill") else 0
        return Load(memory, counts.get("processes", 0), counts.get("shmem", 0))

    def end_processes(self) -> None:
        self.ask("kill -9 -1")

    def failed_to_connect(self) -> bool | None:
        if self.cell.network or not (counters := self.ask(f"{_READ} </proc/net/snmp")):
            return None
        before, self._failed_connections = self._failed_connections, failed_connections(counters)
        return self._failed_connections > before

    def ask(self, script: str) -> str:
        """What the first process prints for a script. It answers in a millisecond, where `exec` takes 200."""
        assert self._shell.stdin
        assert self._shell.stdout
        request = f"{{ {script}\n}} </dev/null 2>/dev/null; printf %s '{_END_OF_ANSWER.decode()}'\n"
        with self._asking:
            with suppress(BrokenPipeError):
                self._shell.stdin.write(request.encode(errors="replace"))
                self._shell.stdin.flush()
            answer = b""
            while not answer.endswith(_END_OF_ANSWER):
                ready, _, _ = select.select([self._shell.stdout], [], [], _ANSWER_SECONDS)
                if not (chunk := ready and os.read(self._shell.stdout.fileno(), 1 << 16)):
                    raise self._fault()
                answer += chunk
        return answer.removesuffix(_END_OF_ANSWER).decode(errors="replace")

    def call(
        self, launch: Launch, stdin: bytes = b"", output: IO[bytes] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """A short command of our own, whose output is bytes."""
        try:
            return subprocess.run(
                launch.argv,
                env=launch.variables,
                cwd=launch.folder,
                input=stdin,
                stdout=output or subprocess.PIPE,
                stderr=subprocess.PIPE,
                timeout=_ANSWER_SECONDS,
                start_new_session=True,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise JobError("rejected", f"{self.image.engine} does not answer") from error

    def inspect(self, *words: str) -> str:
        """What the engine says of this container."""
        finished = self.call(Launch([self.image.engine, *words, self.name], os.environ))
        if finished.returncode:
            raise self._fault(finished.stderr)
        return finished.stdout.decode(errors="replace")

    def _options(self) -> list[str]:
        limits, memory = self.limits, self.limits.max_memory_bytes
        options = [*_ISOLATION, *engine_options(self.image.engine), f"--name={self.name}"]
        options += [f"--memory={memory}", f"--memory-swap={memory}"]
        options += [f"--pids-limit={limits.max_processes + _SPARE_THREADS}"]
        options += [f"--shm-size={limits.max_shared_memory_bytes + _SPARE_BYTES}"]
        if self.writable:
            options += ["--user=0", *(f"--cap-add={right}" for right in _ROOTS_RIGHTS)]
        else:
            # Rootless Podman maps its root to the user. Under Docker, root would own what a command writes.
            user = f"{os.getuid()}:{os.getgid()}" if self.image.engine == "docker" else "0"
            options += ["--read-only", f"--user={user}"]
        if self.image.engine == "podman":
            # What is written to a volume would be missing from the container's changes.
            options += ["--http-proxy=false", "--image-volume=ignore"]
        options += ["--network=host"] if self._host_network else ["--hostname=sandbox"]
        options += [] if self.cell.network else ["--network=none"]
        mounts = (*self.cell.mounts, *(Mount(path, str(path)) for path in self.cell.paths))
        return options + [f"--volume={m.source}:{m.target}:{'rw' if m.writable else 'ro'}" for m in mounts]

    def _require_mounts(self) -> None:
        """An engine in a virtual machine, such as Colima, mounts a folder that it cannot see as empty."""
        for mount in self.cell.mounts:
            if (entry := next(mount.source.glob("*"), None)) and not self.exists(
                f"{mount.target}/{entry.name}"
            ):
                raise JobError(
                    "rejected",
                    f"{self.image.engine} does not share this machine's temporary or cache folder with its "
                    "containers; set TMPDIR and XDG_CACHE_HOME to folders that it shares, in your home",
                )
        self.ask(":")

    @cached_property
    def home(self) -> str:
        return self.call(self.launch(["/bin/sh", "-c", 'printf %s "$HOME"'], {})).stdout.decode(
            errors="replace"
        )

    def exists(self, path: str) -> bool:
        return bool(self.ask(f"{{ [ -e {quote(path)} ] || [ -L {quote(path)} ]; }} && echo yes"))

    def _fault(self, said: bytes = b"") -> JobError:
        self._errors.seek(0)
        text = " ".join((said or self._errors.read()).decode(errors="replace").split())[-300:]
        return JobError("rejected", f"the container of {self.image.name} does not run: {text or 'no answer'}")


def engine_options(engine: str) -> list[str]:
    """As root, Podman asks for more open files and processes than some hosts allow, and fails."""
    if engine != "podman":
        return []
    options = []
    for name, kind in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
        allowed = resource.getrlimit(kind)[1]
        most = _ENOUGH if allowed == resource.RLIM_INFINITY else min(allowed, _ENOUGH)
        options.append(f"--ulimit={name}={most}:{most}")
    return options
