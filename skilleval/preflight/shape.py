"""What a body is made of: instructions, reference material or source code."""

import re
from collections.abc import Iterator, Sequence

from skilleval.preflight.outline import SHELL_LANGUAGES, Line
from skilleval.preflight.vocabulary import word_lists
from skilleval.project.errors import Finding
from skilleval.skills.skill import Skill

_MANUAL_LINES = 200
_MANUAL_SHARE = 0.85
_LIBRARY_LINES = 25
_LIBRARY_SHARE = 0.5
_LIBRARY_DEFINITIONS = 3

_NOT_PROGRAMS = SHELL_LANGUAGES | {"markdown", "md", "text", "json", "yaml", "yml", "mermaid"}
_DEFINITION = re.compile(
    r"\s*(?:(?:export|default|public|private|static|async|pub|abstract) )*"
    r"(?:(?:def|class|function|func|fn|impl|struct) [\w(]|const \w+ = (?:async )?\([^)]*\) =>)"
)
_STEP = re.compile(r"\W*(?:(?:step|phase|stage) ?\d|步骤|第.步)")
_FIRST_WORD = re.compile(r"[\s>*_+\[\]-]*(\d+[.)]|[a-z']+)")
_COMMANDING = re.compile(
    r"\b(?:must|never|always|should|do not|don't)\b|必须|不要|禁止|不得|应|请|ください|こと$"
)


def is_instruction(line: Line) -> bool:
    """Whether a line tells the agent what to do: a numbered step, an imperative or a rule."""
    if line.block or line.heading_level:
        return False
    first = _FIRST_WORD.match(line.lowered)
    return bool(first and (first[1] in word_lists("lines")["imperatives"] or first[1][0].isdigit())) or bool(
        _COMMANDING.search(line.lowered)
    )


def check_shape(skill: Skill, lines: Sequence[Line]) -> Iterator[Finding]:
    content = [line for line in lines if not line.heading_level]
    if len(lines) > _MANUAL_LINES:
        material = sum(not is_instruction(line) for line in _outside_steps(lines))
        if material > _MANUAL_LINES and material >= _MANUAL_SHARE * len(lines):
            message = (
                f"{material:,} of {len(lines):,} lines are code, tables or explanation, loaded on every "
                "use; keep the instructions here and move the rest to references/"
            )
            yield Finding("warning", "reference-manual", message, skill.file_name)
    code = [line for line in content if line.block and line.language not in _NOT_PROGRAMS]
    if len(code) >= max(_LIBRARY_LINES, _LIBRARY_SHARE * len(content)):
        yield from _library(skill, code, len(content))


def _outside_steps(lines: Sequence[Line]) -> Iterator[Line]:
    """The commands and templates under a heading such as "Step 2" are part of a procedure."""
    step_level = 0
    for line in lines:
        if line.heading_level and (not step_level or line.heading_level <= step_level):
            step_level = line.heading_level if _STEP.match(line.heading) else 0
        if not step_level:
            yield line


def _library(skill: Skill, code: Sequence[Line], total: int) -> Iterator[Finding]:
    definitions = [line for line in code if _DEFINITION.match(line.text) and "template" not in line.heading]
    defining_blocks = {line.block for line in definitions}
    size = sum(line.block in defining_blocks for line in code)
    if len(definitions) >= _LIBRARY_DEFINITIONS and size >= max(_LIBRARY_LINES, _LIBRARY_SHARE * total):
        message = (
            f"{size:,} of {total:,} lines define {len(definitions)} classes and functions, which an "
            "agent can only read; ship them under scripts/, or say what to do instead"
        )
        yield Finding("warning", "library-as-skill", message, skill.file_name, definitions[0].number)
