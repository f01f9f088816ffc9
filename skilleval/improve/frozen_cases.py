"""The cases and queries that an attempt is judged on, fixed before its first edit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from skilleval.design.designer import Commission, design
from skilleval.improve.assignment import Assignment
from skilleval.improve.held_out import Halves, Screen, T, split_cases, split_queries
from skilleval.improve.refusals import Honesty
from skilleval.improve.trial import Unfinished
from skilleval.scheduling.jobs import Failure
from skilleval.suites.reader import parse_suite, with_linked
from skilleval.suites.suite import Case, Suite, TriggerQuery

_FEWEST_IN_A_HALF = 3
_CASES_IN_A_HALF = 4
_QUERIES_IN_A_HALF = 8


@dataclass(frozen=True)
class Exam:
    cases: Halves[Case]
    queries: Halves[TriggerQuery]
    designed: dict[str, Any] | None = None
    """The document of the cases that were added to the user's."""
    notes: tuple[str, ...] = ()

    @property
    def screen(self) -> Screen:
        return Screen.of(self.cases, self.queries)

    @property
    def honesty(self) -> Honesty:
        queries = [query.query for query in self.queries.train + self.queries.held_out]
        return Honesty.of(self.cases.train + self.cases.held_out, queries)


def own_exam(assignment: Assignment) -> Exam:
    return Exam(split_cases(assignment.suite.cases), split_queries(assignment.suite.trigger_queries))


def set_exam(assignment: Assignment) -> Exam:
    """The user's cases and queries, with designed ones where a half is too small to decide anything."""
    own = own_exam(assignment)
    cases = _lacking(own.cases, _CASES_IN_A_HALF) if assignment.mends_behaviour else 0
    queries = _lacking(own.queries, _QUERIES_IN_A_HALF) if assignment.mends_triggering else 0
    if not (cases or queries):
        return own
    if assignment.dossier.designed_suite:
        return _extended(own, assignment.suite, assignment.dossier.designed_suite, bool(cases), bool(queries))
    if assignment.improver is None:
        return Exam(own.cases, own.queries, notes=("There are few cases, and no model to design more.",))
    skill, slug = assignment.skill, assignment.benchmark.slug
    commission = Commission(
        skill,
        assignment.inspect(skill),
        assignment.dossier.guidance,
        cases or 1,
        queries,
        own.cases.train,
        assignment.trial.harness.environment,
    )
    document = design(commission, assignment.improver, assignment.trial.harness.scheduler, slug)
    if isinstance(document, Failure):
        if document.kind != "unreadable":
            raise Unfinished(document.message)
        return Exam(own.cases, own.queries, notes=(f"No more cases could be designed: {document.message}",))
    return _extended(own, assignment.suite, document, bool(cases), bool(queries))


def sizes_with_designed(cases: Halves[Case], queries: Halves[TriggerQuery]) -> list[tuple[int, int]]:
    """Of the train and held-out halves of each, once any that are lacking have been designed."""

    def sizes(halves: Halves[T], wanted: int) -> tuple[int, int]:
        least = wanted if _lacking(halves, wanted) else 0
        return max(least, len(halves.train)), max(least, len(halves.held_out))

    return [sizes(cases, _CASES_IN_A_HALF), sizes(queries, _QUERIES_IN_A_HALF)]


def _lacking(halves: Halves[T], wanted: int) -> int:
    sizes = len(halves.train), len(halves.held_out)
    return sum(max(0, wanted - size) for size in sizes) if min(sizes) < _FEWEST_IN_A_HALF else 0


def _extended(
    own: Exam, users: Suite, document: dict[str, Any], with_cases: bool, with_queries: bool
) -> Exam:
    suite = parse_suite(document, "the designed cases")
    known = own.cases.train + own.cases.held_out
    seen = {case.prompt for case in known} | {
        query.query for query in own.queries.train + own.queries.held_out
    }
    cases = [
        with_linked(replace(case, id=f"designed-{case.input_fingerprint[:8]}"), users.linked)
        for case in {case.prompt: case for case in suite.cases}.values()
        if with_cases and case.prompt not in seen
    ]
    queries = [query for query in suite.trigger_queries if with_queries and query.query not in seen]
    queries.sort(key=lambda query: query.should_trigger)
    return Exam(_evened(own.cases, cases), _evened(own.queries, queries), document)


def _evened(halves: Halves[T], extra: Sequence[T]) -> Halves[T]:
    for item in extra:
        halves += Halves((item,), ()) if len(halves.train) < len(halves.held_out) else Halves((), (item,))
    return halves
