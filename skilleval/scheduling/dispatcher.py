"""Look a result up, join an identical request in flight, or queue, run and store it."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Self

from skilleval.project.model_settings import ModelSettings
from skilleval.project.settings import Settings
from skilleval.scheduling.budget import Budget
from skilleval.scheduling.jobs import Failure, Job, JobKind, Outcome, resolved
from skilleval.scheduling.metering import INTERRUPTED, JobMeter, Performer, Results, perform
from skilleval.scheduling.queue import JobQueue, Ticket
from skilleval.store.call_journal import CallJournal
from skilleval.store.entries import Store

log = logging.getLogger(__name__)
_NOT_STORED = Failure("missing", "not in the store, and no model may be called")
_NO_RESULT = Failure("unreadable", "the reply left this out")


@dataclass
class Tally:
    """Jobs by kind. A result that is asked for twice counts once."""

    done: Counter[JobKind] = field(default_factory=Counter)
    reused: Counter[JobKind] = field(default_factory=Counter)
    failed: Counter[JobKind] = field(default_factory=Counter)
    saved_usd: float = 0.0


@dataclass
class Account:
    """One task's `Scheduler`. It remembers the keys asked for, which is how `gc` knows what is in use."""

    dispatcher: "Dispatcher"
    priority: int
    """Lower goes first."""
    offline: bool
    keys: set[str] = field(default_factory=set)

    def submit(self, job: Job) -> Sequence[Future[Outcome]]:
        keys = job.keys
        self.keys.update(keys)
        return self.dispatcher.submit(job, keys, self.priority, self.offline)

    def stored_only(self) -> "Account":
        return replace(self, offline=True)


class Dispatcher:
    """Keeps `concurrency` jobs running. A failure is remembered, so one build does not retry it twice."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.budget = Budget(settings.max_cost_usd)
        self.tally = Tally()
        self.stopping = threading.Event()
        self.performer: Performer = perform
        self.on_finished: Callable[[Job, int, float | None], None] = lambda job, priority, cost_usd: None
        """Told of every queued job, with its whole cost: None if it failed or has no known price."""
        self.veto: Callable[[], Failure | None] = lambda: None
        """Asked before every call. A failure ends the job, which keeps its journal."""
        self._settings = settings
        self._queue = JobQueue(settings.concurrency)
        self._unstored: dict[str, Future[Outcome]] = {}
        self._counted: set[str] = set()
        self._workers = 0
        self._lock = threading.RLock()

    def account(self, priority: int = 0, offline: bool = False) -> Account:
        return Account(self, priority, offline)

    def expect(self, models: Iterable[ModelSettings]) -> None:
        self._queue.expect(models)

    def backlog(self, model: ModelSettings) -> int:
        return self._queue.backlog(model)

    def submit(self, job: Job, keys: Sequence[str], priority: int, offline: bool) -> list[Future[Outcome]]:
        futures = {key: self._unstored.get(key) or self._recall(key, job.kind) for key in keys}
        with self._lock:
            if offline or self.stopping.is_set():
                return [futures[key] or resolved(_NOT_STORED if offline else INTERRUPTED) for key in keys]
            if wanted := [key for key, found in futures.items() if not found and key not in self._unstored]:
                self._unstored.update({key: Future() for key in wanted})
                self._queue.put(job, wanted, priority)
                self._add_worker()
            return [futures[key] or self._unstored[key] for key in keys]

    def _recall(self, key: str, kind: JobKind) -> Future[Outcome] | None:
        if not (entry := self.store.get(key)):
            return None
        with self._lock:
            if key not in self._counted:
                self._counted.add(key)
                self.tally.reused[kind] += 1
                self.tally.saved_usd += entry.cost_usd or 0.0
        return resolved(bytes(entry.value))

    def _add_worker(self) -> None:
        if self._workers < self._settings.concurrency:
            self._workers += 1
            # Daemons, so that Ctrl-C never waits for a provider.
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while ticket := self._queue.take():
            try:
                results = self._obtain(ticket)
                self.on_finished(ticket.job, ticket.priority, ticket.cost_usd)
                self._deliver(ticket, results)
            except Exception as error:
                # Going on would pay for results that cannot be kept.
                log.error("cannot keep results in the store, so the build stops: %s", error)
                self.stop()
            self._queue.finish(ticket)

    def _obtain(self, ticket: Ticket) -> Results:
        job, health = ticket.job, ticket.lane.health
        # Another job may have stored some of these between the look-up and the queueing.
        stored = {key: bytes(entry.value) for key in ticket.keys if (entry := self.store.get(key))}
        if not (keys := [key for key in ticket.keys if key not in stored]):
            return stored
        if refusal := health.refusal(ticket.priority):
            return refusal
        attempts, pace = self._settings.max_attempts, ticket.lane.pace
        journal = CallJournal(self.store.folder, keys, [job.model.api_key_env])
        meter = JobMeter(
            attempts,
            self.budget,
            pace,
            self.stopping,
            journal,
            lambda: self.veto() or health.refusal(ticket.priority),
        )
        results = self.performer(job, keys, meter)
        with self._lock:
            self._counted.update(keys)
            health.record(ticket.priority, results if isinstance(results, Failure) else None)
        if isinstance(results, Failure):
            log.info("a %s on %s failed: %s", job.kind, job.model.name, results.message)
            if results.kind == "unreadable":
                journal.discard()
            return results
        for key, value in results.items():
            self.store.put(key, value, meter.cost_usd and meter.cost_usd / len(results))
        journal.discard()
        ticket.cost_usd = meter.cost_usd
        return stored | results

    def _deliver(self, ticket: Ticket, results: Results) -> None:
        with self._lock:
            (self.tally.failed if isinstance(results, Failure) else self.tally.done)[ticket.job.kind] += 1
            for key in ticket.keys:
                outcome = results if isinstance(results, Failure) else results.get(key, _NO_RESULT)
                future = self._unstored[key] if isinstance(outcome, Failure) else self._unstored.pop(key)
                if not future.done():
                    future.set_result(outcome)

    def stop(self) -> None:
        """Start nothing more, and release everyone who is waiting."""
        with self._lock:
            self.stopping.set()
            self._queue.close()
            for future in self._unstored.values():
                if not future.done():
                    future.set_result(INTERRUPTED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
