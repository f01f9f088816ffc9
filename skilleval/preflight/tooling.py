"""Phantom tooling: scripts that a skill presents as its own and does not ship."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct

from skilleval.preflight.mentions import Mention, Whose, find_mentions
from skilleval.preflight.outline import Line
from skilleval.project.errors import Finding
from skilleval.project.files import File
from skilleval.skills.folder import is_eval_file
from skilleval.skills.skill import Skill

# As far as from `.claude/skills/<group>/<name>` to its repository.
_PARENTS_SEARCHED = 4


class Tooling(Struct, frozen=True):
    shipped: tuple[str, ...]
    phantoms: tuple[str, ...]
    findings: tuple[Finding, ...]


def check_tooling(
    skill: Skill, lines: Sequence[Line], folder: Path | None = None, around: Sequence[File] = ()
) -> Tooling:
    """With the skill's folder, a script of the repository around it is known to be no phantom.

    `around` is what a run gets of its plugin or bundle.
    """
    by_name: dict[str, list[Mention]] = defaultdict(list)
    for mention in find_mentions(lines, skill.name):
        by_name[posixpath.basename(mention.path)].append(mention)
    files = {posixpath.basename(file.path): file.path for file in (*around, *skill.files)}
    missing = {name: claim for name in by_name if name not in files and (claim := _claim(by_name[name]))}
    # A skill that gives the full address of one script often leaves it out for the next in that folder.
    kept_elsewhere = {
        _place(claim)
        for name, claim in missing.items()
        if any(m.whose is Whose.ELSEWHERE for m in by_name[name])
    }
    phantoms, findings = [], []
    for claim in missing.values():
        if claim.whose is not Whose.SKILLS and (_place(claim) in kept_elsewhere or _is_nearby(claim, folder)):
            message = f'"{claim.path}" is kept outside the skill, so a run does not have it'
            findings.append(Finding("info", "outside-script", message, skill.file_name, claim.line))
        else:
            phantoms.append(claim.path)
            message = f'"{claim.path}" is not in the skill; ship it, or write out the steps it stands for'
            if unnamed := [
                path for name, path in files.items() if _could_be(path, claim) and name not in by_name
            ]:
                message += f', unless it means "{unnamed[0]}", which the skill has and never names'
            findings.append(Finding("warning", "phantom-tooling", message, skill.file_name, claim.line))
    return Tooling(tuple(files[name] for name in by_name if name in files), tuple(phantoms), tuple(findings))


def _claim(mentions: Sequence[Mention]) -> Mention | None:
    """The first mention that presents a script as the skill's, unless another shows it to be the user's."""
    first = {mention.whose: mention for mention in reversed(mentions) if not is_eval_file(mention.path)}
    return first.get(Whose.SKILLS) or (None if Whose.USERS in first else first.get(Whose.PROBABLY_SKILLS))


def _could_be(path: str, claim: Mention) -> bool:
    first, second = PurePosixPath(path), PurePosixPath(claim.path)
    return (first.parent, first.suffix) == (second.parent, second.suffix) and first.stem != "__init__"


def _place(claim: Mention) -> str:
    return posixpath.dirname(claim.path) or claim.path


def _is_nearby(claim: Mention, folder: Path | None) -> bool:
    parents = folder.absolute().parents[:_PARENTS_SEARCHED] if folder else ()
    return any(os.path.isfile(parent / claim.path) for parent in parents)
