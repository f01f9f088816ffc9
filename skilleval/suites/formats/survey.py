"""One walk of a repository, for its skills and for the suites that lie outside them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import filter as named_like
from pathlib import Path

from skilleval.project.documents import read_document
from skilleval.project.errors import UserError
from skilleval.project.paths import Project
from skilleval.skills.discovery import Tree, walk_tree
from skilleval.suites.formats.assigning import Handout, hand_out
from skilleval.suites.formats.markers import PLUGIN_EVAL, VALLY_SETTINGS, is_data, suite_starts, task_folder
from skilleval.suites.formats.owners import Owner, Owners
from skilleval.suites.formats.plugins import is_plugin, plugin_skills
from skilleval.suites.formats.task_index import IndexedSuite, index_suites

_ROOT_MARKS = (VALLY_SETTINGS, ".waza.yaml", ".claude-plugin", "tessl.json", "tile.json")
_OWN_SUITES = ("evals.json", "evals.yaml", "evals.yml")


@dataclass(frozen=True)
class Survey:
    root: Path
    owners: list[Owner]
    """Every skill, and each bundle that has cases."""
    suites: dict[Path, IndexedSuite]
    handout: Handout
    linked: dict[Path, Path]
    """Of a skill that is reached only through a link, the link."""
    unread_claims: dict[Path, list[Path]]
    """By skill, the files that the registry gives it and that are none of the tools' here."""


def repository_around(folder: Path) -> Path:
    """The nearest project or git repository, else the nearest folder that another tool marks as a root."""
    around = [each for each in (folder, *folder.parents) if each not in (Path.home(), each.parent)]
    marked = (each for each in around if any(os.path.exists(each / name) for name in _ROOT_MARKS))
    roots = (each for each in around if os.path.exists(each / ".git") or Project(each).exists())
    return next(roots, None) or next(marked, folder)


def survey(
    root: Path,
    tops: Sequence[Path] | None = None,
    registered: Sequence[Path] = (),
    claims: Mapping[Path, Path] | None = None,
    project: Path | None = None,
    cache: Path | None = None,
    also: Path | None = None,
) -> Survey:
    """Searches `tops`, or else `root`, and `also` even if git ignores it. Every path is resolved.

    `registered` are skills that are known already, and `claims` gives some of them suites, by path.
    """
    tops = (
        [root]
        if tops is None
        else [top for top in dict.fromkeys(tops) if not any(each in top.parents for each in tops)]
    )
    trees = [walk_tree(top, project, _is_task, registered) for top in tops]
    if also and also != root and str(also) not in (*trees[0].skills, *trees[0].folders):
        trees.append(walk_tree(also, project, _is_task))
    linked = {Path(os.path.realpath(link)): Path(link) for tree in trees for link in tree.links}
    skills = list(dict.fromkeys([*(Path(skill) for tree in trees for skill in tree.skills), *linked]))
    claims = claims or {}
    claimed_files = [path for path in claims if path.is_file()]
    starts = [*(start for tree in trees for start in _starts(tree, root)), *claimed_files]
    suites = index_suites(sorted(start for start in set(starts) if start.is_relative_to(root)), root, cache)
    known = (
        [*skills, *(folder for folder in registered if os.path.isfile(f"{folder}/SKILL.md"))]
        if suites
        else []
    )
    handout = hand_out(
        suites, Owners(root, known), {path: _owner_at(folder) for path, folder in claims.items()}
    )
    bundles = [
        *(owner for owner in handout.shares if owner.members),
        *(each for tree in trees for each in _own_cases(tree)),
    ]
    unread: dict[Path, list[Path]] = defaultdict(list)
    for path in claimed_files:
        unread[claims[path]] += [] if path in suites else [path]
    return Survey(root, [*map(Owner, skills), *dict.fromkeys(bundles)], suites, handout, linked, unread)


def _is_task(folder: str, names: set[str]) -> bool:
    """What lies in a task's folder is its data, even a SKILL.md."""
    found = task_folder(folder, names)
    return (bool(found) and found != (PLUGIN_EVAL, "prompt.md")) or (
        "prompt.md" in names and "graders" in names
    )


def _owner_at(folder: Path) -> Owner:
    members = plugin_skills(folder) if is_plugin(folder) else []
    return Owner(folder, tuple(members)) if len(members) > 1 else Owner(folder)


def _own_cases(tree: Tree) -> Iterator[Owner]:
    """Plugins with cases in our own format."""
    for folder, names in tree.folders.items():
        if os.path.basename(folder) == "evals" and not names.isdisjoint(_OWN_SUITES):
            plugin = Path(folder).parent
            if is_plugin(plugin) and (members := plugin_skills(plugin)):
                yield Owner(plugin, tuple(members))


def _starts(tree: Tree, root: Path) -> Iterator[Path]:
    settings = [
        Path(folder, VALLY_SETTINGS) for folder, names in tree.folders.items() if VALLY_SETTINGS in names
    ]
    patterns = [pattern for path in settings for pattern in _vally_names(path)]
    for folder, names in tree.folders.items():
        inner = folder.removeprefix(str(root))
        if not is_data(inner.split(os.sep)[:-1] if task_folder(inner, names) else inner.split(os.sep)):
            found = [
                *suite_starts(inner, names),
                *(name for pattern in patterns for name in named_like(names, pattern)),
            ]
            yield from (Path(folder, name) for name in found)


def _vally_names(settings: Path) -> list[str]:
    with suppress(UserError, LookupError, TypeError):
        names = read_document(settings, settings.name)["paths"]["evalFilenames"]
        return [names] if isinstance(names, str) else [name for name in names if isinstance(name, str)]
    return []
