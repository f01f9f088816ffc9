"""Finding the skills in a folder tree, and naming them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from skilleval.project.documents import read_text
from skilleval.project.errors import UserError
from skilleval.project.files import digest_bytes
from skilleval.project.paths import GENERATED_FOLDERS, safe_name

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

RESERVED_SLUGS = frozenset({"models", "skill-registry", "skill-lock"})
"""`evals/<slug>.json` would be one of the project's own files."""

_NEVER_SEARCHED = frozenset(
    {".git", ".store", "__pycache__", "node_modules", "skill-snapshot", ".skilleval", "__MACOSX"}
)
# Each .gitignore on the way down, with the length of the path that its patterns are relative to.
_Ignores = tuple[tuple[int, "GitIgnoreSpec"], ...]


def is_skill_file(name: str) -> bool:
    return name.lower() == "skill.md"


def skill_name(folder: Path) -> str:
    """The name in its frontmatter, or else its folder's."""
    from skilleval.skills.frontmatter import MAX_SKILL_BYTES, read_frontmatter

    try:
        text = read_text(folder / "SKILL.md", "SKILL.md", MAX_SKILL_BYTES)
        return str(read_frontmatter(text, "SKILL.md").fields.get("name", "")).strip() or folder.name
    except UserError:
        return folder.name


@dataclass
class Tree:
    skills: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """One link to each skill that is not among `skills`."""
    folders: dict[str, set[str]] = field(default_factory=dict)
    """The names in each folder that is no part of a skill."""


def find_skills(root: Path, is_project: bool = False) -> list[Path]:
    """Every skill's folder at or below the root, sorted, and once however many links lead to it."""
    tree = walk_tree(root, root if is_project else None)
    return [
        Path(folder) for folder in sorted([*tree.skills, *tree.links], key=lambda each: each.split(os.sep))
    ]


def walk_tree(
    root: Path,
    project: Path | None = None,
    is_leaf: Callable[[str, set[str]], bool] | None = None,
    known: Collection[Path] = (),
) -> Tree:
    """Leaves out what the `project` generates, what is below a leaf, and the skills that are `known`."""
    tree, links = Tree(), []
    project_folder = os.path.join(project, "") if project else None
    passed = {os.path.join(folder, "") for folder in known}
    pending: list[tuple[str, _Ignores, bool]] = [(os.path.join(root, ""), (), False)]
    while pending:
        folder, ignores, in_skill = pending.pop()
        if folder in passed and os.path.isfile(f"{folder}SKILL.md"):
            continue
        entries = _entries(folder)
        names = {entry.name for entry in entries}
        if "pyvenv.cfg" in names:
            continue
        if ".gitignore" in names:
            ignores = (*ignores, (len(folder), _read_ignores(folder)))
        if is_skill := any(map(is_skill_file, names)):
            tree.skills.append(folder[:-1] or folder)
        elif not in_skill:
            tree.folders[folder[:-1] or folder] = names
            if is_leaf and is_leaf(folder, names):
                continue
        skipped = _skipped_names(is_skill, "dodo.py" in names or folder == project_folder)
        inner = [
            entry
            for entry in entries
            if entry.name not in skipped
            and _is_folder(entry)
            and not _is_ignored(entry.path + os.sep, ignores)
        ]
        links += [entry.path for entry in inner if entry.is_symlink()]
        pending += [
            (entry.path + os.sep, ignores, in_skill or is_skill) for entry in inner if not entry.is_symlink()
        ]
    tree.links = _new_skills(links, tree.skills)
    return tree


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # Unlike the entry's own test, this does not raise for a link that leads to itself.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _new_skills(links: list[str], found: list[str]) -> list[str]:
    seen = {os.path.realpath(folder) for folder in found} if links else set()
    new = []
    for link in sorted(links):
        target = os.path.realpath(link)
        if target not in seen and any(is_skill_file(entry.name) for entry in _entries(link)):
            seen.add(target)
            new.append(link)
    return new


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _skipped_names(is_skill: bool, is_project: bool) -> frozenset[str]:
    if is_project:
        return _NEVER_SEARCHED.union(GENERATED_FOLDERS)
    # A SKILL.md among a skill's eval files is the input of a case.
    return _NEVER_SEARCHED | {"evals"} if is_skill else _NEVER_SEARCHED


def _read_ignores(folder: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        text = Path(folder, ".gitignore").read_text(encoding="utf-8-sig", errors="replace")
        return GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines()))
    except OSError:
        return GitIgnoreSpec([])


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec refuses the whole file."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _is_ignored(folder: str, ignores: _Ignores) -> bool:
    for start, patterns in reversed(ignores):
        if (verdict := patterns.check_file(folder[start:]).include) is not None:
            return verdict
    return False


def name_parts(relative: str, top: Path) -> list[str]:
    """The names that a folder's slug is made of, from its path from `top`."""
    parts = [part for part in relative.replace(os.sep, "/").split("/") if part not in (".", "..")]
    return parts or [(top / relative).resolve().name]


def choose_slugs(paths: Sequence[Sequence[str]], in_use: Sequence[str] = ()) -> list[str]:
    """Each folder's name, with as many of its parents' as set it apart. A path is its folders' names."""
    depths = [1] * len(paths)
    while True:
        slugs = [safe_name("-".join(path[-depth:])) for path, depth in zip(paths, depths, strict=True)]
        # Names that differ only in case are one folder on macOS and Windows.
        taken = Counter([*RESERVED_SLUGS, *map(str.casefold, [*in_use, *slugs])])
        clashing = [index for index, slug in enumerate(slugs) if taken[slug.casefold()] > 1]
        extendable = [index for index in clashing if depths[index] < len(paths[index])]
        if not extendable:
            break
        for index in extendable:
            depths[index] += 1
    for index in clashing:
        digest = digest_bytes(os.fsencode("/".join(paths[index])))
        slugs[index] = safe_name(f"{slugs[index]}-{digest[:6]}")
    return slugs
