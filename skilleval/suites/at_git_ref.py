"""A skill and its suite as they were at a git ref."""

import os
import posixpath
import tempfile
from collections.abc import Sequence
from pathlib import Path

from skilleval.project.errors import UserError
from skilleval.project.paths import GENERATED_FOLDERS, Project
from skilleval.skills.discovery import is_skill_file
from skilleval.skills.skill import Skill
from skilleval.skills.sources.git import GitError, find_commit, list_commit, run_git
from skilleval.skills.sources.lock import LOCK_FILE, copy_folder, read_lock, sources_folder
from skilleval.skills.sources.tree import read_members, write_tree
from skilleval.suites.suite import Suite


def resolve_ref(folder: Path, ref: str) -> str:
    """The commit that a ref names. CI checkouts often have a branch only as `origin/REF`."""
    if commit := find_commit(folder, ref) or find_commit(folder, f"origin/{ref}"):
        return commit
    _repository_of(folder, ref)
    raise UserError(
        f"against={ref}: no such branch, tag or commit; `git fetch origin {ref}` brings it "
        "(in GitHub Actions, check out with fetch-depth: 0)"
    )


def skill_at(
    folder: Path, ref: str, project: Project | None, slug: str, own_cases: bool = True
) -> tuple[Skill, Suite] | None:
    """None if there was no such skill then, or it was unreadable. The working tree is left as it is."""
    folder = folder.resolve()
    fetched = project is not None and folder.is_relative_to(sources_folder(project).resolve())
    anchor = project.root.resolve() if project and fetched else folder
    repository = _repository_of(anchor, ref)
    with tempfile.TemporaryDirectory(prefix="skilleval-history-") as scratch:
        past = _Checkout(repository, resolve_ref(anchor, ref), Path(scratch, repository.name))
        try:
            old_project = past.restore_project(project, slug) if project else None
            if project and old_project and fetched:
                old_folder = _pinned_copy(project, old_project, slug, ref)
            else:
                old_folder = past.restore_skill(folder, project)
            return _read(past, old_folder, old_project, slug, own_cases) if old_folder else None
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

    def restore_project(self, project: Project, slug: str) -> Project:
        root = project.root.resolve()
        if not root.is_relative_to(self._repository):
            # The skill has a repository of its own, which holds no history of the project's files.
            return project
        old = Project(self._top / root.relative_to(self._repository))
        suites = [f"evals/{slug}.{ending}" for ending in ("json", "yaml", "yml")]
        self.restore_files(old, ["dodo.py", "evals/models.json", LOCK_FILE, *suites])
        return old

    def restore_files(self, old: Project, relative_paths: Sequence[str]) -> None:
        if relative_paths and old.root.is_relative_to(self._top):
            root = old.root.relative_to(self._top)
            self._restore([(root / path).as_posix() for path in relative_paths])

    def restore_skill(self, folder: Path, project: Project | None) -> Path | None:
        path = folder.relative_to(self._repository).as_posix()
        is_root = project is not None and folder == project.root.resolve()
        generated = [posixpath.normpath(f"{path}/{name}") + "/" for name in GENERATED_FOLDERS if is_root]
        self._restore([] if path == "." else [path], tuple(generated))
        old = self._top / path
        return old if old.is_dir() and any(map(is_skill_file, os.listdir(old))) else None

    def _restore(self, paths: Sequence[str], left_out: tuple[str, ...] = ()) -> None:
        tree = list_commit(self._repository, self._commit, paths)
        members = [member for member in tree.members if not member.path.startswith(left_out)]
        write_tree(self._top, read_members(tree, members, ""))


def _pinned_copy(project: Project, old_project: Project, slug: str, ref: str) -> Path | None:
    pin = read_lock(old_project.lock_file).skills.get(slug)
    if pin is None:
        return None
    copy = copy_folder(project, slug, pin.digest)
    if not copy.is_dir():
        raise UserError(f"the store has no copy of {pin.source} as it was pinned then; build {ref} once")
    return copy


def _read(
    past: _Checkout, folder: Path, project: Project | None, slug: str, own_cases: bool
) -> tuple[Skill, Suite] | None:
    # Imported here so that resolving a ref while the tasks load stays cheap.
    from skilleval.skills.reader import read_skill
    from skilleval.suites.reader import read_suite

    # The past cannot be mended, so its mistakes must not stop the change that mends them.
    try:
        skill = read_skill(folder)
    except UserError:
        return None
    try:
        suite = read_suite(folder, project, slug, own_cases)
    except UserError:
        return skill, Suite()
    if project and suite.outside_inputs:
        # Only reading the suite tells which of the project's files its cases need.
        past.restore_files(project, suite.outside_inputs)
        suite = read_suite(folder, project, slug, own_cases)
    return skill, suite
