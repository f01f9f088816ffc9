"""Taking a confirmed rewrite: the only change that skilleval makes to a skill's own files."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from skilleval.analysis.improvement import FileChange, Improvement
from skilleval.improve.edits import skills_by_path, texts_of
from skilleval.project.documents import read_text
from skilleval.project.errors import UserError
from skilleval.project.files import write_file
from skilleval.project.paths import IMPROVED_SKILL
from skilleval.skills.skill import Skill


def rewrite_to_adopt(attempts: Sequence[Improvement], skill: Skill) -> Improvement | None:
    """The latest success on this very text, else the latest of all, which has been adopted or overtaken."""
    successes = (each for each in attempts if each.outcome == "improved")
    return max(
        successes, key=lambda each: (each.skill_fingerprint == skill.fingerprint, each.attempt), default=None
    )


def is_adopted(folder: Path, improvement: Improvement) -> bool:
    return bool(improvement.changes) and all(
        _text_of(folder, change.path) == change.after for change in improvement.changes
    )


def proposal_paths(folder: Path, skill: Skill) -> dict[str, Path]:
    """For each SKILL.md in the folder, of which a bundle has several, where its rewrite is shown."""
    present = (path for path in skills_by_path(skill) if (folder / path).is_file())
    return {path: (folder / path).with_name(IMPROVED_SKILL) for path in present}


def changes_to_adopt(folder: Path, skill: Skill, improvement: Improvement) -> list[FileChange]:
    """What `adopt` would write. A person's own edits to SKILL-improved.md are part of it."""
    slug, changes = improvement.slug, {change.path: change for change in improvement.changes}
    proposals, texts = proposal_paths(folder, skill), texts_of(skill)
    for path in proposals:
        changes.setdefault(path, FileChange(path, texts[path], texts[path] or ""))
    for path, change in changes.items():
        if not (folder / path).resolve().is_relative_to(folder.resolve()):
            raise UserError(f"{slug}/{path}: leads out of the skill's folder; copy the change by hand")
        if _text_of(folder, path) != change.before:
            raise UserError(f"{slug}/{path}: changed since it was improved; run `doit improve:{slug}` again")
    if skill.fingerprint != improvement.skill_fingerprint:
        raise UserError(f"{slug}: its files changed since it was improved; run `doit improve:{slug}` again")
    for path, proposal in proposals.items():
        if (proposed := _text_of(proposal.parent, IMPROVED_SKILL)) is not None:
            changes[path] = replace(changes[path], after=proposed)
    return [change for change in changes.values() if change.after != change.before]


def adopt(folder: Path, skill: Skill, changes: Sequence[FileChange], backup: Path) -> None:
    for change in changes:
        if change.before is not None:
            write_file(backup / change.path, (folder / change.path).read_bytes())
            shutil.copymode(folder / change.path, backup / change.path)
    for change in changes:
        target = (folder / change.path).resolve()
        has_crlf = change.before is not None and b"\r\n" in target.read_bytes()
        write_file(target, change.after.replace("\n", "\r\n") if has_crlf else change.after)
        if change.before is not None:
            shutil.copymode(backup / change.path, target)
    for proposal in proposal_paths(folder, skill).values():
        proposal.unlink(missing_ok=True)


def _text_of(folder: Path, path: str) -> str | None:
    return read_text(folder / path, path) if (folder / path).is_file() else None
