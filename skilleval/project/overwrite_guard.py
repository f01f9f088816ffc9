"""A project is a guest in its repository: it never ignores, overwrites or deletes what it did not make."""

import os
from collections.abc import Iterator
from pathlib import Path

from skilleval.project.errors import UserError
from skilleval.project.paths import SUBFOLDER, Project

_LEADERBOARD_FILES = ("index.html", "leaderboard.json", "leaderboard.csv")
_SIGNATURES = (b"Built by skilleval", b'"engine_version"', b'"always_loaded"')
_SIGNED_RESULTS = ("*/preflight.json", "*/benchmark.json")


def refuse_to_overwrite(project: Project) -> None:
    """Before a build. A stranger's file that merely lies beside the results is safe, and may stay."""
    _refuse(project, _in_the_way(project))


def refuse_to_ignore(project: Project) -> None:
    """Before `init`, which hides whole folders from git."""
    refuse_to_overwrite(project)
    if not any(map(_is_signed, project.cards.glob("*-v*.md"))):
        _refuse(project, _visible(project.cards))
    if not _has_our_pages(project):
        _refuse(project, _visible(project.leaderboard))
    if not _has_our_results(project):
        _refuse(project, _visible(project.workspaces))


def _in_the_way(project: Project) -> Iterator[Path]:
    if not _has_our_pages(project):
        yield from filter(Path.exists, (project.leaderboard / name for name in _LEADERBOARD_FILES))
        yield from project.leaderboard.glob("skills/*.html")
    if not _has_our_results(project):
        yield from filter(Path.is_dir, _visible(project.workspaces))


def _has_our_pages(project: Project) -> bool:
    pages = [project.leaderboard / "leaderboard.json", project.leaderboard / "index.html"]
    return any(map(_is_signed, pages)) or (
        not any(map(Path.exists, pages)) and any(map(_is_signed, project.leaderboard.glob("skills/*.html")))
    )


def _has_our_results(project: Project) -> bool:
    built = project.store.is_dir() or project.build_state.is_dir()
    results = (path for pattern in _SIGNED_RESULTS for path in project.workspaces.glob(pattern))
    return built or any(project.workspaces.glob("*/iteration-[0-9]*")) or any(map(_is_signed, results))


def _is_signed(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    return any(signature in content for signature in _SIGNATURES)


def _visible(folder: Path) -> Iterator[Path]:
    if folder.is_file():
        yield folder
    yield from sorted(folder.glob("[!.]*"))


def _refuse(project: Project, foreign: Iterator[Path]) -> None:
    if path := next(foreign, None):
        raise UserError(
            f"{os.path.normpath(path)} was not made by skilleval, which keeps its results there. Give the "
            f"project a folder of its own: `skilleval init {project.root / SUBFOLDER}`, and run doit in it"
        )
