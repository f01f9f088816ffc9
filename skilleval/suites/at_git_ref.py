"""A skill and its suite as they were at a git ref."""

import os
import posixpath
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path

from msgspec.structs import replace

from skilleval.project.errors import UserError
from skilleval.project.paths import GENERATED_FOLDERS, Project
from skilleval.skills.discovery import is_skill_file
from skilleval.skills.entry import SkillEntry
from skilleval.skills.skill import Skill
from skilleval.skills.sources.git import GitError, find_commit, list_commit, run_git
from skilleval.skills.sources.lock import LOCK_FILE, copy_folder, read_lock, sources_folder
from skilleval.skills.sources.tree import read_members, write_tree
from skilleval.suites.locate import SUITE_ENDINGS
from skilleval.suites.suite import Suite
from skilleval.suites.suite_format import format_of


def resolve_ref(folder: Path, ref: str) -> str:
    """The commit that a ref names. CI checkouts often have a branch only as `origin/REF`."""
    if commit := find_commit(folder, ref) or find_commit(folder, f"origin/{ref}"):
        return commit
    _repository_of(folder, ref)
    raise UserError(
        f"against={ref}: no such branch, tag or commit; `git fetch origin {ref}` brings it "
        "(in GitHub Actions, check out with fetch-depth: 0)"
    )


def entry_at(entry: SkillEntry, ref: str, project: Project | None) -> tuple[Skill, Suite] | None:
    """None if there was no such skill then, or it was unreadable. The working tree is left as it is.

    Its cases hold their inputs, mocks and companions as they were then too.
    """
    folder = entry.folder.resolve()
    fetched = project is not None and folder.is_relative_to(sources_folder(project).resolve())
    anchor = project.root.resolve() if project and fetched else folder
    repository = _repository_of(anchor, ref)
    with tempfile.TemporaryDirectory(prefix="skilleval-history-") as scratch:
        past = _Checkout(repository, resolve_ref(anchor, ref), Path(scratch, repository.name).resolve())
        try:
            old_project = past.restore_project(project, entry.slug) if project else None
            if project and old_project and fetched:
                copy = _pinned_copy(project, old_project, entry.slug, ref)
                old = replace(entry, folder=copy) if copy else None
            else:
                old = past.restore_entry(entry, project)
            return _read(past, old, project, old_project) if old else None
        except UserError as error:
            raise UserError(f"at {ref}: {error}") from error


def _repository_of(folder: Path, ref: str) -> Path:
    try:
        return Path(os.fsdecode(run_git(folder, "rev-parse", "--show-toplevel")).rstrip("\r\n")).resolve()
    except GitError as error:
        raise UserError(f"against={ref}: {error}; commit the skill to git, or leave out against=") from error


class _Checkout:
    """Parts of one commit, written out under a scratch folder."""

    def __init__(self, repository: Path, commit: str, top: Path) -> None:
        self._repository, self._commit, self._top = repository, commit, top
        self._asked: set[Path] = set()

    def place_of(self, path: Path) -> Path:
        """Where a path of today is written out. One outside the repository has no past, and stays."""
        path = path.resolve()
        return (
            self._top / path.relative_to(self._repository) if path.is_relative_to(self._repository) else path
        )

    def restore_project(self, project: Project, slug: str) -> Project:
        old = Project(self.place_of(project.root))
        suites = [f"evals/{slug}{ending}" for endings in SUITE_ENDINGS for ending in endings]
        self.restore(old.root / name for name in ("dodo.py", "evals/models.json", LOCK_FILE, *suites))
        return old

    def restore(self, places: Iterable[Path]) -> bool:
        """Whether any of them was asked for now for the first time."""
        new = {place for place in places if self._top in place.parents} - self._asked
        self._asked |= new
        if new:
            self._restore(sorted(place.relative_to(self._top).as_posix() for place in new))
        return bool(new)

    def restore_entry(self, entry: SkillEntry, project: Project | None) -> SkillEntry | None:
        folder = entry.folder.resolve()
        path = folder.relative_to(self._repository).as_posix()
        is_root = project is not None and folder == project.root.resolve()
        generated = [posixpath.normpath(f"{path}/{name}") + "/" for name in GENERATED_FOLDERS if is_root]
        self._restore([] if path == "." else [path], tuple(generated))
        members, suites = ([*map(self.place_of, paths)] for paths in (entry.members, entry.suite_files))
        # Another tool's suite finds its parts by listing the folders around it.
        self.restore(
            [*members, *suites, *(suite.parent for suite in suites), *self._parts_of(entry.suite_files)]
        )
        existed = [suite.is_file() for suite in suites]
        old = replace(
            entry,
            folder=self._top / path,
            members=tuple(filter(_is_skill, members)),
            suite_files=tuple(compress(suites, existed)),
            shares=tuple(compress(entry.shares, existed)),
            repository=self.place_of(entry.repository) if entry.repository else None,
        )
        return old if old.members or _is_skill(old.folder) else None

    def _parts_of(self, suites: Sequence[Path]) -> list[Path]:
        found = [(path, suite_format) for path in suites if (suite_format := format_of(path))]
        return [self.place_of(part) for path, suite_format in found for part in suite_format.parts(path)]

    def _restore(self, paths: Sequence[str], left_out: tuple[str, ...] = ()) -> None:
        tree = list_commit(self._repository, self._commit, paths)
        members = [member for member in tree.members if not member.path.startswith(left_out)]
        write_tree(self._top, read_members(tree, members, ""))


def _is_skill(folder: Path) -> bool:
    return folder.is_dir() and any(map(is_skill_file, os.listdir(folder)))


def _pinned_copy(project: Project, old_project: Project, slug: str, ref: str) -> Path | None:
    pin = read_lock(old_project.lock_file).skills.get(slug)
    if pin is None:
        return None
    copy = copy_folder(project, slug, pin.digest)
    if not copy.is_dir():
        raise UserError(f"the store has no copy of {pin.source} as it was pinned then; build {ref} once")
    return copy


def _read(
    past: _Checkout, old: SkillEntry, project: Project | None, old_project: Project | None
) -> tuple[Skill, Suite] | None:
    # Imported here so that resolving a ref while the tasks load stays cheap.
    from skilleval.skills.reader import read_skill
    from skilleval.suites.companions import slug_finder
    from skilleval.suites.reader import read_with_sources, relative_inputs
    from skilleval.suites.shapes import without_suite_shapes

    today = slug_finder(project)

    def folder_of(slug: str) -> Path | None:
        folder = today(slug)
        if folder and project and old_project and folder.is_relative_to(sources_folder(project)):
            pin = read_lock(old_project.lock_file).skills.get(slug)
            return copy_folder(project, slug, pin.digest) if pin else None
        return past.place_of(folder) if folder else None

    # The past cannot be mended, so its mistakes must not stop the change that mends them.
    try:
        while True:
            # Only reading the suite tells which files around the skill it needs.
            skill, suite, outside = read_with_sources(old, old_project, folder_of)
            if not past.restore(outside):
                return skill, replace(
                    suite, outside_inputs=relative_inputs(old_project, outside) if old_project else ()
                )
    except UserError:
        with suppress(UserError):
            return without_suite_shapes(read_skill(old.folder)), Suite()
        return None
