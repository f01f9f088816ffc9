"""Reading one case, in any dialect."""

import re
from typing import Any

from skilleval.suites.assertions import PROHIBITIONS, read_assertion, read_prohibition, with_unique_labels
from skilleval.suites.place import Place
from skilleval.suites.stand_ins import WORD_LIST_KEYS, read_stand_ins
from skilleval.suites.suite import Assertion, Case, Turn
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
    | {"split", "history", "replies", "setup"}
)
# Other tools describe a scene under "setup". A command starts in lower case, unless it is R.
_SCENE = re.compile(r"\s*(?!R |Rscript )(?:[A-Z][A-Za-z'-]*[,:]? |[^\x00-\x7f])")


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


def read_case(written: dict[str, Any], case_id: str, common: list[Any], place: Place) -> Case:
    """A case without its input files."""
    expected = _expected_output(written)
    own = [read_assertion(item, place) for item in written_assertions(written)]
    if expected and not own:
        own = [Assertion(f"The response meets this expected outcome: {expected}")]
    stand_ins = {} if own else read_stand_ins(written, place)
    for key, assertions in stand_ins.items():
        own += assertions
        place.note("unknown-key", f'"{key}" is graded, for want of "assertions"; move its items there')
    note_unknown_keys(written, {*CASE_KEYS, *stand_ins}, place, WORD_LIST_KEYS)
    shared = [read_assertion(item, place) for item in common]
    prohibitions = [
        read_prohibition(key, item, place)
        for holder in _holders(written)
        for key in PROHIBITIONS
        for item in as_list(holder.get(key))
    ]
    return Case(
        id=case_id,
        prompt=read_prompt(written, place),
        assertions=with_unique_labels([*own, *shared, *prohibitions], place),
        expected_output=expected,
        split=read_split(written, place),
        history=tuple(_turn(turn, place) for turn in as_list(written.get("history"))),
        replies=tuple(map(as_text, as_list(written.get("replies")))),
        setup=_setup(written.get("setup"), place),
    )


def _holders(written: dict[str, Any]) -> list[dict[str, Any]]:
    return [written, *(value for key in _EXPECTED_KEYS if isinstance(value := written.get(key), dict))]


def _expected_output(written: dict[str, Any]) -> str:
    expected = first_value(written, _EXPECTED_KEYS)
    if isinstance(expected, dict):
        rest = {key: value for key, value in expected.items() if key not in (*_ASSERTION_KEYS, *PROHIBITIONS)}
        summary = first_text(rest, ("description", "text"))
        return summary.strip() if summary and len(rest) == 1 else as_text(rest or None)
    return "\n".join(map(as_text, as_list(expected))).strip()


def _turn(written: Any, place: Place) -> Turn:
    is_turn = isinstance(written, dict) and written.get("role") in ("user", "assistant")
    if not (is_turn and first_text(written, ["content"])):
        form = '{"role": "user" or "assistant", "content": text}'
        raise place.error(f'each item of "history" is {form}, not {excerpt(written)}')
    return Turn(written["role"], written["content"])


def _setup(written: Any, place: Place) -> str | None:
    if written and (not isinstance(written, str) or _SCENE.match(written)):
        cure = "write it as one shell command, or describe the scene in the prompt"
        place.note("setup-ignored", f'"setup" is not run; {cure}')
        return None
    return written or None
