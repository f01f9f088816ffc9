"""Reading one case, in any dialect."""

from typing import Any

from msgspec.structs import replace

from skilleval.suites.assertions import PROHIBITIONS, read_assertion, read_prohibition, with_unique_labels
from skilleval.suites.case_programs import read_solution
from skilleval.suites.custom_keys import read_stand_ins
from skilleval.suites.inputs import case_inputs, check_files
from skilleval.suites.past_turns import read_history
from skilleval.suites.place import Place
from skilleval.suites.suite import Assertion, Case
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.values import (
    as_list,
    as_text,
    excerpt,
    first_text,
    first_value,
    note_unknown_keys,
    read_split,
    suggestion,
)
from skilleval.suites.world_keys import WORLD_KEYS, read_world, usable_world_keys, with_defaults

PROMPT_KEYS = (
    "prompt",
    "question",
    "input",
    "query",
    "task",
    "q",
    "user_prompt",
    "user_input",
    "user_message",
)
FILE_KEYS = ("files", "input_files")
ID_KEYS = ("id", "name", "eval_name")
VERDICT_KEYS = ("should_trigger", "expected_trigger", "shouldTrigger", "should_activate", "routing")
_EXPECTED_KEYS = ("expected_output", "ground_truth", "expected_answer", "expected_result")
_ASSERTION_KEYS = (
    "assertions",
    "expectations",
    "expected_behavior",
    "expected_behaviors",
    "expected_behaviour",
)
CASE_KEYS = frozenset(
    {*PROMPT_KEYS, *FILE_KEYS, *ID_KEYS, *_EXPECTED_KEYS, *_ASSERTION_KEYS, *PROHIBITIONS}
    | {"split", "history", "skill", "skill_name", *WORLD_KEYS, *VERDICT_KEYS}
)


def written_assertions(written: dict[str, Any]) -> list[Any]:
    """The items of every list of assertions, an identical list counting once."""
    lists: list[list[Any]] = []
    for holder in _holders(written):
        for key in _ASSERTION_KEYS:
            if (items := as_list(holder.get(key))) not in lists:
                lists.append(items)
    return [item for items in lists for item in items]


def can_be_graded(written: dict[str, Any]) -> bool:
    return any(
        first_value(written, keys) is not None for keys in (_ASSERTION_KEYS, _EXPECTED_KEYS, PROHIBITIONS)
    )


def read_prompt(written: dict[str, Any], place: Place) -> str:
    keys = [key for key in PROMPT_KEYS if as_text(written.get(key)).strip() and written[key] not in ([], {})]
    if not keys:
        near = next((key for key in written if key not in CASE_KEYS and suggestion(key, PROMPT_KEYS)), None)
        cure = f' ("{near}" is not read){suggestion(near, PROMPT_KEYS)}' if near else '; add "prompt"'
        raise place.error(f"no prompt{cure}")
    chosen = next((key for key in keys if not isinstance(written[key], dict | list)), None)
    if chosen is None:
        raise place.error(f'"{keys[0]}" must be text, not {excerpt(written[keys[0]])}')
    for key in keys:
        if written[key] != written[chosen]:
            place.note("second-prompt", f'"{chosen}" is the prompt, and "{key}" is not given to the model')
    return as_text(written[chosen])


def read_case(
    written: dict[str, Any], case_id: str, shared: dict[str, Any], files: SuiteFiles | None, place: Place
) -> Case:
    """`shared` is what the file sets for every case. Raises UnusableInput for a case that cannot be run."""
    prompt, history = read_prompt(written, place), read_history(written.get("history"), place)
    expected = _expected_output(written)
    own = [_assertion(item, files, place) for item in written_assertions(written)]
    if expected and not own:
        own = [Assertion(f"The response meets this expected outcome: {expected}")]
    stand_ins = {} if own else read_stand_ins(written, place)
    for key, assertions in stand_ins.items():
        own += assertions
        place.note("unknown-key", f'"{key}" is graded, for want of "assertions"; move its items there')
    note_unknown_keys(written, {*CASE_KEYS, *stand_ins}, place)
    common = [_assertion(item, files, place) for item in as_list(shared.get("common_assertions"))]
    prohibitions = [
        read_prohibition(key, item, place)
        for holder in _holders(written)
        for key in PROHIBITIONS
        for item in as_list(holder.get(key))
    ]
    keys = with_defaults(usable_world_keys(written, place), shared)
    solution = read_solution(keys.get("solution"), files, place)
    world = read_world(keys, files, place)
    inputs, code = case_inputs(first_value(written, FILE_KEYS), files, place)
    return Case(
        id=case_id,
        prompt=prompt,
        assertions=with_unique_labels([*own, *common, *prohibitions], place),
        expected_output=expected,
        split=read_split(written, place),
        files=inputs,
        history=history,
        replies=tuple(map(as_text, as_list(keys.get("replies")))),
        setup=_setup(keys.get("setup"), place),
        world=replace(world, workspace=world.workspace + code),
        solution=solution,
    )


def _assertion(written: Any, files: SuiteFiles | None, place: Place) -> Assertion:
    assertion = read_assertion(written, place)
    if assertion.kind == "command" and written.get("files"):
        return replace(assertion, files=check_files(written["files"], files, place))
    return assertion


def _holders(written: dict[str, Any]) -> list[dict[str, Any]]:
    return [written, *(value for key in _EXPECTED_KEYS if isinstance(value := written.get(key), dict))]


def _expected_output(written: dict[str, Any]) -> str:
    expected = first_value(written, _EXPECTED_KEYS)
    if isinstance(expected, dict):
        rest = {key: value for key, value in expected.items() if key not in (*_ASSERTION_KEYS, *PROHIBITIONS)}
        summary = first_text(rest, ("description", "text"))
        return summary.strip() if summary and len(rest) == 1 else as_text(rest or None)
    return "\n".join(map(as_text, as_list(expected))).strip()


def _setup(written: Any, place: Place) -> str | None:
    if written and not isinstance(written, str):
        place.note("setup-ignored", '"setup" is not run; write it as one shell script, in text')
        return None
    return written or None
