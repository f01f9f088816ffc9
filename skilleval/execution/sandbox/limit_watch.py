"""Holding one run's sandbox to its limits on memory, processes and files."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from skilleval.execution.records import StopReason
from skilleval.execution.sandbox.local_files import RunFiles
from skilleval.execution.sandbox.processes import Child
from skilleval.execution.sandbox.runner import Runner
from skilleval.project.sandbox_settings import Limits

# Measuring a container's files takes a call of its engine.
_CONTAINER_LOOK_SECONDS = 5


@dataclass
class LimitWatch:
    limits: Limits
    is_container: bool
    size_given: int = 0
    reached: StopReason | None = None
    _next_look: float = 0.0

    @property
    def max_bytes(self) -> int:
        allowed = self.limits.max_container_bytes if self.is_container else self.limits.max_bytes_written
        return self.size_given + allowed

    def look_at_processes(self, runner: Runner, children: Sequence[Child]) -> None:
        if not self.reached:
            self.reached = runner.load([child.pid for child in children if child.poll() is None]).beyond(
                self.limits
            )

    def look_at_files(self, files: RunFiles, in_passing: bool = False) -> None:
        if self.reached or (in_passing and time.monotonic() < self._next_look):
            return
        size, depth = files.measure()
        self.wait_before_looking()
        if depth > self.limits.max_folder_depth:
            self.reached = "max_depth"
        elif size > self.max_bytes:
            self.reached = "max_bytes"

    def wait_before_looking(self) -> None:
        self._next_look = time.monotonic() + _CONTAINER_LOOK_SECONDS * self.is_container
