"""What a suite may read from disk, and which of it a run may see."""

import os
import posixpath
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from skilleval.project.documents import read_document, read_text
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG, Project
from skilleval.skills.entry import SkillEntry
from skilleval.skills.folder import (
    SKILL_FILE,
    TOOL_FOLDERS,
    check_limits,
    holds_keys,
    is_project_file,
    list_tree,
    read_file,
)
from skilleval.skills.skill import Skill
from skilleval.suites.companions import Siblings
from skilleval.suites.place import Place, UnusableInput
from skilleval.suites.world import Companion

_SKILL_TEXT = {name.lower() for name in (SKILL_FILE, IMPROVED_SKILL, IMPROVEMENT_LOG)}
_DATA_UNDER_EVALS = re.compile(r"evals/[^/]+\.(json|ya?ml)")
_ANY_SUITE = re.compile(
    r"(^|/)(evals|evals/eval|evals/cases/[^/]+)\.(json|ya?ml)$|(^|/)evals/samples/[^/]+\.md$"
)
_FIXTURE_FOLDERS = ("evals/files/", "evals/fixtures/")
_HOLDS_ANSWERS = "holds assertions or answers, which no run may see"
_IS_THE_SKILL = "is the skill or the project itself, which the baseline must not see"


class SuiteFiles:
    """One skill's suites reach the disk through this. Paths are absolute."""

    def __init__(
        self,
        entry: SkillEntry,
        skill: Skill,
        project: Project | None = None,
        known_secrets: Collection[Path] = (),
        folder_of: Callable[[str], Path | None] | None = None,
    ) -> None:
        self.entry = entry
        self.skill = skill
        self.folder = entry.folder.resolve()
        self.project = Project(project.root.resolve()) if project else None
        self._skill_folders = (self.folder, *(member.resolve() for member in entry.members))
        self._suite_folders = [path.resolve().parent for path in entry.suite_files]
        around = [self.project.root] if self.project else []
        self._roots = [self.folder, *around, *([entry.repository.resolve()] if entry.repository else [])]
        self._read: dict[Path, File] = {}
        self._bytes = 0
        self.suites: set[Path] = set()
        """Files that hold assertions, which are never an input."""
        self._known_secrets = known_secrets
        self.secrets: set[Path] = set()
        """Solutions and the files of checks. No folder brings one to a run."""
        self.hidden: set[Path] = set()
        """Other files and folders that are taken out of the skill."""
        self.used: set[Path] = set()
        self.given_in_folders: set[Path] = set()
        self.looked_outside: set[Path] = set()
        self.siblings = Siblings(
            skill, self._skill_folders, self.project, self.reaches, self.note_use, folder_of
        )

    def leave_the_project(self) -> None:
        """A fetched skill lies under workspaces/, and its author has no claim on the user's project."""
        if self.project and self.folder.is_relative_to(self.project.workspaces):
            self._roots = [root for root in self._roots if root.is_relative_to(self.project.workspaces)]

    def reaches(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._roots))

    @property
    def roots(self) -> list[Path]:
        """The skill's folder, then the project and the repository, if the suite may reach into them."""
        return list(dict.fromkeys(self._roots))

    def shown(self, path: Path) -> str:
        """From the skill's folder, or else the project or the repository."""
        path = Path(os.path.realpath(path.parent), path.name)
        root = next(filter(path.is_relative_to, self._roots), path.parent)
        return path.relative_to(root).as_posix()

    def text(self, path: Path) -> str:
        return read_text(self._of_the_suite(path), self.shown(path))

    def document(self, path: Path) -> Any:
        return read_document(self._of_the_suite(path), self.shown(path))

    def given(self, path: Path, staged_as: str, place: Place | None = None) -> tuple[File, ...]:
        """A file or a folder for a run. What is left out is noted at the place. Raises UnusableInput."""
        target = self._existing(path)
        if target.parent == self.folder and target.name.lower() == SKILL_FILE.lower():
            # Authors list it to mean "with the skill", and that arm has it anyway.
            return self._leave_out(staged_as, _IS_THE_SKILL, place)
        if reason := self._why_withheld(target):
            raise UnusableInput(reason)
        if target.is_file():
            return (self._file(target, staged_as),)
        files: list[File] = []
        for source, staged in self._below(target, staged_as):
            if reason := self._why_left_out(source, target):
                self._leave_out(staged, reason, place)
            else:
                self.given_in_folders.add(source)
                files.append(self._file(source, staged))
        return tuple(files)

    def secret(self, path: Path, staged_as: str) -> tuple[File, ...]:
        """A file or a folder for a check or a solution. Raises UnusableInput."""
        target = self._existing(path)
        if reason := self._why_private(target):
            raise UnusableInput(reason)
        found = [(target, staged_as)] if target.is_file() else self._below(target, staged_as)
        found = [(source, staged) for source, staged in found if not self._why_private(source)]
        self.secrets.update(source for source, _ in found)
        return tuple(self._file(source, staged) for source, staged in found)

    def companion(self, named: str | Path) -> Companion:
        """Another skill, by its slug or its folder. Raises UnusableInput."""
        return Companion(self.siblings.by_slug(named) if isinstance(named, str) else self.siblings.at(named))

    def hides(self, path: Path) -> bool:
        """Whether it belongs to a suite, and so to no skill."""
        return (
            path in self.suites or path in self.secrets or not self.hidden.isdisjoint((path, *path.parents))
        )

    def note_use(self, target: Path) -> None:
        self.used.add(target)
        if not target.is_relative_to(self.folder):
            self.looked_outside.add(target)

    def _of_the_suite(self, path: Path) -> Path:
        try:
            target = self._existing(path)
            if reason := self._why_private(target):
                raise UnusableInput(reason)
        except UnusableInput as problem:
            raise UserError(f"{self.shown(path)}: it {problem}") from problem
        if target.name.lower() not in _SKILL_TEXT:
            self.suites.add(target)
        return target

    def _existing(self, path: Path) -> Path:
        target = Path(os.path.realpath(path))
        if not self.reaches(target):
            raise UnusableInput(f"lies outside the skill{' and the project' if len(self.roots) > 1 else ''}")
        self.note_use(target)
        if not (os.path.isfile(target) or os.path.isdir(target)):
            raise UnusableInput("is missing")
        return target

    @staticmethod
    def _below(folder: Path, staged_as: str) -> list[tuple[Path, str]]:
        return [
            ((folder / inner).resolve(), posixpath.normpath(posixpath.join(staged_as, inner)))
            for inner in list_tree(folder, is_fixture=True)
        ]

    @staticmethod
    def _leave_out(staged: str, reason: str, place: Place | None) -> tuple[()]:
        if place:
            place.note("input-withheld", f'"{staged}" is left out of the input files: it {reason}')
        return ()

    def _why_left_out(self, source: Path, given_folder: Path) -> str | None:
        # Any data file straight under evals/ may be a suite, so it is an input only if named itself.
        is_secret = source in self.secrets or source in self._known_secrets
        if is_secret or _DATA_UNDER_EVALS.fullmatch(self.shown(source)):
            return _HOLDS_ANSWERS
        if any(
            source.is_relative_to(own) and not given_folder.is_relative_to(own) for own in self._skill_folders
        ):
            return _IS_THE_SKILL
        return self._why_withheld(source)

    def _why_withheld(self, target: Path) -> str | None:
        path = self.shown(target)
        if target in self.suites or (_ANY_SUITE.search(path) and not path.startswith(_FIXTURE_FOLDERS)):
            return _HOLDS_ANSWERS
        if target in self._skill_folders or (
            target.parent in self._skill_folders and target.name.lower() in _SKILL_TEXT
        ):
            return _IS_THE_SKILL
        if (
            not target.is_relative_to(self.folder)
            and _DATA_UNDER_EVALS.fullmatch(path)
            and not is_project_file(path)
        ):
            return "lies where the project keeps its suites; move it to evals/files/"
        return self._why_private(target)

    def _why_private(self, target: Path) -> str | None:
        path = self.shown(target)
        is_fixture = "/evals/" in f"/{path}"
        if path == ".":
            return _IS_THE_SKILL
        if TOOL_FOLDERS.intersection(path.split("/")) or (holds_keys(path) and not is_fixture):
            return "may hold keys"
        if self.project and target == self.project.root / path and is_project_file(path):
            return "is one of the project's settings or results"
        near = [self.folder, *(folder for folder in self._suite_folders if folder not in self._roots)]
        if "/." in f"/{path}" and not (is_fixture or any(map(target.is_relative_to, near))):
            return "is a hidden file of the project; copy it to evals/files/"
        return None

    def _file(self, source: Path, staged_as: str) -> File:
        if source not in self._read:
            self._bytes += source.stat().st_size
            check_limits("the cases' input files", len(self._read) + 1, self._bytes)
            self._read[source] = read_file(source, staged_as)
            self.note_use(source)
        file = self._read[source]
        return file if file.path == staged_as else File(staged_as, file.content, file.executable)
