"""Other skills that runs may load: those that a suite names, and the siblings that its skill links to."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from skilleval.project.errors import UserError
from skilleval.project.paths import Project
from skilleval.skills.folder import SKILL_FILE
from skilleval.skills.reader import read_skill
from skilleval.skills.skill import Skill
from skilleval.skills.sources.lock import copy_folder, read_lock, sources_folder
from skilleval.suites.place import Place, UnusableInput
from skilleval.suites.shapes import without_suite_shapes
from skilleval.suites.world import Companion

_UPWARD_PATH = re.compile(r"(?<![\w.])(?>\.\./){1,6}+\w[\w.-]{0,80}(?:/\w[\w.-]{0,80}){0,3}")
_MOST_LINKED = 100


def linked_folders(skill: Skill) -> list[str]:
    """Folders outside the skill, as seen from its own, that a relative path in its text leads through."""
    texts = [("", skill.body)]
    texts += [
        (posixpath.dirname(file.path), file.text or "")
        for file in skill.files
        if b"../" in file.content and file.path.endswith((".md", ".txt", ".sh", ".py"))
    ]
    folders: dict[str, None] = {}
    for base, text in texts:
        for written in _UPWARD_PATH.findall(text) if "../" in text else ():
            parts = posixpath.normpath(posixpath.join(base, written.rstrip("."))).split("/")
            # `../name`, or `../../group/name` where skills are kept in groups.
            if 0 < (depth := parts.count("..")) <= 2 and len(parts) >= 2 * depth:
                folders["/".join(parts[: 2 * depth])] = None
    return list(folders)[:_MOST_LINKED]


def slug_finder(project: Project | None) -> Callable[[str], Path | None]:
    """Looks a slug up among a project's skills, fetching nothing."""

    @cache
    def folders() -> dict[str, Path]:
        from skilleval.skills.registry import local_folders

        if project is None or not project.root.is_dir():
            return {}
        pins = read_lock(project.lock_file).skills
        fetched = {slug: copy_folder(project, slug, pin.digest) for slug, pin in pins.items()}
        return fetched | local_folders(project)

    return lambda slug: folders().get(slug)


class Siblings:
    """The other skills around one skill, each read once."""

    def __init__(
        self,
        skill: Skill,
        own_folders: Sequence[Path],
        project: Project | None,
        reaches: Callable[[Path], bool],
        note_use: Callable[[Path], None],
        folder_of: Callable[[str], Path | None] | None,
    ) -> None:
        self._skill, self._own_folders, self._project = skill, own_folders, project
        self._reaches, self._note_use = reaches, note_use
        self._folder_of = folder_of
        self._read: dict[Path, Skill] = {}

    def listed_at(self, slug: str) -> Path | None:
        self._folder_of = self._folder_of or slug_finder(self._project)
        return self._folder_of(slug)

    def by_slug(self, slug: str) -> Skill:
        listed = self.listed_at(slug)
        if listed and self._project and self._is_fetched(listed):
            self._note_use(self._project.lock_file)
        # The project's owner may list a skill from anywhere, but a stranger may name only fetched ones.
        if listed and (self._is_fetched(listed) or (self._project and self._reaches(self._project.root))):
            return self._load(listed.resolve())
        return self.at(self._own_folders[0].parent / slug)

    def at(self, folder: Path) -> Skill:
        folder = Path(
            os.path.realpath(folder.parent if folder.name.lower() == SKILL_FILE.lower() else folder)
        )
        if not (self._reaches(folder) or folder.parent == self._own_folders[0].parent):
            raise UnusableInput("lies outside the project, and is not beside the skill")
        return self._load(folder)

    def linked(self, place: Place) -> Iterator[Companion]:
        own = self._own_folders[0]
        for path in linked_folders(self._skill):
            try:
                skill = (
                    self.by_slug(posixpath.basename(path)) if self._is_fetched(own) else self.at(own / path)
                )
            except UnusableInput as problem:
                if os.path.isfile(own / path / SKILL_FILE) and (own / path).resolve() != own:
                    place.note("sibling-unusable", f'runs do not get the linked skill "{path}": it {problem}')
            else:
                yield Companion(skill, path)

    def _is_fetched(self, folder: Path) -> bool:
        return bool(self._project and folder.resolve().is_relative_to(sources_folder(self._project)))

    def _load(self, folder: Path) -> Skill:
        if folder not in self._read:
            self._read[folder] = self._read_whole(folder)
        return self._read[folder]

    def _read_whole(self, folder: Path) -> Skill:
        if not any(os.path.isfile(folder / name) for name in (SKILL_FILE, SKILL_FILE.lower())):
            self._note_use(folder / SKILL_FILE)
            raise UnusableInput("is not a skill of the project, nor a folder with a SKILL.md")
        if any(own.is_relative_to(folder) for own in self._own_folders):
            raise UnusableInput("holds the skill under test, which the baseline must not get")
        self._note_use(folder)
        try:
            skill = read_skill(folder)
        except UserError as error:
            raise UnusableInput(f"cannot be read: {error}") from error
        if skill.name in (own.name for own in self._skill.skills):
            raise UnusableInput("has the name of the skill under test, which the baseline must not get")
        return without_suite_shapes(skill)
