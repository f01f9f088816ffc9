"""Performing jobs on a Dask cluster. Jobs carry their files, and workers use their own keys.

A worker asks the build before each model call, so one budget and one pace hold across the cluster.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from distributed import Client, Queue, get_client

from skilleval.project.errors import UserError
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Cause, Failure, Job, JobError, Receipt
from skilleval.scheduling.metering import INTERRUPTED, JobMeter, Results, perform

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 2


@dataclass
class _RelayedMeter:
    """A `Meter` on a worker. `_answer` is its other end."""

    task: str
    """Also the name of the queue to the build."""
    max_attempts: int
    usd_left: float | None

    def turn_to(self, model: ModelSettings) -> None:
        self.tell("turn_to", msgspec.json.encode(model))

    @contextmanager
    def call(self, reserve_usd: float | None) -> Iterator[Receipt]:
        self._ask("call", reserve_usd)
        receipt = Receipt()
        try:
            yield receipt
        finally:
            self.tell("paid", receipt.cost_usd)

    def answered(self) -> None:
        self.tell("answered")

    def wait_to_retry(self, cause: Cause, retry_after: float | None) -> bool:
        return bool(self._ask("wait_to_retry", cause, retry_after))

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def keep(self, step: str, value: bytes) -> None:
        self._ask("keep", step, value)

    def recall(self, step: str) -> bytes | None:
        kept: bytes | None = self._ask("recall", step)
        return kept

    def tell(self, *message: object) -> None:
        with closing(Queue(self.task)) as to_the_build:
            to_the_build.put(message)

    def _ask(self, *question: object) -> Any:
        with closing(Queue()) as answers:
            self.tell("ask", answers.name, *question)
            while True:
                with suppress(TimeoutError):
                    refusal, answer = answers.get(timeout=_PATIENCE_SECONDS)
                    if refusal:
                        raise JobError(*refusal)
                    return answer
                if not any(self.task in tasks for tasks in get_client().processing().values()):
                    raise JobError(INTERRUPTED.kind, INTERRUPTED.message)


def _perform_on_a_worker(job: Job, keys: Sequence[str], meter: _RelayedMeter) -> Results:
    meter.tell("start")
    return perform(job, keys, meter)


class Cluster:
    """A `Performer`. Dask gives the job of a worker that dies to another, which goes on from its journal."""

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"scheduler={address}: no Dask scheduler answers there") from error

    def has_workers(self) -> bool:
        return bool(self._client.nthreads())

    def __call__(self, job: Job, keys: Sequence[str], meter: JobMeter) -> Results:
        task = f"{job.kind}-{uuid.uuid4().hex}"
        try:
            with closing(Queue(task, self._client)) as messages:
                relayed = _RelayedMeter(task, meter.max_attempts, meter.usd_left)
                future = self._client.submit(_perform_on_a_worker, job, keys, relayed, key=task)
                future.add_done_callback(lambda _: messages.put(["ended"]))
                self._answer(messages, meter)
            results: Results = future.result()
        except Exception as error:
            return Failure("outage", f"the cluster lost this job: {type(error).__name__}: {error}")
        return results

    def _answer(self, messages: Queue, meter: JobMeter) -> None:
        """A call that is never reported paid, because its worker died, spends its reserve."""
        receipt = Receipt()
        with ExitStack() as open_call:
            while True:
                match messages.get():
                    case ["ask", answers_name, verb, *arguments]:
                        with closing(Queue(answers_name, self._client)) as answers:
                            try:
                                if verb == "call":
                                    open_call.close()
                                    receipt = open_call.enter_context(meter.call(*arguments))
                                answers.put(
                                    [None, None if verb == "call" else getattr(meter, verb)(*arguments)]
                                )
                            except JobError as error:
                                answers.put([[error.kind, error.message], None])
                    case ["paid", cost_usd]:
                        receipt.cost_usd = cost_usd
                        open_call.close()
                    case ["turn_to", model]:
                        meter.turn_to(msgspec.json.decode(model, type=ModelSettings))
                    case ["start"]:
                        open_call.close()
                        meter.start_again()
                    case ["answered"]:
                        meter.answered()
                    case _:
                        return

    def close(self) -> None:
        self._client.close(timeout=1)
