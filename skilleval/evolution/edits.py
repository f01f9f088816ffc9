"""Applying a model's edits to a skill."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from skilleval.analysis.improvement import Edit, FileChange, StepResult
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG
from skilleval.skills.folder import is_eval_file
from skilleval.skills.reader import parse_skill
from skilleval.skills.skill import Skill

_RESERVED_NAMES = {name.casefold() for name in (IMPROVED_SKILL, IMPROVEMENT_LOG, "SKILL.md")}


class Refusal(Exception):
    """Why a step is not even run. The text never quotes a case, so the improvement model may see it."""

    def __init__(self, result: StepResult, reason: str) -> None:
        super().__init__(reason)
        self.result: StepResult = result


def apply_edits(skill: Skill, edits: Sequence[Edit]) -> Skill:
    if not edits:
        raise Refusal("does-not-apply", "it changes nothing")
    files, text = {file.path: file for file in skill.files}, skill.text
    for number, edit in enumerate(edits, 1):
        path = PurePosixPath(edit.path or skill.file_name).as_posix()
        try:
            if path.casefold() == skill.file_name.casefold():
                text = _edited(text, edit)
            else:
                files[path] = _edited_file(files.get(path) or _new_file(path, files), edit)
        except ValueError as error:
            raise Refusal("does-not-apply", f"edit {number}: {error}") from error
    try:
        return parse_skill(text, skill.name, tuple(files[path] for path in sorted(files)), skill.file_name)
    except UserError as error:
        raise Refusal("does-not-apply", str(error)) from error


def changes_between(before: Skill, after: Skill) -> tuple[FileChange, ...]:
    old = {before.file_name: before.text, **{file.path: file.text for file in before.files}}
    new = {after.file_name: after.text, **{file.path: file.text for file in after.files}}
    return tuple(
        FileChange(path, old.get(path), text)
        for path, text in new.items()
        if text is not None and text != old.get(path)
    )


def _new_file(path: str, files: dict[str, File]) -> File:
    """Only prose under references/, so that no edit can plant a script or a setting for `adopt` to write."""
    place = PurePosixPath(path)
    plain = all(part[0] != "." and part.isprintable() and not {*part} & {*"\\:"} for part in place.parts)
    clashes = any(other.startswith(f"{path}/") or path.startswith(f"{other}/") for other in files)
    allowed = place.parts[:1] == ("references",) and place.suffix in (".md", ".txt")
    if not (plain and allowed) or clashes or is_eval_file(path) or place.name.casefold() in _RESERVED_NAMES:
        raise ValueError("`path` must be a file of the skill, or a new .md file under references/")
    return File(path, b"")


def _edited_file(file: File, edit: Edit) -> File:
    if (text := file.text) is None:
        raise ValueError(f"{file.path} is not text")
    return File(file.path, _edited(text, edit).encode(errors="replace"), file.executable)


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
