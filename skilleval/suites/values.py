"""The loose ways in which eval files spell lists, text, yes and no."""

import json
import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

from skilleval.checks.words import count_words
from skilleval.suites.place import Place, UnusableInput
from skilleval.suites.suite import Split

_YES = ("true", "yes", "y", "1", "trigger", "triggered", "should_trigger", "positive", "activate")
_NO = (
    *("false", "no", "n", "0", "no_trigger", "not_trigger", "not_triggered", "should_not_trigger"),
    *("negative", "no_activate"),
)
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("held_out", "heldout", "holdout", "validation", "val", "test"), "held_out"),
}
_SHORTEST_SENTENCE = 3
# Where what other tools' keys mean is written here.
_HOMES = {
    **dict.fromkeys(("env", "env_vars", "variables"), "environment.variables"),
    **dict.fromkeys(("timeout", "timeout_seconds", "timeout_sec", "max_seconds"), "limits.seconds"),
    **dict.fromkeys(("max_turns", "max_steps"), "limits.turns"),
    **dict.fromkeys(("tools", "allowed_tools"), "mocks.tools or mcp_servers, or as an only_tools check"),
    **dict.fromkeys(("runs", "trials", "repeats"), '"repeats" in evals/models.json'),
    **dict.fromkeys(("packages", "requirements", "dependencies"), "environment.python or environment.npm"),
    **dict.fromkeys(("context", "system", "system_prompt"), 'part of "prompt" or "history"'),
    "mcpServers": "mcp_servers",
}
# Keys that describe a case to its readers, and would change no run and no verdict.
_LABELS = (
    *("description", "title", "summary", "notes", "note", "comment", "comments", "rationale", "reason"),
    *("why", "tags", "category", "type", "kind", "difficulty", "priority", "version", "author", "source"),
    *("metadata", "schema"),
)


def as_list(value: Any) -> list[Any]:
    if value is None or value == "":
        return []
    return value if isinstance(value, list) else [value]


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON spells it."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_keyword(value: Any) -> str:
    """A name in one spelling: `regex-match`, `regexMatch` and `Regex match` are `regex_match`."""
    if (text := as_text(value).strip()).isidentifier() and text.islower():
        return text
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)
    return re.sub(r"[\s-]+", "_", parted).lower()


def as_truth(value: Any) -> bool | None:
    """None for anything that is not plainly yes or no."""
    word = as_keyword(value)
    return True if word in _YES else False if word in _NO else None


def first_value(written: dict[str, Any], keys: Iterable[str]) -> Any:
    return next((written[key] for key in keys if written.get(key) not in (None, "", [])), None)


def first_text(written: dict[str, Any], keys: Iterable[str]) -> str:
    return next((text for key in keys if isinstance(text := written.get(key), str) and text.strip()), "")


def excerpt(value: Any) -> str:
    text = " ".join(as_text(value).split())
    return text if len(text) <= 60 else f"{text[:59]}…"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The tail of a message about a word that is a slip away from a choice, and else nothing."""
    nearest = get_close_matches(word[:100], sorted(choices), n=1, cutoff=0.8)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""


def read_split(written: dict[str, Any], place: Place) -> Split | None:
    word = as_keyword(written.get("split"))
    if word and word not in _SPLITS:
        place.note("unknown-split", f'the split "{excerpt(word)}" is ignored; write "train" or "held_out"')
    return _SPLITS.get(word)


def text_of(value: Any, subject: str) -> str:
    if not (isinstance(value, str) and value.strip()) or "\0" in value:
        raise UnusableInput(f"{subject} must be text, not {excerpt(value) or 'empty'}")
    return value.strip()


def mapping_of(value: Any, subject: str) -> dict[str, Any]:
    if value and not isinstance(value, dict):
        raise UnusableInput(f"{subject} must be an object, not {excerpt(value)}")
    return value or {}


def variables_of(value: Any) -> dict[str, str]:
    variables = {name: as_text(held) for name, held in mapping_of(value, '"variables"').items()}
    for name, held in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or "\0" in held:
            raise UnusableInput(f'"{excerpt(name)}" cannot be an environment variable')
    return variables


def note_unknown_keys(
    written: dict[str, Any], known: Collection[str], place: Place, within: str = ""
) -> None:
    """Every key that is not read gets a finding, and a warning unless it is a mere label."""
    for key, value in written.items():
        if key in known or value in (None, "", [], {}):
            continue
        shown = excerpt(f"{within}.{key}" if within else key)
        if not within and _holds_sentences(value):
            cure = suggestion(key, known) or '; if they are assertions, move them under "assertions"'
            place.note("unknown-key", f'"{shown}" holds a list that is not graded{cure}')
        elif key in _LABELS or key.startswith(("_", "$", "x-")):
            place.note("label-unused", f'"{shown}" is for readers, and no run or judge sees it', "info")
        else:
            cure = f"; write it as {_HOMES[key]}" if key in _HOMES and not within else suggestion(key, known)
            place.note("unknown-key", f'"{shown}" is not read{cure}')


def _holds_sentences(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_sentences, value.values()))
    return isinstance(value, list) and any(map(_is_sentence, value))


def _is_sentence(item: Any) -> bool:
    if isinstance(item, dict):
        return "type" in item or any(map(_is_sentence, item.values()))
    return isinstance(item, str) and count_words(item) >= _SHORTEST_SENTENCE
