"""From one document, whatever its shape, to a Suite."""

from pathlib import Path, PurePath
from typing import Any

from msgspec.structs import replace

from skilleval.project.documents import read_document
from skilleval.project.records import FORMAT
from skilleval.skills.skill import Skill
from skilleval.suites.cases import (
    CASE_KEYS,
    ID_KEYS,
    PROMPT_KEYS,
    VERDICT_KEYS,
    can_be_graded,
    read_case,
    read_prompt,
    written_assertions,
)
from skilleval.suites.merging import merge_suites
from skilleval.suites.place import Place, UnusableInput, passed_over
from skilleval.suites.rule_cases import is_rule_case, read_rule_case
from skilleval.suites.suite import SkippedCase, Suite, TriggerQuery
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.trigger_queries import query_keys, read_queries, trigger_verdict
from skilleval.suites.values import (
    as_list,
    as_text,
    excerpt,
    first_text,
    first_value,
    note_unknown_keys,
    read_split,
)
from skilleval.suites.world_keys import WORLD_KEYS, read_companions, usable_world_keys

CONTAINERS = ("evals", "cases", "test_cases")
# Words that also mean other things, so they count only where they hold prompts.
_LOOSE_CONTAINERS = ("testCases", "tests", "scenarios", "evaluations")
UNKNOWN_SHAPE = f"it has no cases (under {', '.join(CONTAINERS)}, or in a bare list) and no trigger queries"
_SUITE_KEYS = (
    *(*CONTAINERS, *WORLD_KEYS, "common_assertions", "models", "neighbours", "neighbors", "designed_by"),
    *("$schema", "format", "skill", "skill_name", "skill_slug", "name"),
)


class OwnDialects:
    """skilleval's own format, and the JSON and YAML dialects that are near it."""

    name = "skilleval"
    file_names = ("*.json", "*.yaml", "*.yml")

    def recognises(self, path: Path) -> bool:
        return True

    def parts(self, path: Path) -> tuple[Path, ...]:
        return ()

    def read(self, path: Path, files: SuiteFiles) -> Suite:
        shown = files.shown(path)
        document = read_document(path, shown)
        if _is_result(document):
            return Suite()
        if not is_suite(document):
            return passed_over(shown, UNKNOWN_SHAPE)
        files.suites.add(path.resolve())
        return read_dialect(document, shown, files)


def _is_result(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    holds_results = "pass_rate" in document or any(
        isinstance(document.get(key), list) for key in ("results", "runs")
    )
    return "run_summary" in document or (holds_results and not is_suite(document))


def is_suite(document: Any) -> bool:
    if isinstance(document, list):
        return _holds_prompts(document)
    return isinstance(document, dict) and bool(
        _containers(document) or query_keys(document) or _is_bare_case(document)
    )


def read_dialect(document: Any, shown_as: str, files: SuiteFiles | None) -> Suite:
    """Read a document for which `is_suite` holds. With no `files`, all that it names must be inline."""
    place = Place(shown_as)
    if isinstance(document, list):
        document = {"evals": document}
    elif not _containers(document) and _is_bare_case(document):
        named = (
            document if first_value(document, ID_KEYS) is not None else {**document, "id": _bare_id(shown_as)}
        )
        case = {key: value for key, value in named.items() if key != "models"}
        document = {"evals": [case], "models": document.get("models")}
    if type(document.get("format")) is int and document["format"] > FORMAT:
        raise place.error(f"format {document['format']} is from a later release; upgrade skilleval")
    note_unknown_keys(document, {*_SUITE_KEYS, *_containers(document), *query_keys(document)}, place)
    shared = usable_world_keys(document, place) | {"common_assertions": document.get("common_assertions")}
    parts = [
        _read_item(item, number, shared, place, files)
        for number, item in enumerate(_items(document, place), 1)
    ]
    suite = merge_suites([*parts, Suite(trigger_queries=tuple(read_queries(document, place)))])
    execution_models, judge_model = _read_models(document.get("models"), place)
    neighbours = _neighbours(document.get("neighbours") or document.get("neighbors"), files, place)
    return replace(
        suite,
        neighbours=neighbours,
        execution_models=execution_models,
        judge_model=judge_model,
        designed_by=first_text(document, ["designed_by"]) or None,
        case_files=(shown_as,) if suite.written_cases else (),
        findings=place.findings(),
    )


def _holds_prompts(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and _is_bare_case(item) for item in value)


def _is_bare_case(written: dict[str, Any]) -> bool:
    return any(key in written for key in PROMPT_KEYS) or is_rule_case(written)


def _containers(document: dict[str, Any]) -> list[str]:
    loose = [key for key in _LOOSE_CONTAINERS if _holds_prompts(document.get(key))]
    return [key for key in CONTAINERS if key in document] + loose


def _bare_id(shown_as: str) -> str:
    path = PurePath(shown_as)
    return path.stem if path.parent.name == "cases" else "1"


def _items(document: dict[str, Any], place: Place) -> list[Any]:
    lists: list[list[Any]] = []
    for key in _containers(document):
        value = document[key] or []
        if isinstance(value, dict) and all(isinstance(case, dict) for case in value.values()):
            value = [{"id": name, **case} for name, case in value.items()]
        if not isinstance(value, list):
            raise place.error(f'"{key}" must be a list of cases, not {excerpt(value)}')
        if value not in lists:
            lists.append(value)
    return [item for items in lists for item in items]


def _read_item(
    written: Any, number: int, shared: dict[str, Any], file: Place, files: SuiteFiles | None
) -> Suite:
    """One item of a list, which may be a case, a trigger query, both, or a rule case."""
    if not isinstance(written, dict):
        raise file.at(f"case {number}").error(f'a case is an object with a "prompt", not {excerpt(written)}')
    case_id = as_text(first_value(written, ID_KEYS)).strip() or str(number)
    place = file.at(f'case "{excerpt(case_id)}"')
    verdict = trigger_verdict(written, place)
    queries: tuple[TriggerQuery, ...] = ()
    if verdict is not None:
        queries = (TriggerQuery(read_prompt(written, place).strip(), verdict, read_split(written, place)),)
    if is_rule_case(written):
        return Suite(trigger_queries=queries, rule_cases=(read_rule_case(written, case_id, place),))
    if verdict is False and written_assertions(written):
        place.note(
            "trigger-only", "it should not trigger the skill, so its assertions are not graded", "info"
        )
    is_query = verdict or any(key in written for key in VERDICT_KEYS)
    if verdict is False or (is_query and not (can_be_graded(written) or shared["common_assertions"])):
        note_unknown_keys(written, {*CASE_KEYS, "expect", "expected"}, place)
        return Suite(trigger_queries=queries)
    return replace(_read_graded(written, case_id, shared, place, files), trigger_queries=queries)


def _read_graded(
    written: dict[str, Any], case_id: str, shared: dict[str, Any], place: Place, files: SuiteFiles | None
) -> Suite:
    common = as_list(shared["common_assertions"])
    counted = Suite(written_cases=1, written_assertions=len(written_assertions(written)) + len(common))
    try:
        case = read_case(written, case_id, shared, files, place)
    except UnusableInput as problem:
        reason = str(problem)
    else:
        if case.assertions:
            return replace(counted, cases=(case,))
        reason = 'nothing to grade; add "assertions" or an "expected_output"'
    # A place of its own in the message, so that every skipped case is named.
    place.at("").note("case-skipped", f"{place.label} is skipped: {reason}")
    return replace(counted, skipped=(SkippedCase(case_id, reason),))


def _neighbours(written: Any, files: SuiteFiles | None, place: Place) -> tuple[Skill, ...]:
    found = []
    for name in as_list(written):
        try:
            found += [companion.skill for companion in read_companions([name], files, place)]
        except UnusableInput as problem:
            place.note("neighbour-missing", f"the trigger test goes without a neighbour: {problem}")
    return tuple(found)


def _read_models(written: Any, place: Place) -> tuple[tuple[str, ...], str | None]:
    if not written:
        return (), None
    if not isinstance(written, dict) or written.keys() - {"execution", "judge"}:
        cause = 'only "execution" and "judge" are read under "models"; other settings go in evals/models.json'
        place.note("models-ignored", cause)
    if not isinstance(written, dict):
        return (), None
    execution, judge = as_list(written.get("execution")), written.get("judge") or None
    if not all(isinstance(name, str) and name for name in (*execution, *([judge] if judge else []))):
        raise place.error('"models.execution" is a list of model names, and "models.judge" is one name')
    return tuple(dict.fromkeys(execution)), judge
