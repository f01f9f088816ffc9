"""What a run's commands use, and which limit that passes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from skilleval.execution.records import StopReason
from skilleval.project.sandbox_settings import Limits

_FAILED_CONNECTIONS = {"Ip:": "OutNoRoutes", "Tcp:": "AttemptFails", "Udp:": "NoPorts"}


@dataclass(frozen=True)
class Load:
    memory: int = 0
    processes: int = 0
    shared_memory: int = 0

    def beyond(self, limits: Limits) -> StopReason | None:
        if self.shared_memory > limits.max_shared_memory_bytes:
            return "max_shared_memory"
        if self.processes > limits.max_processes:
            return "max_processes"
        return "max_memory" if self.memory > limits.max_memory_bytes else None


def load_of(parents: Iterable[int], limits: Limits, shared_memory: int) -> Load:
    """The load of these processes of this machine, with all that they started."""
    import psutil

    processes, resident = [], 0
    for parent in parents:
        with suppress(psutil.Error):
            processes += [process := psutil.Process(parent), *process.children(recursive=True)]
    for process in processes:
        with suppress(psutil.Error):
            resident += process.memory_info().rss
    if resident > limits.max_memory_bytes:
        # That sum counts a shared page once for each process. The exact figure is slower to get.
        resident = 0
        for process in processes:
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                resident += getattr(memory, "pss", memory.uss)
    return Load(resident, len(processes), shared_memory)


def failed_connections(counters: str) -> int:
    """From the text of /proc/net/snmp, in which a line of names comes before each line of counts."""
    rows = [line.split() for line in counters.splitlines()]
    return sum(
        int(count)
        for names, counts in zip(rows[::2], rows[1::2], strict=False)
        for name, count in zip(names, counts, strict=False)
        if name == _FAILED_CONNECTIONS.get(names[0]) and count.isdecimal()
    )
