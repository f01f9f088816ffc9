"""One build of a project at a time, so that two never pay for the same call."""

from collections.abc import Iterator
from contextlib import contextmanager

from skilleval.project.paths import Project
from skilleval.project.terminal import warn


@contextmanager
def lock_project(project: Project) -> Iterator[None]:
    from filelock import FileLock, Timeout

    project.build_state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(project.build_state / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        warn("Waiting for another build of this project to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
