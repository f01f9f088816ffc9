"""Look a result up, join an identical request in flight, or queue, run and store it."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Self

from skilleval.project.model_settings import ModelSettings
from skilleval.project.settings import Settings
from skilleval.scheduling.budget import Budget
from skilleval.scheduling.current_results import CurrentResults
from skilleval.scheduling.jobs import Failure, Job, JobKind, Outcome, resolved
from skilleval.scheduling.metering import INTERRUPTED, JobMeter, Performer, cannot_store, perform
from skilleval.scheduling.queue import JobQueue, Ticket
from skilleval.store.call_journal import CallJournal
from skilleval.store.entries import Store

log = logging.getLogger(__name__)
_NOT_STORED = Failure("missing", "not in the store, and no model may be called")
_NO_RESULT = Failure("unreadable", "the reply left this out")
_Outcomes = Mapping[str, Outcome] | Failure


@dataclass
class Tally:
    """Jobs by kind. A result that is asked for twice counts once."""

    done: Counter[JobKind] = field(default_factory=Counter)
    reused: Counter[JobKind] = field(default_factory=Counter)
    failed: Counter[JobKind] = field(default_factory=Counter)
    put_off: Counter[JobKind] = field(default_factory=Counter)
    """For lack of money, which is no fault."""
    saved_usd: float = 0.0


@dataclass
class Account:
    """One task's `Scheduler`. It remembers the keys asked for, which is how `gc` knows what is in use."""

    dispatcher: "Dispatcher"
    priority: int
    """Lower goes first."""
    offline: bool
    """Then even an outdated result is better than none."""
    rerun: bool = False
    """Whether to buy stored runs once more."""
    buys: bool = True
    keys: set[str] = field(default_factory=set)

    def submit(self, job: Job) -> Sequence[Future[Outcome]]:
        keys = job.keys
        self.keys.update(keys)
        return self.dispatcher.submit(job, keys, self)

    def stored_only(self) -> "Account":
        return replace(self, buys=False)


class Dispatcher:
    """Keeps `concurrency` jobs running. A failure is remembered, so one build does not retry it twice."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.budget = Budget(settings.max_cost_usd)
        self.tally = Tally()
        self.stopping = threading.Event()
        self.halted_by: Failure | None = None
        """The full disk that stopped the build, which has been reported."""
        self.performer: Performer = perform
        self.on_finished: Callable[[Job, int, float | None], None] = lambda job, priority, cost_usd: None
        """Told of every queued job, with its whole cost: None if it failed or has no known price."""
        self.veto: Callable[[], Failure | None] = lambda: None
        """Asked before every call. A failure ends the job, which keeps its journal."""
        self._settings = settings
        self._queue = JobQueue(settings.concurrency)
        self._unstored: dict[str, Future[Outcome]] = {}
        self._counted: set[str] = set()
        self._results = CurrentResults(store)
        self._workers = 0
        self._lock = threading.RLock()

    def account(self, priority: int = 0, offline: bool = False, rerun: bool = False) -> Account:
        return Account(self, priority, offline, rerun, buys=not offline)

    def expect(self, models: Iterable[ModelSettings]) -> None:
        self._queue.expect(models)

    def backlog(self, model: ModelSettings) -> int:
        return self._queue.backlog(model)

    def submit(self, job: Job, keys: Sequence[str], account: Account) -> list[Future[Outcome]]:
        if account.rerun and account.buys:
            self._results.set_aside(job, keys)
        futures = {key: self._unstored.get(key) or self._recall(job, key, account.offline) for key in keys}
        with self._lock:
            if not account.buys or self.stopping.is_set():
                failure = self.halted_by or (INTERRUPTED if account.buys else _NOT_STORED)
                return [futures[key] or resolved(failure) for key in keys]
            if wanted := [key for key, found in futures.items() if not found and key not in self._unstored]:
                self._unstored.update({key: Future() for key in wanted})
                self._queue.put(job, wanted, account.priority)
                self._add_worker()
            return [futures[key] or self._unstored[key] for key in keys]

    def _recall(self, job: Job, key: str, even_outdated: bool) -> Future[Outcome] | None:
        entry = self._results.find(job, key)
        if not entry and even_outdated:
            entry = next(self.store.versions(key), None)
        if not entry:
            return None
        with self._lock:
            if key not in self._counted:
                self._counted.add(key)
                self.tally.reused[job.kind] += 1
                self.tally.saved_usd += entry.cost_usd or 0.0
        return resolved(self.store.result(entry))

    def _add_worker(self) -> None:
        if self._workers < self._settings.concurrency:
            self._workers += 1
            # Daemons, so that Ctrl-C never waits for a provider.
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while self._serve(self._queue.take()):
            pass

    def _serve(self, ticket: Ticket | None) -> bool:
        """A function of its own, so that an idle worker holds nothing of its last job."""
        if not ticket:
            return False
        try:
            outcomes = self._obtain(ticket)
        except Exception as error:
            outcomes = cannot_store(error)
        if isinstance(outcomes, Failure) and outcomes.kind == "disk":
            self._halt(outcomes)
        try:
            self.on_finished(ticket.job, ticket.priority, ticket.cost_usd)
        except Exception:
            # Whoever waits for this result would wait for ever.
            log.info("a finished %s could not be reported", ticket.job.kind, exc_info=True)
        self._deliver(ticket, outcomes)
        self._queue.finish(ticket)
        return True

    def _obtain(self, ticket: Ticket) -> _Outcomes:
        # Another job may have stored some of these between the look-up and the queueing.
        found = {key: self._results.find(ticket.job, key) for key in ticket.keys}
        stored = {key: self.store.result(entry) for key, entry in found.items() if entry}
        if not (keys := [key for key in ticket.keys if key not in stored]):
            return stored
        if refusal := ticket.lane.health.refusal(ticket.priority):
            return refusal
        journal = CallJournal(self.store, keys)
        meter = JobMeter(
            ticket, self._settings, self.budget, journal, self.stopping, self.veto, self._queue.lane
        )
        try:
            bought = self._buy(ticket, keys, meter)
        finally:
            self.budget.release(meter.claim, ticket.cost_usd)
        if not isinstance(bought, Failure) or _is_a_dead_end(bought, meter):
            journal.discard()
        return bought if isinstance(bought, Failure) else {**stored, **bought}

    def _buy(self, ticket: Ticket, keys: Sequence[str], meter: JobMeter) -> _Outcomes:
        job = ticket.job
        results = self.performer(job, keys, meter)
        with self._lock:
            self._counted.update(keys)
            failure = results if isinstance(results, Failure) else None
            (meter.lane if failure else ticket.lane).health.record(ticket.priority, failure)
        if isinstance(results, Failure):
            log.info("a %s on %s failed: %s", job.kind, job.model.name, results.message)
            if meter.lane is not ticket.lane and results.kind in ("unavailable", "unreachable", "outage"):
                return Failure("other_model", results.message)
            return results
        ticket.cost_usd = meter.cost_usd
        share = meter.cost_usd and meter.cost_usd / max(len(results), 1)
        return {
            key: self.store.result(self._results.add(key, value, share)) for key, value in results.items()
        }

    def _deliver(self, ticket: Ticket, outcomes: _Outcomes) -> None:
        with self._lock:
            if isinstance(outcomes, Failure):
                (self.tally.put_off if outcomes.kind == "budget" else self.tally.failed)[ticket.job.kind] += 1
            else:
                self.tally.done[ticket.job.kind] += 1
            for key in ticket.keys:
                outcome = outcomes if isinstance(outcomes, Failure) else outcomes.get(key, _NO_RESULT)
                future = self._unstored[key] if isinstance(outcome, Failure) else self._unstored.pop(key)
                if not future.done():
                    future.set_result(outcome)

    def _halt(self, failure: Failure) -> None:
        """Going on would pay for results that cannot be kept."""
        with self._lock:
            if not self.halted_by:
                self.halted_by = Failure("disk", "the build stopped for lack of room to write")
                log.error("%s. The build stops; make room and build again", failure.message)
            self.stop()

    def stop(self) -> None:
        """Start nothing more, and release everyone who is waiting."""
        with self._lock:
            self.stopping.set()
            self._queue.close()
            for future in self._unstored.values():
                if not future.done():
                    future.set_result(self.halted_by or INTERRUPTED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _is_a_dead_end(failure: Failure, meter: JobMeter) -> bool:
    """Whether the kept replies are themselves the trouble, so that going on from them would fail for ever."""
    tried_in_vain = meter.journal.is_resumed and meter.claim.started and not meter.journal.has_grown
    return failure.kind == "unreadable" or (failure.kind == "rejected" and tried_in_vain)
