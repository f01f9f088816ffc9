"""Several files' cases as one Suite."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from skilleval.project.paths import safe_name
from skilleval.suites.place import Place
from skilleval.suites.suite import Case, Suite
from skilleval.suites.trigger_queries import distinct_queries


def merge_suites(parts: Sequence[Suite]) -> Suite:
    return Suite(
        cases=tuple(case for part in parts for case in part.cases),
        skipped=tuple(case for part in parts for case in part.skipped),
        trigger_queries=tuple(query for part in parts for query in part.trigger_queries),
        rule_cases=tuple(case for part in parts for case in part.rule_cases),
        neighbours=tuple({skill.name: skill for part in parts for skill in part.neighbours}.values()),
        execution_models=next((part.execution_models for part in parts if part.execution_models), ()),
        judge_model=next((part.judge_model for part in parts if part.judge_model), None),
        designed_by=next((part.designed_by for part in parts if part.designed_by), None),
        written_cases=sum(part.written_cases for part in parts),
        written_assertions=sum(part.written_assertions for part in parts),
        case_files=tuple(name for part in parts for name in part.case_files),
        unread_files=tuple(name for part in parts for name in part.unread_files),
        findings=tuple(finding for part in parts for finding in part.findings),
    )


def without_repeats(suite: Suite) -> Suite:
    """The suite with each trigger query once, and an id of its own for each case."""
    place = Place(suite.case_files[0] if len(suite.case_files) == 1 else "")
    cases = _with_unique_ids(suite.cases, place)
    queries = distinct_queries(suite.trigger_queries, Place("", noticed=place.noticed))
    return replace(suite, cases=cases, trigger_queries=queries, findings=suite.findings + place.findings())


def _with_unique_ids(cases: Sequence[Case], place: Place) -> tuple[Case, ...]:
    taken = {_folder_name(case.id) for case in cases}
    uses: Counter[str] = Counter()
    unique = []
    for case in cases:
        name = _folder_name(case.id)
        uses[name] += 1
        if uses[name] > 1:
            while _folder_name(new_id := f"{case.id}-{uses[name]}") in taken:
                uses[name] += 1
            taken.add(_folder_name(new_id))
            place.note("duplicate-id", f'the id "{case.id}" is taken, so a later case is called "{new_id}"')
            case = replace(case, id=new_id)
        unique.append(case)
    return tuple(unique)


def _folder_name(case_id: str) -> str:
    """Ids name folders, on file systems that may ignore case."""
    return safe_name(case_id).casefold()
