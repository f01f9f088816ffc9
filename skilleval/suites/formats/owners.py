"""Which skill or bundle each task of another tool's suite goes to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from skilleval.skills.discovery import find_skills, skill_name
from skilleval.suites.formats.markers import HARBOR, PLUGIN_EVAL, SUITE_FOLDERS
from skilleval.suites.formats.plugins import is_plugin, plugin_skills
from skilleval.suites.formats.task_index import TaskClaim

# These test much besides skills, so a skill that is merely installed in the repository is not theirs.
_GENERAL_TOOLS = ("promptfoo", HARBOR)


class Owner(Struct, frozen=True):
    folder: Path
    members: tuple[Path, ...] = ()
    """Empty for a single skill."""
    task: Path | None = None
    """The Harbor task that ships these skills."""


class Owners:
    """All the skills under one root. Every path is resolved."""

    def __init__(self, root: Path, skills: Iterable[Path]) -> None:
        self._root, self._skills = root, set(skills)
        self._by_folder_name: dict[str, list[Path]] = defaultdict(list)
        for skill in sorted(self._skills):
            self._by_folder_name[skill.name].append(skill)

    @cached_property
    def _by_declared_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = defaultdict(list)
        for skill in sorted(self._skills):
            found[skill_name(skill)].append(skill)
        return found

    @cached_property
    def _below(self) -> dict[Path, list[Path]]:
        found: dict[Path, list[Path]] = defaultdict(list)
        for skill in sorted(self._skills):
            for folder in (skill, *skill.parents):
                found[folder].append(skill)
        return found

    def named(self, name: str, near: Path, by_folder_only: bool = False) -> Path | None:
        """The one skill of that name or path. Of namesakes, the nearest, and then one in no hidden folder."""
        if os.path.isabs(name):
            return Path(name) if Path(name) in self._skills else None
        name = name.rpartition(":")[2]
        found = self._by_folder_name.get(name) or (
            [] if by_folder_only else self._by_declared_name.get(name, [])
        )
        if len(found) < 2:
            return found[0] if found else None
        ranks = sorted(
            (-len(os.path.commonpath([skill, near])), self._is_hidden(skill), skill) for skill in found
        )
        return ranks[0][2] if ranks[0][:2] != ranks[1][:2] else None

    def named_by(self, task: TaskClaim, start: Path, tool: str) -> Owner | None:
        """The owner that the task itself, or the path of its suite, names."""
        if tool == HARBOR and task.skills:
            return Owner(Path(task.skills[0]), tuple(find_skills(Path(task.skills[0]))), start.parent)
        if tool == PLUGIN_EVAL and task.skills:
            return self._plugin(Path(task.skills[0]))
        meant = list(dict.fromkeys(skill for name in task.skills for skill in self._meant(name, start)))
        if len(meant) == 1:
            return Owner(meant[0])
        words = [*task.hints, *self._words_in(start)]
        hinted = (self.named(word, start, by_folder_only=word not in task.hints[:1]) for word in words)
        if skill := next((each for each in hinted if each and (not meant or each in meant)), None):
            return Owner(skill)
        return self._bundle(meant) if meant else None

    def _words_in(self, start: Path) -> list[str]:
        """Those of a suite's path that may be a skill's name, the nearest first."""
        parts = [*start.stem.split("."), *reversed(start.relative_to(self._root).parts[:-1])]
        bare = [re.sub(r"[-_](evals?|tests?)$", "", part) for part in parts]
        return [word for word in (*parts, *bare) if word not in SUITE_FOLDERS]

    def around(self, task: TaskClaim, start: Path, tool: str) -> Owner | None:
        """The only skill, or the plugin, in the nearest folder around the suite that holds any."""
        if task.skills:
            return None
        for folder in start.parents:
            skills = self._below.get(folder, [])
            visible = [skill for skill in skills if not self._is_hidden(skill, folder)]
            skills = visible if visible or tool in _GENERAL_TOOLS else skills
            if len(skills) == 1:
                return Owner(skills[0])
            if skills or folder == self._root:
                return self._plugin(folder) if is_plugin(folder) else self._only_plugin(folder, skills)
        return None

    def _only_plugin(self, top: Path, skills: Sequence[Path]) -> Owner | None:
        common = Path(os.path.commonpath(skills)) if skills else top
        folders = [folder for folder in (common, *common.parents) if top in folder.parents]
        return next((self._plugin(folder) for folder in folders if is_plugin(folder)), None)

    def _meant(self, name: str, start: Path) -> list[Path]:
        if skill := self.named(name, start):
            return [skill]
        return self._below.get(Path(name), []) if os.path.isabs(name) else []

    def _plugin(self, folder: Path) -> Owner | None:
        members = tuple(skill.resolve() for skill in plugin_skills(folder))
        if len(members) < 2:
            return Owner(members[0]) if members else None
        return Owner(folder, members)

    def _bundle(self, members: Sequence[Path]) -> Owner:
        """A plugin's skills are the plugin, whichever tool's suite lists them."""
        common = Path(os.path.commonpath(members))
        folders = (folder for folder in (common, *common.parents) if folder.is_relative_to(self._root))
        plugin = next((self._plugin(folder) for folder in folders if is_plugin(folder)), None)
        return (
            plugin
            if plugin and set(plugin.members) == set(members)
            else Owner(common, tuple(sorted(members)))
        )

    def _is_hidden(self, skill: Path, top: Path | None = None) -> bool:
        return "/." in skill.as_posix().removeprefix((top or self._root).as_posix())
