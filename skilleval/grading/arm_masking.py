"""Hiding from a judge what would tell it that a run had the skill. Every arm is treated alike."""

import re
from pathlib import PurePosixPath

from skilleval.checks.tool_names import canonical
from skilleval.execution.records import ToolStep
from skilleval.execution.staging import SKILL_FOLDER
from skilleval.skills.skill import Skill
from skilleval.suites.skill_only import is_named, private_names

_NEUTRAL_FOLDER = "/opt/files"
_INSTALLED_IN = r"(?:[\w.~${}/-]{0,200}/)?skills/"


class Mask:
    """`known` is all that the judge is told apart from the run. A name in it gives nothing away."""

    def __init__(self, skill: Skill | None = None, known: str = "") -> None:
        names = dict.fromkeys(each.name for each in (skill, *skill.skills)) if skill else {}
        self._names = [
            name for name in names if not is_named(re.sub("[-_]", " ", name), re.sub("[-_]", " ", known))
        ]
        self._skill_names = list(names)
        self._stand_ins: dict[str, str] = {}
        for number, file in enumerate(skill.tree if skill else (), 1):
            for name in ["SKILL.md"] if file.path == "SKILL.md" else private_names(file.path):
                if not is_named(PurePosixPath(name).name, known):
                    stand_in = f"file{number}{PurePosixPath(name).suffix}"
                    self._stand_ins |= {file.path: stand_in, name: stand_in}
        folders = [rf"{_INSTALLED_IN}{re.escape(name)}" for name in names]
        folders += [SKILL_FOLDER, "/plugin"] if skill and not is_named(SKILL_FOLDER, known) else []
        self._rules = [
            (folders, lambda _: _NEUTRAL_FOLDER),
            (list(map(re.escape, sorted(self._stand_ins, key=len, reverse=True))), self._stand_in),
            (list(map(_as_a_name, self._names)), lambda _: "[name]"),
        ]

    def __call__(self, text: str) -> str:
        for patterns, replacement in self._rules:
            if patterns:
                text = re.sub(
                    rf"(?<![A-Za-z0-9_.-])(?:{'|'.join(patterns)})(?![A-Za-z0-9_-])", replacement, text
                )
        return text

    def hides(self, step: ToolStep) -> bool:
        """Whether the call only loads the skill."""
        return canonical(step.tool) == "load_skill" and any(
            name in step.arguments for name in self._skill_names
        )

    def _stand_in(self, found: re.Match[str]) -> str:
        return self._stand_ins[found[0]]


def _as_a_name(name: str) -> str:
    """Ordinary words, such as `pdf` or `code review`, are hidden only where they are set as a name."""
    word, spaced = re.escape(name), re.escape(re.sub("[-_]", " ", name))
    before_skill = rf"(?i:{spaced}(?=[`*\"']* skill\b))"
    if re.search("[-_]", name):
        return f"(?i:{word})|{before_skill}"
    return rf"(?<=`){word}(?=`)|(?<=\s[$/]){word}(?![/.]\w)|{before_skill}"
