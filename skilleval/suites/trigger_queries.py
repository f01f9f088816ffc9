"""Reading trigger queries from JSON and YAML."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from skilleval.suites.cases import VERDICT_KEYS, can_be_graded, read_prompt
from skilleval.suites.place import Place
from skilleval.suites.suite import TriggerQuery
from skilleval.suites.values import as_keyword, as_text, as_truth, excerpt, first_value, read_split

# In other dialects these hold an expected answer, which may well be "yes".
_AMBIGUOUS_KEYS = ("expect", "expected")
_LIST_SUFFIXES = ("", "_prompts", "_queries", "_cases", "_examples", "_triggers")
_SIDES = {
    stem + suffix: side
    for side, stems in (
        (True, ("should_trigger", "should_activate", "should_fire", "positive", "positives")),
        (False, ("should_not_trigger", "shouldnt_trigger", "should_not_activate", "should_not_fire")),
        (False, ("negative", "negatives", "near_miss", "near_misses", "no_trigger")),
    )
    for stem in stems
    for suffix in _LIST_SUFFIXES
}
QUERY_CONTAINERS = ("queries", "trigger_queries", "triggers", "trigger_tests", "trigger_evals", "triggering")


def trigger_verdict(written: dict[str, Any], place: Place) -> bool | None:
    """Whether a case says that it should trigger the skill; None if it does not say."""
    for key in VERDICT_KEYS:
        if written.get(key) is not None:
            if (verdict := as_truth(written[key])) is None:
                cause = (
                    f'"{key}" is {excerpt(written[key])}, so this is no trigger query; write true or false'
                )
                place.note("trigger-unreadable", cause)
            return verdict
    answer = first_value(written, _AMBIGUOUS_KEYS)
    is_query = ("q" in written or "query" in written) and not can_be_graded(written)
    return as_truth(answer) if is_query or "trigger" in as_text(answer) else None


def query_keys(document: dict[str, Any]) -> list[str]:
    """The keys of a document that hold trigger queries."""
    return [
        key
        for key, value in document.items()
        if (key in QUERY_CONTAINERS and isinstance(value, dict | list))
        or (as_keyword(key) in _SIDES and isinstance(value, list))
    ]


def read_queries(document: dict[str, Any], place: Place) -> list[TriggerQuery]:
    queries = []
    for key in query_keys(document):
        if isinstance(value := document[key], dict):
            queries += read_queries(value, place)
            for other in [name for name in value if name not in query_keys(value)]:
                if isinstance(value[other], list):
                    cure = 'name it "should_trigger" or "should_not_trigger"'
                    place.note("unknown-key", f'"{key}.{excerpt(other)}" is not read; {cure}')
            continue
        for number, item in enumerate(value, 1):
            side = _SIDES.get(as_keyword(key))
            queries += _read_query(item, side, place.at(f'item {number} of "{key}"'))
    return queries


def _read_query(item: Any, side: bool | None, place: Place) -> list[TriggerQuery]:
    written = item if isinstance(item, dict) else {"query": item}
    stated = [trigger_verdict(written, place), as_truth(first_value(written, _AMBIGUOUS_KEYS)), side]
    verdict = next((verdict for verdict in stated if verdict is not None), None)
    if verdict is None:
        place.note("trigger-unreadable", 'passed over, as it does not say "should_trigger": true or false')
        return []
    return [TriggerQuery(read_prompt(written, place).strip(), verdict, read_split(written, place))]


def distinct_queries(queries: Iterable[TriggerQuery], place: Place) -> tuple[TriggerQuery, ...]:
    """Each query once, as a suite and its matrix often repeat each other, keeping what a person observed."""
    distinct: dict[tuple[str, bool], TriggerQuery] = {}
    for query in queries:
        key = (query.query, query.should_trigger)
        here = place.at(f'"{excerpt(query.query)}"')
        if (query.query, not query.should_trigger) in distinct:
            here.note(
                "trigger-conflict", "listed both as a query that should trigger and one that should not"
            )
        if first := distinct.get(key):
            here.note("duplicate-query", "this trigger query is written twice and counts once", "info")
            observed = query.observed if first.observed is None else first.observed
            query = replace(first, split=first.split or query.split, observed=observed)
        distinct[key] = query
    return tuple(distinct.values())
