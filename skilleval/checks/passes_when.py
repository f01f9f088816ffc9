"""The `passes_when` grammar: one comparison or one call, parsed and never evaluated as code."""

import re

from msgspec import Struct

from skilleval.checks.verdict import listed
from skilleval.project.errors import did_you_mean

METRICS = ("word_count", "paragraph_count", "heading_count", "sentence_count", "paragraph_1_sentence_count")
_TEXT_FUNCTIONS = ("contains", "not_contains", "matches_regex", "section_present")
_FORMS = {
    **{metric: f"{metric} < 100" for metric in METRICS},
    **{function: f'{function}("text")' for function in _TEXT_FUNCTIONS},
    "heading_order": 'heading_order("first", "second")',
    "no_sentence_exceeds": "no_sentence_exceeds(25)",
    "json_valid": "json_valid == true",
}
_NAME = re.compile(r"\s*(\w*)\s*")
_COMPARISON = re.compile(r"(<=|>=|==|!=|<|>)\s*([0-9]{1,15}(?:\.[0-9]+)?)")
_TRUTH = re.compile(r"(?:(==|!=)\s*(true|false))?", re.IGNORECASE)
_NUMBER_ARGUMENT = re.compile(r"\(\s*([0-9]{1,15})\s*\)")
_TEXT_ARGUMENT = re.compile(r"""\(\s*(["'])(.+)\1\s*\)""", re.DOTALL)


class Condition(Struct, frozen=True):
    name: str
    operator: str = "=="
    number: float = 1
    """What a metric is compared with. For `json_valid`, 1 is true."""
    arguments: tuple[str, ...] = ()


def parse_expression(text: str) -> Condition:
    """Raises ValueError, with the cure, for anything outside the grammar."""
    _, name, rest = _NAME.split(text.strip(), maxsplit=1)
    if name not in _FORMS:
        raise ValueError(f"passes_when has no {listed([name or text])}{did_you_mean(name[:100], _FORMS)}")
    if name in METRICS and (found := _COMPARISON.fullmatch(rest)):
        return Condition(name, found[1], float(found[2]))
    if name == "json_valid" and (found := _TRUTH.fullmatch(rest)):
        return Condition(name, found[1] or "==", float((found[2] or "true").lower() == "true"))
    if name == "no_sentence_exceeds" and (found := _NUMBER_ARGUMENT.fullmatch(rest)):
        return Condition(name, "<=", float(found[1]))
    if name in _TEXT_FUNCTIONS and (found := _TEXT_ARGUMENT.fullmatch(rest)):
        return Condition(name, arguments=(found[2],))
    if name == "heading_order" and (found := _TEXT_ARGUMENT.fullmatch(rest)):
        return Condition(name, arguments=tuple(re.split(rf"{found[1]}\s*,\s*{found[1]}", found[2])))
    raise ValueError(f"passes_when {listed([text])} is not one expression such as `{_FORMS[name]}`")
