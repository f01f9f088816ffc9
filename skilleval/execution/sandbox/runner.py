"""What starts a run's commands, and the kind that starts each as a process of this machine."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

from skilleval.execution.sandbox import bubblewrap, unconfined
from skilleval.execution.sandbox.command_setting import NETWORK_COUNTERS, SHARED_MEMORY, Cell
from skilleval.execution.sandbox.folders import measure
from skilleval.execution.sandbox.processes import Launch
from skilleval.execution.sandbox.resources import Load, failed_connections, load_of
from skilleval.project.sandbox_settings import Limits

_MAX_COUNTER_BYTES = 1 << 14


class Runner(Protocol):
    def launch(self, argv: Sequence[str], secrets: Mapping[str, str]) -> Launch:
        """`secrets` are variables that must stay out of the list of processes."""

    def load(self, children: Sequence[int]) -> Load:
        """`children` are the ids of the launched processes that still run."""

    def end_processes(self) -> None:
        """End what killing a launched process leaves running."""

    def failed_to_connect(self) -> bool | None:
        """Whether a connection was turned down since this was last asked, or None if that is not known."""


@dataclass(frozen=True)
class LocalRunner:
    cell: Cell
    limits: Limits
    confined: bool

    def launch(self, argv: Sequence[str], secrets: Mapping[str, str]) -> Launch:
        cell = replace(self.cell, variables={**self.cell.variables, **secrets})
        return bubblewrap.launch(argv, cell) if self.confined else unconfined.launch(argv, cell)

    def load(self, children: Sequence[int]) -> Load:
        shared_memory, _ = measure(
            *(each.source for each in self.cell.mounts if each.target == SHARED_MEMORY)
        )
        return load_of(children, self.limits, shared_memory) if children else Load(0, 0, shared_memory)

    def end_processes(self) -> None:
        """They went with their process group, or with bubblewrap's namespace."""

    def failed_to_connect(self) -> bool | None:
        for mount in self.cell.mounts:
            if mount.target == SHARED_MEMORY and not self.cell.network:
                path = mount.source / os.path.basename(NETWORK_COUNTERS)
                # The command could have put a link or a pipe there.
                with suppress(OSError), open(os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                    path.unlink()
                    counters = (file.read(_MAX_COUNTER_BYTES) or b"").decode(errors="replace")
                    return failed_connections(counters) > 0 if counters else None
        return None
