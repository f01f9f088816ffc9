"""Applying a model's edits to a skill."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

import yaml
from msgspec.structs import replace

from skilleval.analysis.improvement import Edit, FileChange, Layer, StepResult
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG
from skilleval.project.tokens import estimate_tokens
from skilleval.skills.folder import is_eval_file
from skilleval.skills.reader import parse_skill
from skilleval.skills.skill import Skill

_RESERVED_NAMES = {name.casefold() for name in (IMPROVED_SKILL, IMPROVEMENT_LOG, "SKILL.md")}
_DESCRIPTION_ENTRY = re.compile(r"^description[ \t]*:.*\n(?:\n*[ \t].*\n)*", re.MULTILINE)


class Refusal(Exception):
    """Why a step is not kept."""

    def __init__(self, result: StepResult, reason: str) -> None:
        super().__init__(reason)
        self.result: StepResult = result


def skills_by_path(skill: Skill) -> dict[str, Skill]:
    """By the path of its SKILL.md: the skill itself, or each member of a bundle."""
    members = {_joined(each.folder, each.skill.file_name): each.skill for each in skill.members}
    return members or {skill.file_name: skill}


def texts_of(skill: Skill) -> dict[str, str | None]:
    """Every file by its path. None for one that is not text."""
    texts = {} if skill.members else {skill.file_name: skill.text}
    nested = {
        _joined(member.folder, path): text
        for member in skill.members
        for path, text in texts_of(member.skill).items()
    }
    return {**texts, **{file.path: file.text for file in skill.files}, **nested}


def body_tokens(skill: Skill) -> int:
    return sum(estimate_tokens(each.body) for each in skill.skills)


def apply_edits(skill: Skill, edits: Sequence[Edit], layer: Layer = "execution") -> Skill:
    if not edits:
        raise Refusal("does-not-apply", "it changes nothing")
    for number, edit in enumerate(edits, 1):
        try:
            path = PurePosixPath(edit.path or _path_meant(skill, edit)).as_posix()
            skill = _within(skill, path, partial(_with_edit, edit=edit, layer=layer))
        except (ValueError, UserError) as error:
            raise Refusal("does-not-apply", f"edit {number}: {error}") from error
    return skill


def with_changes(skill: Skill, changes: Sequence[FileChange]) -> Skill:
    for change in changes:
        skill = _within(skill, change.path, partial(_with_text, text=change.after))
    return skill


def changes_between(before: Skill, after: Skill) -> tuple[FileChange, ...]:
    old = texts_of(before)
    return tuple(
        FileChange(path, old.get(path), text)
        for path, text in texts_of(after).items()
        if text is not None and text != old.get(path)
    )


def _joined(folder: str, path: str) -> str:
    return PurePosixPath(folder, path).as_posix()


def _path_meant(skill: Skill, edit: Edit) -> str:
    skills = skills_by_path(skill)
    paths = [path for path, each in skills.items() if len(skills) == 1 or edit.old in each.text]
    if len(paths) != 1:
        raise ValueError(f"give its `path`, one of {', '.join(skills)}")
    return paths[0]


def _within(skill: Skill, path: str, change: Callable[[Skill, str], Skill]) -> Skill:
    """Change the skill that owns a path: in a bundle, the member with the nearest folder."""
    place = PurePosixPath(path)
    owners = [member for member in skill.members if place.is_relative_to(member.folder)]
    if not (owner := max(owners, key=lambda member: len(member.folder), default=None)):
        return change(skill, path)
    changed = replace(owner, skill=change(owner.skill, place.relative_to(owner.folder).as_posix()))
    return replace(skill, members=tuple(changed if each is owner else each for each in skill.members))


def _with_edit(skill: Skill, path: str, edit: Edit, layer: Layer) -> Skill:
    if path.casefold() == skill.file_name.casefold() and not skill.members:
        return _reread(skill, _edited_skill(skill, edit, layer))
    return _with_text(skill, path, _edited(_text_at(skill, path), edit))


def _reread(skill: Skill, text: str) -> Skill:
    return replace(
        parse_skill(text, skill.name, skill.files, skill.file_name), plugin_files=skill.plugin_files
    )


def _with_text(skill: Skill, path: str, text: str) -> Skill:
    if path == skill.file_name:
        return _reread(skill, text)
    files = {file.path: file for file in skill.files}
    files[path] = File(path, text.encode(errors="replace"), path in files and files[path].executable)
    return replace(skill, files=tuple(files[name] for name in sorted(files)))


def _text_at(skill: Skill, path: str) -> str:
    texts = {file.path: file.text for file in skill.files}
    if skill.members and not (path in texts and path.endswith((".md", ".txt"))):
        raise ValueError("`path` must lie in one of the bundle's skills, or be prose that they share")
    if path not in texts and not _may_be_created(path, list(texts)):
        raise ValueError("`path` must be a file of the skill, or a new .md file under references/")
    if (text := texts.get(path, "")) is None:
        raise ValueError(f"{path} is not text")
    return text


def _may_be_created(path: str, others: Sequence[str]) -> bool:
    """Only prose under references/, so that no edit can plant a script or a setting for `adopt` to write."""
    place = PurePosixPath(path)
    plain = all(part[0] != "." and part.isprintable() and not {*part} & {*"\\:"} for part in place.parts)
    clashes = any(other.startswith(f"{path}/") or path.startswith(f"{other}/") for other in others)
    allowed = place.parts[:1] == ("references",) and place.suffix in (".md", ".txt")
    reserved = is_eval_file(path) or place.name.casefold() in _RESERVED_NAMES
    return plain and allowed and not (clashes or reserved)


def _edited_skill(skill: Skill, edit: Edit, layer: Layer) -> str:
    """`old` is looked for in the layer's own part first, since a body often repeats its description."""
    if edit.old and layer == "activation" and edit.old in skill.description:
        return _described_anew(skill, edit) + skill.body
    if edit.old and layer == "execution" and edit.old in skill.body:
        return skill.header + _edited(skill.body, edit)
    return _edited(skill.text, edit)


def _described_anew(skill: Skill, edit: Edit) -> str:
    """The header, edited in place where YAML reads that rightly, else with its description written out."""
    description = " ".join(_edited(skill.description, edit).split())
    with suppress(ValueError):
        in_place = _reread(skill, _edited(skill.header, edit) + skill.body)
        if (in_place.description, in_place.findings) == (description, skill.findings):
            return in_place.header
    entry = yaml.safe_dump({"description": description}, allow_unicode=True, width=sys.maxsize)
    return _DESCRIPTION_ENTRY.sub(lambda _: entry, skill.header, count=1)


def _edited(text: str, edit: Edit) -> str:
    if edit.op == "add" and not edit.old:
        return f"{text.rstrip()}\n\n".lstrip() + edit.new.strip("\n") + "\n"
    start, end = _span(text, edit)
    if edit.op == "add":
        return text[:end] + _on_its_own_lines(edit.new, text[:end], text[end:]) + text[end:]
    whole_lines = text[start - 1 : start] in ("", "\n") and text[end - 1] != "\n" == text[end : end + 1]
    if edit.op == "delete":
        return text[:start] + text[end + whole_lines :]
    return text[:start] + edit.new + text[end:]


def _span(text: str, edit: Edit) -> tuple[int, int]:
    if not edit.old or edit.old not in text:
        raise ValueError("`old` is not in the file, letter for letter")
    if (count := text.count(edit.old)) > 1:
        raise ValueError(f"`old` occurs {count} times; quote more of it")
    start = text.index(edit.old)
    end = start + len(edit.old)
    if not edit.until:
        return start, end
    if edit.until not in text[end:]:
        raise ValueError("`until` does not follow `old` in the file")
    return start, text.index(edit.until, end) + len(edit.until)


def _on_its_own_lines(new: str, before: str, after: str) -> str:
    """Text added between lines must not run into its neighbours."""
    if before.endswith("\n"):
        return new if new.endswith("\n") else f"{new}\n"
    if after[:1] in ("", "\n") and not new[:1].isspace():
        return "\n" + new.removesuffix("\n")
    return new
