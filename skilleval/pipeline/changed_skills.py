"""Which skills differ from what they were at `against=`."""

import os
from contextlib import suppress
from pathlib import Path

from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.errors import UserError
from skilleval.skills.sources.git import GitError, run_git


def changed_skills(session: Session, commit: str) -> list[IndexedSkill]:
    """Git clears most skills at once. The rest are read at both versions, so a mere reformatting is none."""
    root = session.project.root
    tracked: set[str] = set()
    touched: set[str] = set()
    # The project may lie outside the skills' repository. Git then clears none.
    with suppress(GitError):
        # From the repository's top, since a project in a subfolder has its skills outside it.
        top = root / os.fsdecode(run_git(root, "rev-parse", "--show-cdup")).strip()
        touched = _paths(session, top, "diff", "--name-only", "--no-renames", "-z", commit, "--")
        tracked = _paths(session, top, "ls-files", "-z")
    deleted = [path for path in touched if not (root / path).exists()]
    intact = tracked - touched
    suspects = [each for each in session.skills if not _is_cleared(session, each, intact, deleted)]
    return [indexed for indexed in suspects if _differs(session, indexed.slug)]


def _paths(session: Session, top: Path, *arguments: str) -> set[str]:
    """Relative to the project."""
    names = filter(None, os.fsdecode(run_git(top, *arguments)).split("\0"))
    return {session.project.relative(top / name) for name in names}


def _is_cleared(session: Session, indexed: IndexedSkill, intact: set[str], deleted: list[str]) -> bool:
    relative = session.project.relative
    folder = relative(indexed.entry.folder)
    own = ("" if folder == "." else f"{folder}/", f"evals/{indexed.slug}.", *indexed.facts.outside_inputs)
    sources = {relative(Path(source)) for source in indexed.sources}
    return bool(sources) and sources <= intact and not any(path.startswith(own) for path in deleted)


def _differs(session: Session, slug: str) -> bool:
    loaded = session.load(slug)
    try:
        old = loaded.old
    except UserError:
        return True
    return old is None or old[0].fingerprint != loaded.skill.fingerprint or old[1] != loaded.suite
