"""Progress: one live line on a terminal, and plain lines anywhere else."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from skilleval.project.secrets import redact
from skilleval.project.terminal import say, visible, warn
from skilleval.scheduling.dispatcher import Dispatcher

_TERMINAL_INTERVAL = 0.25
_LOG_INTERVAL = 15.0


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return visible(redact(super().format(record)))


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(redact(f"{record.levelname.lower()}: {record.getMessage()}"))


class _LogFile(logging.FileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            super().emit(record)
        except OSError:
            self.handleError(record)

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by the build, and not again for each line."""


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """Warnings reach the terminal, and everything reaches the file."""
    file = _LogFile(path, encoding="utf-8", delay=True)
    file.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("skilleval")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [file, _Console(logging.WARNING)], False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = [], True
        with suppress(OSError):
            file.close()


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Progress:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.expected = 0
        """Jobs that the plan foresees."""
        self._dispatcher = dispatcher
        self._started = time.monotonic()
        self._over = threading.Event()
        self._thread = threading.Thread(
            target=self._animate if sys.stdout.isatty() else self._print, daemon=True
        )

    def line(self) -> str:
        tally, budget = self._dispatcher.tally, self._dispatcher.budget
        done, failed = tally.done.total(), tally.failed.total()
        left = self.expected - done - failed
        count = f"{done} of {self.expected}" if left >= 0 else f"{done}"
        line = f"{count} done, {tally.reused.total()} reused, {failed} failed; ${budget.spent_usd:.2f} spent"
        if done and left > 0:
            line += f"; about {_duration((time.monotonic() - self._started) * left / (done + failed))} left"
        return line

    def _print(self) -> None:
        while not self._over.wait(_LOG_INTERVAL):
            say(self.line())

    def _animate(self) -> None:
        if self._over.wait(_TERMINAL_INTERVAL):
            return
        from rich.status import Status

        with Status(self.line()) as status:
            while not self._over.wait(_TERMINAL_INTERVAL):
                status.update(self.line())

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join(timeout=0.5)
