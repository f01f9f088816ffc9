"""Child processes that cannot outlive their time, fill the memory or survive Ctrl-C."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from msgspec import Struct

from skilleval.scheduling.jobs import JobError

_POLL_SECONDS = 0.1
_READ_BYTES = 1 << 16


class CommandResult(Struct, frozen=True):
    exit_code: int
    output: str
    """Standard output and error together, with the middle cut out if too long."""
    timed_out: bool = False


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


_running: dict[subprocess.Popen[bytes], Launch] = {}
_interrupted: set[subprocess.Popen[bytes]] = set()


def run_process(
    launch: Launch,
    seconds: float,
    max_output: int,
    stdin: str = "",
    should_stop: Callable[[str], bool] = lambda output: False,
    errors: IO[bytes] | None = None,
) -> CommandResult:
    """Run to the end, the time limit or `should_stop`. With `errors`, standard error goes there."""
    with tempfile.TemporaryFile() as source:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        child = subprocess.Popen(
            launch.argv,
            env=launch.variables,
            cwd=launch.folder,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=errors or subprocess.STDOUT,
            start_new_session=True,
        )
    _running[child] = launch
    capture = _Capture(max_output)
    with child:
        try:
            timed_out = _follow(child, capture, time.monotonic() + seconds, should_stop)
        finally:
            _kill(child, _running.pop(child))
    if child in _interrupted:
        _interrupted.discard(child)
        raise JobError("interrupted", "the build was stopped")
    return CommandResult(child.returncode, capture.text(), timed_out)


def stop_all() -> None:
    """Kill every child at once. Their runs end as interrupted, so that none is stored half done."""
    children = _running.copy()
    _interrupted.update(children)
    for child, launch in children.items():
        _kill(child, launch)


def _follow(
    child: subprocess.Popen[bytes], capture: _Capture, deadline: float, should_stop: Callable[[str], bool]
) -> bool:
    """Read the child's output until it ends, and say whether the time ran out first."""
    assert child.stdout
    next_look = time.monotonic() + _POLL_SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        while (now := time.monotonic()) < deadline:
            if now >= next_look:
                if should_stop(capture.text()):
                    return False
                next_look = time.monotonic() + _POLL_SECONDS
            ended = child.poll() is not None
            ready = selector.select(0 if ended else _POLL_SECONDS)
            if ready and (chunk := os.read(child.stdout.fileno(), _READ_BYTES)):
                capture.add(chunk)
            elif ended:
                return False
            elif ready:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
    return True


def _kill(child: subprocess.Popen[bytes], launch: Launch) -> None:
    unfinished = child.poll() is None
    # macOS answers with a permission error for a group that has only ended members.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    if unfinished and launch.abort:
        subprocess.run(launch.abort, env=launch.variables, capture_output=True, check=False)
