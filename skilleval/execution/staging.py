"""A case's inputs and a skill's text as a run finds them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath
from posixpath import basename, join, normpath, relpath

from msgspec.structs import replace

from skilleval.project.files import File
from skilleval.project.paths import safe_name
from skilleval.skills.skill import Skill
from skilleval.suites.world import Companion, World

# The same in every run and on every machine, so that they can stand in prompts and stored traces.
WORK_FOLDER = "/workspace"
SKILL_FOLDER = "/skill"
TEMPORARY_FOLDER = "/tmp"
COMPANIONS_FOLDER = "/skills"
PLUGIN_FOLDER = "/plugin"
TOOLS_FOLDER = "/case-tools"
# Where skills written for hosted chat apps look for inputs and leave results.
WORK_ALIASES = ("/mnt/user-data/uploads", "/mnt/user-data/outputs")

_FOLDER_PLACEHOLDER = re.compile(r"\{\{?baseDir\}\}?|\$\{CLAUDE_SKILL_DIR\}|\$CLAUDE_SKILL_DIR\b")
_IN_A_WORD = r"[^\s\"'`;|&<>()=]"
_WORD = f"{_IN_A_WORD}+"
_PLUGIN_PLACEHOLDER = re.compile(r"\$\{CLAUDE_PLUGIN_ROOT\}|\$CLAUDE_PLUGIN_ROOT\b")
# A sibling of one of these names cannot stand beside the skill's folder.
_TAKEN = re.compile(
    r"/(?:s?bin|boot|case-tools|dev|etc|home|lib(?:32|64)?|mnt|nix|opt|plugins?|proc|root|run|skill|sys|tmp|usr|var"
    r"|workspace)(?:/|$)|/(?:skills)?$"
)


def with_bare_names(files: Sequence[File]) -> list[File]:
    """Input files at their written paths and, where nothing else has the name, at the top as well."""
    names = Counter(basename(file.path) for file in files)
    taken = {file.path.partition("/")[0] for file in files}
    copies = [replace(file, path=basename(file.path)) for file in files]
    return [*files, *(copy for copy in copies if names[copy.path] == 1 and copy.path not in taken)]


@dataclass(frozen=True)
class StagedSkill:
    """A skill at its place in the sandbox."""

    skill: Skill
    folder: str = SKILL_FOLDER
    plugin_root: str | None = None

    @property
    def body(self) -> str:
        """With placeholders, and paths where its author had it installed, pointing at its folder."""
        skill = self.skill
        paths = tuple(file.path for file in skill.files)
        return _located(skill.body, skill.name, paths, self.folder, self.plugin_root)

    @property
    def files(self) -> list[File]:
        """With no frontmatter, which is in no run's key."""
        return [File("SKILL.md", self.body.encode(errors="replace")), *self.skill.files]


def locate_skill(text: str, folder: str = SKILL_FOLDER) -> str:
    """The text with each placeholder for the skill's folder filled in."""
    return _FOLDER_PLACEHOLDER.sub(lambda _: folder, text)


def locate_path(path: str, skill: Skill | None) -> str:
    """A path as a model may copy it from a skill's files, with the placeholders that a shell would fill."""
    root = plugin_root(skill)
    return locate_skill(_PLUGIN_PLACEHOLDER.sub(root, path) if root else path)


@lru_cache(maxsize=256)
def _located(body: str, name: str, paths: tuple[str, ...], folder: str, root: str | None) -> str:
    body = locate_skill(body, folder).strip()
    if paths and f"/{name}/" in body:
        entries = "|".join(sorted({re.escape(path.partition("/")[0]) for path in paths}))
        part = r"(?:[\w.~${}-]+/)"
        installed = (
            rf"(?<![\w.~${{}}/:-])/?{part}{{0,8}}skills/{part}{{0,3}}{re.escape(name)}(?=/(?:{entries})\b)"
        )
        body = re.sub(installed, lambda _: folder, body)
    return _PLUGIN_PLACEHOLDER.sub(lambda _: root, body) if root else body


def plugin_root(skill: Skill | None, folder: str = SKILL_FOLDER) -> str | None:
    """Where `${CLAUDE_PLUGIN_ROOT}` leads, if anywhere. A skill may be its plugin's whole folder."""
    if skill is None:
        return None
    if skill.members:
        return folder
    if skill.plugin_files:
        return PLUGIN_FOLDER if folder == SKILL_FOLDER else f"{PLUGIN_FOLDER}s/{basename(folder)}"
    named = set(re.findall(r"CLAUDE_PLUGIN_ROOT\}?\"?/([\w.-]+)", skill.body))
    return folder if named & {file.path.partition("/")[0] for file in skill.files} else None


def staged_skills(skill: Skill, folder: str = SKILL_FOLDER) -> list[StagedSkill]:
    """A bundle's members, or the skill itself."""
    root = plugin_root(skill, folder)
    members = [StagedSkill(each.skill, normpath(f"{folder}/{each.folder}"), root) for each in skill.members]
    return members or [StagedSkill(skill, folder, root)]


def staged_files(skill: Skill, folder: str = SKILL_FOLDER) -> list[File]:
    """What the built-in agent finds in the skill's folder, a SKILL.md first."""
    inner = [
        replace(file, path=relpath(f"{staged.folder}/{file.path}", folder))
        for staged in staged_skills(skill, folder)
        for file in staged.files
    ]
    return [*inner, *skill.files] if skill.members else inner


def folders_of(companion: Companion) -> list[str]:
    """Where a companion is. A linked sibling is also where the link leads, from `/skill` as from anywhere."""
    listed = f"{COMPANIONS_FOLDER}/{safe_name(companion.skill.name)}"
    linked = normpath(f"{SKILL_FOLDER}/{companion.linked_at or ''}")
    return [listed] if _TAKEN.match(linked) else list(dict.fromkeys([linked, listed]))


def further_folders(skill: Skill | None, world: World) -> dict[str, list[File]]:
    """The read-only folders of a run, apart from the skill's own."""
    folders = _plugin_folder(skill, SKILL_FOLDER) if skill else {}
    if skill and world.companions:
        # So that a companion's link back to the skill works too.
        has_siblings = any(companion.linked_at for companion in world.companions)
        itself = Companion(skill, f"../{safe_name(skill.name)}" if has_siblings else None)
        folders |= dict.fromkeys(folders_of(itself), staged_files(skill))
    for companion in world.companions:
        places = folders_of(companion)
        folders |= dict.fromkeys(places, staged_files(companion.skill, places[0]))
        folders |= _plugin_folder(companion.skill, places[0])
    return folders | tool_folders(world)


def _plugin_folder(skill: Skill, folder: str) -> dict[str, list[File]]:
    return {str(plugin_root(skill, folder)): [*skill.plugin_files]} if skill.plugin_files else {}


def tool_folders(world: World) -> dict[str, list[File]]:
    """What the case's mock tools and MCP servers are made of."""
    owned = [*(mock.files for mock in world.mocks.tools), *(server.files for server in world.mcp_servers)]
    files = {file.path: file for files in owned for file in files}
    return {TOOLS_FOLDER: [*files.values()]} if files else {}


def locate_tool_files(command: str, files: Sequence[File]) -> str:
    """A mock's or a server's command, with the paths of its own files and their folders made absolute."""
    own = {str(path) for file in files for path in (file.path, *PurePosixPath(file.path).parents[:-1])}
    return with_paths_replaced(command, {path: f"{TOOLS_FOLDER}/{path}" for path in own})


def with_paths_replaced(command: str, absolute: Mapping[str, str]) -> str:
    """The command with each word that is one of these relative paths replaced."""
    if not absolute:
        return command
    paths = "|".join(map(re.escape, sorted(absolute, key=len, reverse=True)))
    word = rf"(?<!{_IN_A_WORD})(?:\./)?({paths})/?(?!{_IN_A_WORD})"
    return re.sub(word, lambda found: absolute[found[1]], command)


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
