"""The scheduler behind `plan`: it hands out what is stored and only lists what is not."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.current_results import CurrentResults
from skilleval.scheduling.jobs import Estimate, Failure, Job, JobKind, Outcome, resolved
from skilleval.store.call_journal import CallJournal
from skilleval.store.entries import Store


@dataclass(frozen=True, slots=True)
class Item:
    kind: JobKind
    model: ModelSettings
    estimate: Estimate
    cost_usd: float | None = None
    """What it really cost, if it is stored, or what its finished calls have cost so far."""


@dataclass
class ListingScheduler:
    store: Store
    why_unavailable: Callable[[ModelSettings], str | None]
    listed: set[str] = field(default_factory=set)
    """Shared between skills, since the build pays once for a result that several need."""
    missing: list[Item] = field(default_factory=list)
    stored: list[Item] = field(default_factory=list)
    unavailable: list[tuple[str, JobKind]] = field(default_factory=list)
    """The jobs that would be skipped, each with why its model is unavailable."""
    rerun: bool = False

    def stored_only(self) -> "ListingScheduler":
        return replace(self, listed=set(), missing=[], why_unavailable=lambda _: None, rerun=False)

    def submit(self, job: Job) -> Sequence[Future[Outcome]]:
        keys = job.keys
        results = CurrentResults(self.store)
        if self.rerun:
            results.set_aside(job, keys)
        entries = [results.find(job, key) for key in keys]
        absent = {key for key, entry in zip(keys, entries, strict=True) if not entry}
        failure = Failure("planned", "not run yet")
        if not absent:
            costs = [entry.cost_usd or 0.0 for entry in entries if entry]
            self.stored.append(Item(job.kind, job.model, job.estimate(), sum(costs)))
        elif reason := self.why_unavailable(job.model):
            failure = Failure("unavailable", reason)
            if not absent <= self.listed:
                self.unavailable.append((reason, job.kind))
        elif not absent <= self.listed:
            journal = CallJournal(self.store, [key for key in keys if key in absent])
            self.missing.append(Item(job.kind, job.model, job.estimate(), journal.paid_usd()))
        self.listed |= absent
        return [resolved(self.store.result(entry) if entry else failure) for entry in entries]
