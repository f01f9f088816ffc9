"""Following runs as they happen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skilleval.execution.records import RunSpec
from skilleval.models.chat import Message

Watcher = Callable[[RunSpec, Message], None]
_watchers: list[Watcher] = []


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Be told, on a run's own thread, of each message after the prompt in every run of this process."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def announce(spec: RunSpec, message: Message) -> None:
    for watcher in _watchers.copy():
        watcher(spec, message)
