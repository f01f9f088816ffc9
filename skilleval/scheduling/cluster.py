"""Performing jobs on a Dask cluster. Jobs carry their files, and workers use their own keys."""

import threading
import uuid
from collections.abc import Sequence

from skilleval.project.errors import UserError
from skilleval.scheduling.budget import Budget
from skilleval.scheduling.jobs import Failure, Job, JobError
from skilleval.scheduling.lanes import Pace
from skilleval.scheduling.performing import JobMeter, Results, perform

_CONNECT_SECONDS = 10


def _perform_on_worker(job: Job, keys: Sequence[str], attempts: int) -> tuple[Results, float | None, float]:
    """The results, their cost, and how long the provider still wants a pause."""
    meter = JobMeter(attempts, Budget(), Pace(job.model.requests_per_minute), threading.Event())
    return perform(job, keys, meter), meter.cost_usd, meter.pace.seconds_left()


class Cluster:
    """A `Performer`. Dask reschedules the job of a worker that dies."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise UserError("scheduler= needs Dask: pip install distributed") from error
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"scheduler={address}: no Dask scheduler answers there") from error

    def __call__(self, job: Job, keys: Sequence[str], meter: JobMeter) -> Results:
        try:
            with meter.call(None) as receipt:
                name = f"{job.kind}-{uuid.uuid4().hex}"
                future = self._client.submit(_perform_on_worker, job, keys, meter.max_attempts, key=name)
                results: Results
                results, receipt.cost_usd, pause = future.result()
        except JobError as error:
            return Failure(error.kind, error.message)
        except Exception as error:
            return Failure("outage", f"the cluster lost this job: {type(error).__name__}: {error}")
        meter.pause(pause)
        return results

    def close(self) -> None:
        self._client.close(timeout=1)
