"""Phantom tooling: scripts that a skill presents as its own and does not ship.

Most cited paths that are not in the folder are innocent: an example, a file that the agent is told to
write, or one in the user's project. So each mention is read for whose script it is.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from skilleval.preflight.outline import SHELL_LANGUAGES, Line
from skilleval.project.errors import Finding
from skilleval.skills.folder import is_eval_file
from skilleval.skills.skill import Skill

_ENDING = re.compile(r"\.(?:py|sh|bash|js|mjs|cjs|ts|mts|rb|pl|ps1|php|R|swift|go)(?![\w/-]|\.\w)", re.ASCII)
_BARE_PROGRAM = re.compile(r"scripts/[\w-]+(?=[ `\"]|$)", re.ASCII)
# Matched against the text before an ending, reversed: the only way to scan leftwards in linear time.
_REVERSED_PATH = re.compile(
    r"(?:[A-Za-z0-9_./\\~$*@-]|[^\W\u2e80-\uffef]|\}[^{}]*\{+|\}|>[\w -]{1,40}<|\"(?<=/\"))*"
)
_SKILL_VARIABLE = re.compile(r"(?:\$\w*|[$<{]+[^/]*)(?:skill|base_?dir)(?![_-]?bank)[^/]*/", re.IGNORECASE)
_TOOL_FOLDERS = ("scripts/", "script/", "bin/", "tools/")
_COMMAND_LANGUAGES = SHELL_LANGUAGES | {"", "text", "txt", "plaintext"}

_RUN = re.compile(
    r"(?:\b(?:python[\d.]*|node|bash|sh|zsh|ruby|perl|pwsh|rscript|tsx|bun|run|execute)|运行|执行)[ `\"']*$"
)
_SHIPPED = re.compile(r"\b(?:bundled|included|packaged|provided|ships?|helper|this skill)\b|自带|内置")
_TOOL_HEADING = re.compile(r"\b(?:usage|scripts?|tools?|cli|commands?|quick ?start)\b|用法|脚本")
_EXAMPLE = re.compile(
    r"(?:\be\.g\.|\bfor (?:example|instance)|\bsuch as|\blike\b|例如|比如)(?:(?!\. |\)).)*$"
)
_PLACEHOLDER = re.compile(
    r"[*<>{}$]|path/to|\.\.\.|(?:^|/)(?:(?:my|your|some|example)[_-]\w[\w-]*|foo|bar|x+|example|script\d?|name)\.\w+$"
)
_CONVENTIONAL = re.compile(
    r"(?:manage|setup|main|app|server|index|train|test|tests|run|build|install|configure|deploy|cli)\."
    r"|test[_-]|.*[._](?:test|spec|config)\."
)
_WRITTEN = re.compile(
    r"(?:\b(?:create|write|save|generate|add|put|place|scaffold)s?\b(?:(?!\b(?:run|use|using|with|via|by)\b)[^,.:;`]){0,40}"
    r"|(?:创建|新建|保存[到为]|写入) ?|\b(?:cat|echo .*) ?> ?|\b(?:touch|tee) )[`\"'*]*$"
)
_USERS = re.compile(
    r"\b(?:if|when|whether|unless)\b[^.]{0,120}\b(?:exists?|present"
    r"|(?:project|repo|repository) (?:has|contains|provides))\b"
    r"|\b(?:your|user's|target|host|their) (?:own )?(?:project|repo|repository|codebase|app|script)\b"
    r"|\b(?:project|repo|repository)(?:'s| root)\b|项目根目录|存在"
)
_OWN_ROOT = re.compile(r"\bskill(?:'s)? (?:dir|folder|root)")
_CHANGES_FOLDER = re.compile(r"\s*(?:\$ )?(?:git clone |cd (?!\S*(?:skill|basedir|scripts)))")


class _Whose(Enum):
    SKILLS = auto()
    """Cited through the skill's own folder, which settles it."""
    PROBABLY_SKILLS = auto()
    USERS = auto()
    ELSEWHERE = auto()
    UNCLEAR = auto()


class _Mention(Struct, frozen=True):
    path: str
    whose: _Whose
    line: int


class Tooling(Struct, frozen=True):
    shipped: tuple[str, ...]
    phantoms: tuple[str, ...]
    findings: tuple[Finding, ...]


def check_tooling(skill: Skill, lines: Sequence[Line], folder: Path | None = None) -> Tooling:
    """With the skill's folder, a script of the repository around it is known to be the user's."""
    by_name: dict[str, list[_Mention]] = defaultdict(list)
    for mention in _mentions(skill, lines):
        by_name[posixpath.basename(mention.path)].append(mention)
    files = {posixpath.basename(file.path): file.path for file in skill.files}
    shipped, phantoms, findings = [], [], []
    for name, mentions in by_name.items():
        claim = _claim(mentions)
        if name in files:
            shipped.append(files[name])
        elif claim is None or is_eval_file(claim.path):
            continue
        elif claim.whose is not _Whose.SKILLS and _is_kept_elsewhere(claim.path, mentions, folder):
            message = f'"{claim.path}" is kept outside the skill, so a run does not have it'
            findings.append(Finding("info", "outside-script", message, skill.file_name, claim.line))
        else:
            phantoms.append(claim.path)
            message = (
                f'"{claim.path}" is not in the skill; ship it, or write out the steps that it stands for'
            )
            findings.append(Finding("warning", "phantom-tooling", message, skill.file_name, claim.line))
    return Tooling(tuple(shipped), tuple(phantoms), tuple(findings))


def _claim(mentions: Sequence[_Mention]) -> _Mention | None:
    """The first mention that presents a script as the skill's, unless another shows it to be the user's."""
    first = {mention.whose: mention for mention in reversed(mentions)}
    return first.get(_Whose.SKILLS) or (None if _Whose.USERS in first else first.get(_Whose.PROBABLY_SKILLS))


def _is_kept_elsewhere(path: str, mentions: Sequence[_Mention], folder: Path | None) -> bool:
    if any(mention.whose is _Whose.ELSEWHERE for mention in mentions):
        return True
    return folder is not None and any(
        os.path.isfile(parent / path) for parent in folder.absolute().parents[:4]
    )


def _mentions(skill: Skill, lines: Sequence[Line]) -> Iterator[_Mention]:
    moved_in_block = None
    for line in lines:
        if line.block and _CHANGES_FOLDER.match(line.lowered) and skill.name not in line.text:
            moved_in_block = line.block
        for start, end in _spans(line.text):
            written = line.text[start:end].replace("\\", "/").replace('"', "").lstrip("*@")
            if (own := _own_path(written, skill.name)) is not None:
                is_example = _PLACEHOLDER.search(own) or _WRITTEN.search(line.lowered[:start])
                yield _Mention(own, _Whose.UNCLEAR if is_example else _Whose.SKILLS, line.number)
            elif line.block == moved_in_block or written.startswith(("/", "~", "$", "<", "{", "../")):
                yield _Mention(written, _Whose.ELSEWHERE, line.number)
            else:
                yield _Mention(written.removeprefix("./"), _whose(written, line, start), line.number)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for ending in _ENDING.finditer(text):
        stem = _REVERSED_PATH.match(text[: ending.start()][::-1])
        if stem and stem[0][:1].isalnum():
            yield ending.start() - stem.end(), ending.end()
    for program in _BARE_PROGRAM.finditer(text) if "/scripts/" in text else ():
        prefix = _REVERSED_PATH.match(text[: program.start()][::-1])
        # With no ending it may be a folder, unless options follow it.
        if prefix and prefix[0] and text.startswith(" -", program.end()):
            yield program.start() - prefix.end(), program.end()


def _own_path(written: str, name: str) -> str | None:
    """The rest of a path that goes through the skill's folder, by a variable or by its name."""
    if written.startswith("//"):
        return None
    _, through_name, rest = written.rpartition(f"/{name}/")
    if through_name and (
        "skill" in written.lower().removesuffix(rest.lower()) or rest.startswith(_TOOL_FOLDERS)
    ):
        return rest
    variable = _SKILL_VARIABLE.match(written)
    rest = written[variable.end() :] if variable else ""
    return rest if rest and ("/" not in rest or rest.startswith(_TOOL_FOLDERS)) else None


def _whose(written: str, line: Line, start: int) -> _Whose:
    path, before = written.removeprefix("./"), line.lowered[:start]
    around = f"{line.lead_in} {line.lowered}"
    titles_a_listing = (
        line.number == line.block + 1 and before.strip() in ("#", "//") and not _is_command(line)
    )
    if (
        titles_a_listing
        or _WRITTEN.search(before)
        or (_USERS.search(around) and not _OWN_ROOT.search(around))
    ):
        return _Whose.USERS
    if _PLACEHOLDER.search(path.lower()) or _EXAMPLE.search(before) or (line.block and not _is_command(line)):
        return _Whose.UNCLEAR
    is_run = _RUN.search(before) or (written != path and not before.strip(" $`"))
    if path.startswith("scripts/") or (is_run and path.startswith(_TOOL_FOLDERS)):
        return _Whose.PROBABLY_SKILLS
    if "/" in path or _CONVENTIONAL.match(path) or not is_run:
        return _Whose.UNCLEAR
    return (
        _Whose.PROBABLY_SKILLS
        if _SHIPPED.search(around) or _TOOL_HEADING.search(line.heading)
        else _Whose.UNCLEAR
    )


def _is_command(line: Line) -> bool:
    return line.language in _COMMAND_LANGUAGES
