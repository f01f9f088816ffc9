"""A promptfoo test's variables. One that pastes a skill in is emptied, or the baseline would have it too."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skilleval.skills.discovery import is_skill_file
from skilleval.suites.formats.markers import SUITE_FOLDERS, is_data
from skilleval.suites.formats.promptfoo.nunjucks import render, variables_in
from skilleval.suites.formats.promptfoo.prompts import CODE_FILE
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written

_MOST_COMBINATIONS = 1000


@dataclass
class Variables:
    values: dict[str, Any] = field(default_factory=dict)
    skills: dict[str, str] = field(default_factory=dict)
    """By variable, the skill that it pastes in or names: a folder's path, or a name."""
    computed: set[str] = field(default_factory=set)
    """Those that a program would give."""


def combinations(test: Written, default: Written, files: TaskFiles, folder: Path) -> Iterator[Variables]:
    """A list of texts stands for one test with each, unless that is turned off."""
    written = _entries(default["vars"], files, folder) | _entries(test["vars"], files, folder)
    expands = not (test["options"]["disableVarExpansion"] or default["options"]["disableVarExpansion"]).flag()
    choices = [
        each.items()
        if expands and isinstance(each.value, list) and each and isinstance(each.value[0], str)
        else [each]
        for each in written.values()
    ]
    if math.prod(map(len, choices)) > _MOST_COMBINATIONS:
        raise test["vars"].error(f"its lists make more than the limit of {_MOST_COMBINATIONS:,} tests")
    for chosen in itertools.product(*choices):
        variables = Variables()
        for name, value in zip(written, chosen, strict=True):
            _read(variables, name, value, files, folder)
        for name, value in zip(written, chosen, strict=True):
            with suppress(Unsupported):
                if (
                    isinstance(value.value, str)
                    and set() < variables_in(value.value) <= variables.values.keys()
                ):
                    variables.values[name] = render(value.value, variables.values)
        yield variables


def _entries(written: Written, files: TaskFiles, folder: Path) -> dict[str, Written]:
    if isinstance(written.value, dict):
        return written.entries()
    paths = [files.locate(named, named.document.path.parent, folder) for named in written.items()]
    return {name: value for path in paths for name, value in files.document(path).entries().items()}


def _read(variables: Variables, name: str, written: Written, files: TaskFiles, folder: Path) -> None:
    text = variables.values[name] = written.value
    if not isinstance(text, str):
        return
    if not text.startswith("file://"):
        if (
            "\n" not in text
            and " " not in text
            and is_skill_file(Path(text).name)
            and Path(text).parent.name.strip(".")
        ):
            variables.skills[name] = Path(text).parent.name
        return
    variables.values[name] = ""
    if CODE_FILE.fullmatch(text) and not text.endswith((".rb", ".sh")):
        variables.computed.add(name)
        return
    path = files.locate(written, folder, written.document.path.parent)
    if skill := _skill_of(path, files):
        variables.skills[name] = str(skill)
    elif path.suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"):
        raise Unsupported(f"{path.name} would be pasted in as more than text")
    else:
        variables.values[name] = files.text(path).strip()


def _skill_of(path: Path, files: TaskFiles) -> Path | None:
    """The skill that a file is part of, as against lying among its tests."""
    for folder in path.parents:
        if not folder.is_relative_to(files.root):
            break
        if (folder / "SKILL.md").is_file():
            inner = path.relative_to(folder).parts
            return None if inner[0] in SUITE_FOLDERS or is_data(inner) else folder
    return None
