"""Links in SKILL.md to files that the skill does not have."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from skilleval.documents.markdown import markdown_parser
from skilleval.preflight.outline import Line, quoted
from skilleval.project.errors import Finding
from skilleval.skills.folder import SKILL_FILE, is_eval_file
from skilleval.skills.skill import Skill
from skilleval.suites.companions import linked_folders

_MAY_BE_LOCAL = re.compile(r"\]\((?!https?:|#)")
_PLAIN_TARGET = re.compile(r"\]\(([^)]*)")
_DEFINITION = re.compile(r" {0,3}\[[^\]^]+\]:\s+<?([^\s>]+)>?(?:\s+[\"'(].*)?$")
_RESOURCE = re.compile(r"`(?:\./)?((?:references?|assets)/[\w./-]+\.\w{1,5})`")
_TOLD_TO_READ = re.compile(r"\b(?:see|read|load|consult|refer to|follow)\b[^.`]{0,30}$")
_OWN_FOLDER = re.compile(r"^(?:\{baseDir\}|\$\{?CLAUDE_SKILL_DIR\}?)/")
# A hidden folder, such as `.github/`, is one of the user's project.
_NOT_A_FILE = re.compile(
    r"^(?:[a-z][\w+.-]*:|[/~@]|www\.|\.\w+/)|[<>{}$*…^|]|\.\.\.|path/to|^\w*$", re.IGNORECASE
)


def check_links(skill: Skill, lines: Sequence[Line], folder: Path | None) -> Iterator[Finding]:
    present = _paths(skill)
    siblings = tuple(
        f"{path}/" for path in linked_folders(skill) if folder and (folder / path / SKILL_FILE).is_file()
    )
    outside: dict[str, int] = {}
    missing: dict[str, int] = {}
    for line in lines:
        for target in (
            _targets(line, present) if not line.block and ("]" in line.text or "/" in line.text) else ()
        ):
            written = _OWN_FOLDER.sub("", unquote(re.split("[#?]", target)[0]))
            path = posixpath.normpath(written.replace("\\", "/"))
            if not (
                _NOT_A_FILE.search(written)
                or path in present
                or is_eval_file(path)
                or f"{path}/".startswith(siblings)
            ):
                (outside if path.startswith("..") else missing).setdefault(path, line.number)
    by_name = {posixpath.basename(file.path).lower(): file.path for file in skill.files} if missing else {}
    for path, number in missing.items():
        namesake = by_name.get(posixpath.basename(path).lower())
        cure = f'did you mean "{namesake}"?' if namesake else "add the file or remove the link"
        message = f"{quoted(path)} is not in the skill; {cure}"
        yield Finding("warning", "broken-link", message, skill.file_name, number)
    if outside:
        path, number = next(iter(outside.items()))
        others = f" and {len(outside) - 1} more" if len(outside) > 1 else ""
        message = f"the skill links to {quoted(path)}{others} outside its folder, which no run can read"
        is_a_skill = any(posixpath.basename(each) == SKILL_FILE for each in outside)
        cure = '; put that skill beside this one, or add "companions": ["its-slug"] to the suite'
        yield Finding(
            "warning" if is_a_skill else "info",
            "outside-link",
            message + (cure if is_a_skill else ""),
            skill.file_name,
            number,
        )


def _paths(skill: Skill) -> set[str]:
    """Its files and its folders."""
    paths = {".", "evals", skill.file_name}
    for file in skill.files:
        path = file.path
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return paths


def _targets(line: Line, present: set[str]) -> Iterator[str]:
    text = line.text
    if "]:" in text and (definition := _DEFINITION.match(text)):
        yield definition[1]
    # The parser is slow, so it is asked only about a line whose links are not plainly sound.
    if _MAY_BE_LOCAL.search(text) and any(
        t.removeprefix("./") not in present for t in _PLAIN_TARGET.findall(text)
    ):
        for token in markdown_parser().parseInline(text)[0].children or ():
            if target := token.attrs.get("href") or token.attrs.get("src"):
                yield str(target)
    if "`" in text and "/" in text:
        for cited in _RESOURCE.finditer(text):
            if _TOLD_TO_READ.search(text[: cited.start()].lower()):
                yield cited[1]
