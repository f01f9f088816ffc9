"""A meter for testing one job with no scheduler."""

from contextlib import contextmanager

from skilleval.scheduling.jobs import Receipt


class RecordingMeter:
    def __init__(self, max_attempts=3, journal=None):
        """Give a second meter the first one's `journal` to resume a job."""
        self.journal = {} if journal is None else journal
        self._earlier = dict(self.journal)
        self.max_attempts = max_attempts
        self.reserves, self.receipts, self.setbacks, self.sleeps = [], [], [], []
        self.usd_left, self._failed = None, 0

    def turn_to(self, model):
        pass

    @contextmanager
    def call(self, reserve_usd):
        self.reserves.append(reserve_usd)
        self.receipts.append(Receipt())
        yield self.receipts[-1]

    def answered(self):
        self._failed = 0

    def wait_to_retry(self, cause, retry_after):
        self.setbacks.append((cause, retry_after))
        self._failed += 1
        return self._failed < self.max_attempts

    def sleep(self, seconds):
        self.sleeps.append(seconds)

    def keep(self, step, value):
        self.journal[step] = value

    def recall(self, step):
        return self._earlier.get(step)
