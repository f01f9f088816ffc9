"""What a person sees of a build under way: progress, warnings and the log, and a way to stop it."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from skilleval.pipeline.session import Session
from skilleval.project.secrets import redact
from skilleval.project.terminal import say, visible, warn

_TERMINAL_INTERVAL = 0.25
_LOG_INTERVAL = 15.0
_INTERRUPT_AGAIN_SECONDS = 3.0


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
def logging_to(path: Path, on_terminal: bool) -> Iterator[None]:
    """Everything reaches the file, and warnings the terminal."""
    file = _LogFile(path, encoding="utf-8", delay=True)
    file.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    handlers = [file, _Console(logging.WARNING)] if on_terminal else [file]
    logger = logging.getLogger("skilleval")
    logger.setLevel(logging.INFO)
    # A program's own handlers would get the lines with no key masked.
    logger.propagate = False
    for handler in handlers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            logger.removeHandler(handler)
        logger.propagate = not logger.handlers
        with suppress(OSError):
            file.close()


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM stops a build as Ctrl-C does.

    Python drops an exception that lands in a finaliser or in an import's lock, so it is raised until heeded.
    """

    def interrupt(*_: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, _INTERRUPT_AGAIN_SECONDS)
        raise KeyboardInterrupt

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
                if signal.getsignal(number) != signal.SIG_IGN:
                    restore.callback(signal.signal, number, signal.signal(number, interrupt))
            restore.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        yield


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Progress:
    """One live line on a terminal, and plain lines anywhere else."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._started = time.monotonic()
        self._over = threading.Event()
        self._thread = threading.Thread(
            target=self._animate if sys.stdout.isatty() else self._print, daemon=True
        )

    def line(self) -> str:
        tally, budget = self._session.dispatcher.tally, self._session.dispatcher.budget
        done, failed = tally.done.total(), tally.failed.total()
        if not (self._session.expected_jobs or done or failed):
            return "Reading skills and stored results"
        left = self._session.expected_jobs - done - failed - tally.put_off.total()
        count = f"{done} of {self._session.expected_jobs}" if left >= 0 else f"{done}"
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
