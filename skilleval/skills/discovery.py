"""Finding the skills in a folder tree, and naming them."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skilleval.project.files import digest_bytes
from skilleval.project.paths import GENERATED_FOLDERS, safe_name

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

RESERVED_SLUGS = frozenset({"models", "skill-registry", "skill-lock"})
"""`evals/<slug>.json` would be one of the project's own files."""

_NEVER_SEARCHED = frozenset({".git", ".store", "__pycache__", "node_modules", "skill-snapshot", "__MACOSX"})
# Each .gitignore on the way down, with the length of the path that its patterns are relative to.
_Ignores = tuple[tuple[int, "GitIgnoreSpec"], ...]


def is_skill_file(name: str) -> bool:
    return name.lower() == "skill.md"


def find_skills(root: Path, is_project: bool = False) -> list[Path]:
    """Every skill's folder at or below the root, sorted, and once however many links lead to it."""
    top = os.path.join(root, "")
    links: list[str] = []
    found = list(_walk(top, links, is_project))
    if links:
        seen = {os.path.realpath(folder) for folder in found}
        for link in sorted(links):
            target = os.path.realpath(link)
            if target not in seen and any(is_skill_file(entry.name) for entry in _entries(link)):
                seen.add(target)
                found.append(link)
    return [Path(folder) for folder in sorted(found, key=lambda folder: folder.split(os.sep))]


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _walk(top: str, links: list[str], is_project: bool) -> Iterator[str]:
    pending: list[tuple[str, _Ignores]] = [(top, ())]
    while pending:
        folder, ignores = pending.pop()
        entries = _entries(folder)
        names = {entry.name for entry in entries}
        if "pyvenv.cfg" in names:
            continue
        if ".gitignore" in names:
            ignores = (*ignores, (len(folder), _read_ignores(folder)))
        is_skill = any(map(is_skill_file, names))
        if is_skill:
            yield folder
        skipped = _skipped_names(is_skill, "dodo.py" in names or (is_project and folder == top))
        for entry in entries:
            child = entry.path + os.sep
            if entry.name in skipped:
                continue
            if entry.is_symlink():
                links.extend([] if _is_ignored(child, ignores) else [child])
            elif entry.is_dir() and not _is_ignored(child, ignores):
                pending.append((child, ignores))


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


def choose_slugs(paths: Sequence[Sequence[str]]) -> list[str]:
    """Each folder's name, with as many of its parents' as set it apart. A path is its folders' names."""
    depths = [1] * len(paths)
    while True:
        slugs = [safe_name("-".join(path[-depth:])) for path, depth in zip(paths, depths, strict=True)]
        # Names that differ only in case are one folder on macOS and Windows.
        taken = Counter([*RESERVED_SLUGS, *map(str.casefold, slugs)])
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
