"""A case's inputs and a skill's text as a run finds them."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from posixpath import basename, join, normpath

from msgspec.structs import replace

from skilleval.project.files import File
from skilleval.skills.skill import Skill

# The same in every run and on every machine, so that they can stand in prompts and stored traces.
WORK_FOLDER = "/workspace"
SKILL_FOLDER = "/skill"
TEMPORARY_FOLDER = "/tmp"
# Where skills written for hosted chat apps look for inputs and leave results.
WORK_ALIASES = ("/mnt/user-data/uploads", "/mnt/user-data/outputs")

_FOLDER_PLACEHOLDER = re.compile(r"\{\{?baseDir\}\}?|\$\{CLAUDE_SKILL_DIR\}|\$CLAUDE_SKILL_DIR\b")
_WORD = r"[^\s\"'`;|&<>()=]+"
_ARGUMENTS_PLACEHOLDER = re.compile(r"\$ARGUMENTS\b(?!\[)|\$\{ARGUMENTS\}")


def with_bare_names(files: Sequence[File]) -> list[File]:
    """Input files at their written paths and, where nothing else has the name, at the top as well."""
    names = Counter(basename(file.path) for file in files)
    taken = {file.path.partition("/")[0] for file in files}
    copies = [replace(file, path=basename(file.path)) for file in files]
    return [*files, *(copy for copy in copies if names[copy.path] == 1 and copy.path not in taken)]


def locate_skill(text: str) -> str:
    """The text with each placeholder for the skill's folder filled in."""
    return _FOLDER_PLACEHOLDER.sub(SKILL_FOLDER, text)


def located_body(skill: Skill) -> str:
    """The body with placeholders, and paths where its author had it installed, pointing at its folder."""
    return _located(skill.body, skill.name, tuple(file.path for file in skill.files))


@lru_cache(maxsize=256)
def _located(body: str, name: str, paths: tuple[str, ...]) -> str:
    body = locate_skill(body).strip()
    if not paths or f"/{name}/" not in body:
        return body
    entries = "|".join(sorted({re.escape(path.partition("/")[0]) for path in paths}))
    part = r"(?:[\w.~${}-]+/)"
    installed = (
        rf"(?<![\w.~${{}}/:-])/?{part}{{0,8}}skills/{part}{{0,3}}{re.escape(name)}(?=/(?:{entries})\b)"
    )
    return re.sub(installed, SKILL_FOLDER, body)


def instructions(skill: Skill, prompt: str) -> str:
    """The body as an agent gets it once the skill is invoked with this prompt."""
    return _ARGUMENTS_PLACEHOLDER.sub(lambda _: prompt, located_body(skill))


def staged_files(skill: Skill) -> list[File]:
    """The skill's folder for the built-in agent. It has no frontmatter, which is in no run's key."""
    return [File("SKILL.md", located_body(skill).encode(errors="replace")), *skill.files]


def fingerprints(files: Sequence[File]) -> list[tuple[str, str, bool]]:
    return sorted((file.path, file.digest, file.executable) for file in files)


def own_relative_paths(staged: Sequence[File]) -> list[str]:
    """The staged files that a relative path may mean. A README.md that the skill never names is not one."""
    body = staged[0].content if staged else b""
    return [file.path for file in staged if "/" in file.path or file.path.encode(errors="replace") in body]


def borrowed_by(command: str, paths: Sequence[str]) -> list[str]:
    """Those of the skill's relative paths that a command reads or runs, and cannot mean to create."""
    if f"{SKILL_FOLDER}/" in command:
        return []
    created = {normpath(word) for word in re.findall(rf"(?:>|\btee |\btouch |\s-o )\s*({_WORD})", command)}
    return _named(_words(command) - created, paths, "")


def opened_by(command: str, paths: Sequence[str]) -> list[str]:
    """Those of the skill's files that a command names through the skill's folder."""
    words = _words(command)
    if SKILL_FOLDER in words:
        words |= {join(SKILL_FOLDER, word) for word in words}
    return _named(words, paths, SKILL_FOLDER)


def _words(command: str) -> set[str]:
    return set(map(normpath, re.findall(_WORD, command)))


def _named(words: set[str], paths: Sequence[str], folder: str) -> list[str]:
    patterns = [word for word in words if "*" in word and word.startswith(SKILL_FOLDER)]
    return [
        path
        for path in paths
        if (full := join(folder, path)) in words or any(fnmatchcase(full, pattern) for pattern in patterns)
    ]
