"""Reading rule cases: tests of the skill's own text."""

from typing import Any

from skilleval.project.errors import did_you_mean
from skilleval.skills.folder import SKILL_FILE
from skilleval.suites.place import Place
from skilleval.suites.suite import RuleCase, TextRule
from skilleval.suites.values import as_keyword, as_list, as_text, excerpt

_NEEDED_FIELD = {
    "file_exists": "path",
    "description_includes_any": "terms",
    "description_excludes_all": "terms",
    "body_includes_any": "terms",
    "body_excludes_all": "terms",
}


def is_rule_case(written: dict[str, Any]) -> bool:
    rules = as_list(written.get("rules"))
    return any(isinstance(rule, dict) and "kind" in rule for rule in rules) or (
        "routing" in written and "rules" in written
    )


def read_rule_case(written: dict[str, Any], case_id: str, place: Place) -> RuleCase:
    return RuleCase(case_id, place.file, tuple(_read_rule(rule, place) for rule in as_list(written["rules"])))


def _read_rule(written: Any, place: Place) -> TextRule:
    if not isinstance(written, dict):
        raise place.error(f'a rule is an object with a "kind", not {excerpt(written)}')
    kind = as_keyword(written.get("kind"))
    if kind not in _NEEDED_FIELD:
        raise place.error(f'no rule "{excerpt(kind)}"{did_you_mean(kind[:100], _NEEDED_FIELD)}')
    if not as_list(written.get(_NEEDED_FIELD[kind])):
        raise place.error(f'the rule "{kind}" needs "{_NEEDED_FIELD[kind]}"')
    terms = tuple(map(as_text, as_list(written.get("terms"))))
    return TextRule(kind, as_text(written.get("path")) or SKILL_FILE, terms)
