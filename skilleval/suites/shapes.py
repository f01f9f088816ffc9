"""Files that give away how a skill is graded, known by their shape whatever tool they were written for."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from skilleval.project.document_limits import MAX_DOCUMENT_BYTES
from skilleval.project.documents import parse_json
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.plain_yaml import parse_yaml
from skilleval.skills.skill import Skill
from skilleval.suites.values import as_keyword

_DATA_FILE = re.compile(
    r"\.(json[lc5]?|ndjson|ya?ml|toml|csv|tsv)(?:\.(?:bak|orig|old|example)|~)?$", re.IGNORECASE
)
_ASKING = frozenset(
    {
        "prompt",
        "question",
        "input",
        "inputs",
        "query",
        "q",
        "task",
        "instruction",
        "turns",
        "vars",
        "messages",
    }
    | {"user_prompt", "user_input", "user_message", "execution", "scenario"}
)
_GRADING = re.compile(
    r"assert(?:ions)?|expectations|graders|scorers|should_(?:not_)?trigger\w*|expected_trigger"
)
# Worked examples and question banks, which a skill may ship for its own use, have these too.
_ANSWERING = re.compile(
    r"expect(?:ed)?(?:_(?:output|answer|result|response|outcome|behaviou?r|contain|keyword)s?)?|ground_truth"
    r"|rubric|checks|ideal|(?:success_|pass_|acceptance_|evaluation_)?criteria|must_not"
    r"|(?:must|should)_(?:not_)?(?:contain|include)"
)
_MAY_GRADE = b"assert expect evidence ground grader scorer rubric checks ideal criteria must should".split()
# Cases in prose, and one tool's hidden test, have no shape but their name.
_NAMED_AS_A_SUITE = re.compile(r"(?:^|/)(?:(?i:(?:evals?|eval[_-]cases)\.(?:md|txt))|EVAL\.tsx?)$")
_GRADING_ALONE = ({"assertions"}, {"graders"}, {"passed", "evidence"})
_KEY = re.compile(r"""(?:^[ \t-]*+|[{,]\s*+)["']?([\w-]{1,40})["']?[ \t]*[:=]""", re.MULTILINE)


def is_shaped_like_a_suite(file: File, skill: Skill) -> bool:
    """Whether a file holds requests beside their checks, or checks or answers that the skill never uses."""
    is_suspect = bool(_NAMED_AS_A_SUITE.search(file.path))
    for keys in _key_sets(file):
        names = {_spelled(key) for key in keys}
        if names & _ASKING or any(name.startswith("should_not_trigger") for name in names):
            if any(map(_GRADING.fullmatch, names)):
                return True
            is_suspect = is_suspect or any(map(_ANSWERING.fullmatch, names))
        is_suspect = is_suspect or any(map(names.issuperset, _GRADING_ALONE))
    return is_suspect and not any(posixpath.basename(file.path) in each.body for each in skill.skills)


def without_suite_shapes(skill: Skill) -> Skill:
    return replace(
        skill, files=tuple(file for file in skill.files if not is_shaped_like_a_suite(file, skill))
    )


@lru_cache(maxsize=1024)
def _spelled(key: str) -> str:
    return as_keyword(key[:100].strip('" _\r'))


def _key_sets(file: File) -> Iterator[list[str]]:
    """The keys of each record in a data file."""
    if not (found := _DATA_FILE.search(file.path)):
        return
    # Keys are ASCII, so they can be told in any encoding.
    content, ending = file.content[:MAX_DOCUMENT_BYTES].replace(b"\0", b""), found[1].lower()
    if not any(map(content.lower().__contains__, _MAY_GRADE)):
        return
    text = content.decode("ascii", errors="ignore")
    if ending in ("csv", "tsv"):
        yield re.split(r"[,;\t]", text.partition("\n")[0])
        return
    if ending in ("json", "yaml", "yml"):
        with suppress(UserError):
            yield from _records((parse_json if ending == "json" else parse_yaml)(text, ""))
            return
    # A half-written suite gives away as much as a sound one.
    yield _KEY.findall(text)


def _records(value: Any) -> Iterator[list[str]]:
    if isinstance(value, dict):
        # The properties of a JSON Schema describe a suite and are not one.
        yield [
            key
            for key, held in value.items()
            if not (isinstance(held, dict) and held.keys() & {"type", "$ref"})
        ]
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        if isinstance(item, dict | list):
            yield from _records(item)
