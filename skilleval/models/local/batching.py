"""Gathering concurrent calls into batches, which write five times as many tokens a second."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from skilleval.models.local.engine import Completion, Engine, Sampling
from skilleval.models.local.prompting import Prompt

# Past this, attention's memory traffic outweighs what a larger batch saves.
_BATCH_TOKENS = 2048
_MOST_UNEVEN_TOKENS = 24
# Long enough for the callers of the last batch to come back with their next calls.
_GATHERING_SECONDS = 0.03


@dataclass(eq=False)
class Order:
    prompt: Prompt
    sampling: Sampling
    result: Future[Completion] = field(default_factory=Future)
    """Cancel it to stop the work, even in the middle of a batch."""


class Batcher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: list[Order] = []
        self._arrival = threading.Condition()
        for _ in range(engine.workers):
            threading.Thread(target=self._work, name="local-model", daemon=True).start()

    def submit(self, prompt: Prompt, sampling: Sampling) -> Future[Completion]:
        order = Order(prompt, sampling)
        with self._arrival:
            self._waiting.append(order)
            self._arrival.notify()
        return order.result

    def _work(self) -> None:
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._waiting)
            time.sleep(_GATHERING_SECONDS)
            with self._arrival:
                batch = next_batch(self._waiting)
                self._waiting = [
                    order for order in self._waiting if order not in batch and not order.result.cancelled()
                ]
            if batch:
                self._run(batch)

    def _run(self, batch: list[Order]) -> None:
        try:
            completions = self._engine.generate(
                [order.prompt for order in batch],
                batch[0].sampling,
                lambda row: batch[row].result.cancelled(),
            )
        except Exception as error:
            for order in batch:
                if order.result.set_running_or_notify_cancel():
                    order.result.set_exception(error)
            return
        for order, completion in zip(batch, completions, strict=True):
            if order.result.set_running_or_notify_cancel():
                order.result.set_result(completion)


def next_batch(waiting: list[Order]) -> list[Order]:
    """The oldest order, and as many others with its prefix and sampling as fit."""
    batch: list[Order] = []
    for order in waiting:
        if order.result.cancelled():
            continue
        if not batch or _fits(order, batch):
            batch.append(order)
    return batch


def _fits(order: Order, batch: list[Order]) -> bool:
    first = batch[0]
    if (order.prompt.prefix, order.sampling) != (first.prompt.prefix, first.sampling):
        return False
    lengths = [len(member.prompt) for member in (*batch, order)]
    # Only the shortest prompt's length is read at once. The rest of a longer one goes a token a step.
    return max(lengths) - min(lengths) <= _MOST_UNEVEN_TOKENS and sum(lengths) <= _BATCH_TOKENS
