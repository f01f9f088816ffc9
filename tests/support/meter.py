"""A meter for testing one job with no scheduler."""

from contextlib import contextmanager

from skilleval.scheduling.jobs import Receipt


class RecordingMeter:
    def __init__(self, max_attempts=3, journal=None):
        """Give a second meter the first one's `journal` to resume a job."""
        self.journal = {} if journal is None else journal
        self._earlier = dict(self.journal)
        self.max_attempts = max_attempts
        self.reserves, self.receipts, self.pauses, self.sleeps = [], [], [], []

    @contextmanager
    def call(self, reserve_usd):
        self.reserves.append(reserve_usd)
        self.receipts.append(Receipt())
        yield self.receipts[-1]

    def pause(self, seconds):
        self.pauses.append(seconds)

    def sleep(self, seconds):
        self.sleeps.append(seconds)

    def keep(self, step, value):
        self.journal[step] = value

    def recall(self, step):
        return self._earlier.get(step)
