"""Applying a model's edits to a skill."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

import yaml
from msgspec.structs import replace

from skilleval.analysis.improvement import Edit, FileChange, Layer, StepResult
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG
from skilleval.skills.folder import is_eval_file
from skilleval.skills.reader import parse_skill
from skilleval.skills.skill import Skill

_RESERVED_NAMES = {name.casefold() for name in (IMPROVED_SKILL, IMPROVEMENT_LOG, "SKILL.md")}
_DESCRIPTION_ENTRY = re.compile(r"^description[ \t]*:.*\n(?:\n*[ \t].*\n)*", re.MULTILINE)


class Refusal(Exception):
    """Why a step is not even run. The text never quotes a case, so the improvement model may see it."""

    def __init__(self, result: StepResult, reason: str) -> None:
        super().__init__(reason)
        self.result: StepResult = result


def apply_edits(skill: Skill, edits: Sequence[Edit], layer: Layer = "execution") -> Skill:
    if not edits:
        raise Refusal("does-not-apply", "it changes nothing")
    for number, edit in enumerate(edits, 1):
        path = PurePosixPath(edit.path or skill.file_name).as_posix()
        try:
            if path.casefold() == skill.file_name.casefold():
                skill = _reread(skill, _edited_skill(skill, edit, layer))
            else:
                skill = _with_file(skill, path, _edited(_text_at(skill, path), edit))
        except (ValueError, UserError) as error:
            raise Refusal("does-not-apply", f"edit {number}: {error}") from error
    return skill


def with_changes(skill: Skill, changes: Sequence[FileChange]) -> Skill:
    for change in changes:
        is_main = change.path == skill.file_name
        skill = _reread(skill, change.after) if is_main else _with_file(skill, change.path, change.after)
    return skill


def changes_between(before: Skill, after: Skill) -> tuple[FileChange, ...]:
    old = {before.file_name: before.text, **{file.path: file.text for file in before.files}}
    new = {after.file_name: after.text, **{file.path: file.text for file in after.files}}
    return tuple(
        FileChange(path, old.get(path), text)
        for path, text in new.items()
        if text is not None and text != old.get(path)
    )


def _reread(skill: Skill, text: str) -> Skill:
    return parse_skill(text, skill.name, skill.files, skill.file_name)


def _with_file(skill: Skill, path: str, text: str) -> Skill:
    files = {file.path: file for file in skill.files}
    files[path] = File(path, text.encode(errors="replace"), path in files and files[path].executable)
    return replace(skill, files=tuple(files[name] for name in sorted(files)))


def _text_at(skill: Skill, path: str) -> str:
    texts = {file.path: file.text for file in skill.files}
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
