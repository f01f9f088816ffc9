"""Taking one folder out of an archive or a commit, within the limits and with nothing that leaves it."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.terminal import warn
from skilleval.skills.discovery import is_skill_file
from skilleval.skills.folder import check_limits

_LONGEST_LINK_CHAIN = 8
_LONGEST_LINK = 4096


class ListedFile(Struct, frozen=True):
    """A file or a link that is listed but not yet read."""

    path: str
    size: int
    handle: str
    """What its tree knows it by."""
    executable: bool = False
    is_link: bool = False


class Tree(Protocol):
    @property
    def members(self) -> Sequence[ListedFile]: ...

    def read(self, members: Sequence[ListedFile]) -> list[bytes]:
        """The contents, in order, each no longer than its listed size. A link's is its target."""


def contained_path(written: str) -> str:
    """The path in its plain form, empty for the top. UserError if it could leave its folder on any system."""
    parts = [part for part in written.replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts or "\0" in written or re.match(r"[/\\]|[A-Za-z]:", written):
        raise UserError(f'the path "{written}" leaves its folder')
    return "/".join(parts)


def skill_files(tree: Tree, subdir: str, name: str) -> tuple[File, ...]:
    """The skill in `subdir`; without one, the only skill nearest the top, or the one called `name`."""
    folders = {posixpath.dirname(m.path) for m in tree.members if is_skill_file(posixpath.basename(m.path))}
    folder = _named_folder(folders, subdir) if subdir else _likely_folder(folders, name)
    return read_members(tree, members_under(tree, folder), folder)


def _named_folder(folders: set[str], subdir: str) -> str:
    wanted = contained_path(subdir)
    if wanted in folders:
        return wanted
    # A download of a repository wraps everything in one folder, whose name changes with the commit.
    wrapped = [folder for folder in folders if folder and folder.partition("/")[2] == wanted]
    if len(wrapped) != 1:
        raise UserError(f'no SKILL.md in "{subdir}"{_choices(folders)}')
    return wrapped[0]


def _likely_folder(folders: set[str], name: str) -> str:
    if not folders:
        raise UserError("it holds no SKILL.md")
    outermost = min(folders, key=len)
    if not outermost or all(f"{folder}/".startswith(f"{outermost}/") for folder in folders):
        return outermost
    named = [folder for folder in folders if posixpath.basename(folder) == name]
    if len(named) != 1:
        raise UserError(f"it holds {len(folders)} skills{_choices(folders)}")
    return named[0]


def _choices(folders: set[str]) -> str:
    listed = ", ".join(folder or "." for folder in sorted(folders)[:5]) + (", …" if len(folders) > 5 else "")
    return f'; set "subdir" to one of {listed}' if folders else ""


def members_under(tree: Tree, folder: str) -> list[ListedFile]:
    prefix = f"{folder}/" if folder else ""
    return [member for member in tree.members if member.path.startswith(prefix)]


def read_members(tree: Tree, members: Sequence[ListedFile], folder: str) -> tuple[File, ...]:
    """Regular files, by their path from `folder`. A link to one of them is a copy; any other is dropped."""
    # A .git folder could hold settings that make git run a program when someone looks at the copy.
    listed = {member.path: member for member in members if ".git" not in member.path.lower().split("/")}
    check_limits("the unpacked folder", len(listed), sum(member.size for member in listed.values()))
    links = [member for member in listed.values() if member.is_link and member.size <= _LONGEST_LINK]
    targets = {
        link.path: posixpath.normpath(
            posixpath.join(posixpath.dirname(link.path), target.decode("utf-8", "replace"))
        )
        for link, target in zip(links, tree.read(links), strict=True)
    }
    regular = {path: found for path in sorted(listed) if (found := _follow(path, listed, targets))}
    check_limits("the unpacked folder", len(regular), sum(member.size for member in regular.values()))
    contents = tree.read(list(regular.values()))
    return tuple(
        File(path.removeprefix(f"{folder}/"), content, member.executable)
        for (path, member), content in zip(regular.items(), contents, strict=True)
    )


def _follow(path: str, listed: dict[str, ListedFile], targets: dict[str, str]) -> ListedFile | None:
    target = path
    for _ in range(_LONGEST_LINK_CHAIN):
        target = targets.get(target, target)
    if target in listed and not listed[target].is_link:
        return listed[target]
    warn(f"warning: {path} is left out: it is a link, and not to a file in its skill's folder")
    return None


def write_tree(folder: Path, files: Iterable[File]) -> None:
    for file in files:
        path = folder / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        if file.executable:
            path.chmod(0o755)
