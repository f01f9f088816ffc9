"""Child processes that cannot outlive their time, fill the memory or survive Ctrl-C."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from msgspec import Struct

from skilleval.scheduling.jobs import JobError

_POLL_SECONDS = 0.1
_READ_BYTES = 1 << 16
_MAX_ERROR_BYTES = 100_000

Child = subprocess.Popen[bytes]
Channel = int | IO[bytes]


class CommandResult(Struct, frozen=True):
    exit_code: int
    output: str
    """Standard output and error together, with the middle cut out if too long."""
    timed_out: bool = False
    errors: str = ""
    """Standard error, where it was asked for apart from the output."""
    failed_to_connect: bool | None = None
    """Whether the kernel turned down a connection meanwhile. None where that cannot be seen."""


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    variables: Mapping[str, str]
    """The child's whole environment."""
    folder: Path | None = None
    abort: Sequence[str] = ()
    """A command that ends what killing the child would leave running, such as a container."""


@dataclass
class _Capture:
    """The start and the end of a stream of any length."""

    limit: int
    kept: bytearray = field(default_factory=bytearray)
    dropped: int = 0

    def add(self, chunk: bytes) -> None:
        self.kept += chunk
        if (excess := len(self.kept) - self.limit) > 0:
            del self.kept[self.limit // 2 : self.limit // 2 + excess]
            self.dropped += excess

    def text(self) -> str:
        mark = f"\n[{self.dropped} bytes cut]\n".encode() if self.dropped else b""
        half = self.limit // 2
        return (self.kept[:half] + mark + self.kept[half:]).decode(errors="replace")


_running: dict[Child, Launch] = {}
_interrupted: set[Child] = set()


@contextmanager
def started(launch: Launch, stdin: Channel, errors: Channel) -> Iterator[Child]:
    """A child whose output is a pipe. It is killed at the end of the block, or by `stop_all`."""
    child = subprocess.Popen(
        launch.argv,
        env=launch.variables,
        cwd=launch.folder,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=errors,
        start_new_session=True,
    )
    _running[child] = launch
    try:
        with child:
            try:
                yield child
            finally:
                _kill(child, _running.pop(child))
                # What a dead child never read cannot be flushed.
                with suppress(BrokenPipeError):
                    if child.stdin:
                        child.stdin.close()
    finally:
        if child in _interrupted:
            _interrupted.discard(child)
            raise JobError("interrupted", "the build was stopped")


def run_process(
    launch: Launch,
    seconds: float,
    max_output: int,
    stdin: str = "",
    should_stop: Callable[[Child, str], bool] = lambda child, output: False,
    errors_apart: bool = False,
) -> CommandResult:
    """Run to the end, the time limit or `should_stop`."""
    output, errors = _Capture(max_output), _Capture(min(max_output, _MAX_ERROR_BYTES))
    with tempfile.TemporaryFile() as source:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        with started(launch, source, subprocess.PIPE if errors_apart else subprocess.STDOUT) as child:
            timed_out = _follow(child, output, errors, seconds, lambda: should_stop(child, output.text()))
    return CommandResult(child.returncode, output.text(), timed_out, errors.text())


def stop_all() -> None:
    """Kill every child at once. Their runs end as interrupted, so that none is stored half done."""
    children = _running.copy()
    _interrupted.update(children)
    for child, launch in children.items():
        _kill(child, launch)


def _follow(
    child: Child, output: _Capture, errors: _Capture, seconds: float, should_stop: Callable[[], bool]
) -> bool:
    """Read the child's output until it ends, and say whether the time ran out first."""
    start = time.monotonic()
    next_look = start + _POLL_SECONDS
    with selectors.DefaultSelector() as selector:
        for pipe, capture in ((child.stdout, output), (child.stderr, errors)):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, capture)
        while (now := time.monotonic()) < start + seconds:
            if now >= next_look:
                if should_stop():
                    return False
                # Looking takes a tenth of the time at most, however many files and processes there are.
                next_look = now + max(_POLL_SECONDS, 10 * (time.monotonic() - now))
            ended = child.poll() is not None
            if not _read(selector, 0 if ended else _POLL_SECONDS) and ended:
                return False
            if not selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
    return True


def _read(selector: selectors.BaseSelector, seconds: float) -> bool:
    ready = selector.select(seconds) if selector.get_map() else []
    for pipe, _ in ready:
        if chunk := os.read(pipe.fd, _READ_BYTES):
            pipe.data.add(chunk)
        else:
            selector.unregister(pipe.fileobj)
    return bool(ready)


def _kill(child: Child, launch: Launch) -> None:
    unfinished = child.poll() is None
    # macOS answers with a permission error for a group that has only ended members.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    if unfinished and launch.abort:
        subprocess.run(launch.abort, env=launch.variables, capture_output=True, check=False)
