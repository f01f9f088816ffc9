"""Reading the keys that set a case's world, which may also stand at the top of a file, for every case."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from skilleval.project.files import File
from skilleval.suites.case_programs import has_own_folder, read_mock_command, read_mock_tool, read_server
from skilleval.suites.inputs import find_path, input_files
from skilleval.suites.place import Place, UnusableInput
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.values import (
    as_list,
    excerpt,
    first_value,
    mapping_of,
    note_unknown_keys,
    text_of,
    variables_of,
)
from skilleval.suites.world import CaseEnvironment, CaseLimits, Companion, Dockerfile, Mocks, World

_FORMS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "workspace": ((str, list), "a folder's path"),
    "environment": (dict, "an object with python, npm, image, dockerfile or variables"),
    "limits": (dict, "an object with turns and seconds"),
    "companions": ((str, list), "a list of slugs or paths"),
    "turns": ((str, list), "a list of messages"),
    "user": (str, "text that says what the user knows and wants"),
    "mocks": (dict, "an object with commands and tools"),
    "mcp_servers": (dict, '{"name": {"command": […]}}'),
}
WORLD_KEYS = (*_FORMS, "replies", "setup", "solution")
_ENVIRONMENT_KEYS = ("python", "npm", "image", "dockerfile", "workdir", "variables")
_LIMIT_KEYS = {"turns": ("turns", "max_turns"), "seconds": ("seconds", "max_seconds")}
_PACKAGE = re.compile(r"(?![\d.]+$)[\w@][^\n]*")
_PACKAGE_NAME = re.compile(r"@?[\w./-]+")


def usable_world_keys(written: dict[str, Any], place: Place) -> dict[str, Any]:
    """Other tools use these words for other things, so a value of another kind is noted and not read."""
    usable = {key: written[key] for key in WORLD_KEYS if written.get(key) is not None}
    for key, (kinds, form) in _FORMS.items():
        value = usable.get(key)
        if value is not None and (
            not isinstance(value, kinds) or (key == "turns" and not _are_messages(value))
        ):
            place.note("unknown-key", f'"{key}" is not read; write it as {form}')
            del usable[key]
    return usable


def with_defaults(own: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """A case adds to the file's packages, companions, mocks and variables, and overrides the rest."""
    merged = shared | own
    for key in shared.keys() & own.keys():
        if isinstance(own[key], dict) and isinstance(shared[key], dict) and key != "solution":
            merged[key] = own[key] | {
                name: value for name, value in shared[key].items() if name not in own[key]
            }
    for key, inner in (("environment", "variables"), ("mocks", "commands")):
        parts = [side.get(key, {}).get(inner) for side in (shared, own)]
        if all(isinstance(part, dict) for part in parts):
            merged[key][inner] = parts[0] | parts[1]
    for key, inner in (("environment", "python"), ("environment", "npm"), ("mocks", "tools")):
        if key in shared and key in own:
            merged[key][inner] = [*as_list(shared[key].get(inner)), *as_list(own[key].get(inner))]
    return merged | {"companions": [*as_list(shared.get("companions")), *as_list(own.get("companions"))]}


def read_world(written: dict[str, Any], files: SuiteFiles | None, place: Place) -> World:
    """Raises UnusableInput, naming the key."""

    def part(key: str, read: Callable[[Any, SuiteFiles | None, Place], Any], empty: Any) -> Any:
        if not written.get(key):
            return empty
        with _about(f'"{key}"'):
            return read(written[key], files, place)

    return World(
        workspace=part("workspace", _workspace, ()),
        environment=part("environment", _environment, CaseEnvironment()),
        limits=part("limits", _limits, CaseLimits()),
        companions=part("companions", read_companions, ()),
        turns=tuple(
            turn["content"] if isinstance(turn, dict) else turn for turn in as_list(written.get("turns"))
        ),
        user=written.get("user", "").strip() or None,
        mocks=part("mocks", _mocks, Mocks()),
        mcp_servers=part("mcp_servers", _servers, ()),
    )


def read_companions(written: Any, files: SuiteFiles | None, place: Place) -> tuple[Companion, ...]:
    by_name = {}
    for item in as_list(written):
        name = text_of(item, "each item")
        with _about(f'"{name}"', " "):
            companion = _companion(name, files)
        by_name[companion.skill.name] = companion
    return tuple(by_name[name] for name in sorted(by_name))


def _companion(name: str, files: SuiteFiles | None) -> Companion:
    if files is None:
        raise UnusableInput("cannot be looked up, since there is no folder to look in")
    if "/" not in name and name not in (".", ".."):
        return files.companion(name)
    try:
        return files.companion(find_path(name, files)[1])
    except UnusableInput:
        if not name.startswith("../"):
            raise
        return files.companion(files.folder / name)


@contextmanager
def _about(subject: str, joint: str = ": ") -> Iterator[None]:
    try:
        yield
    except UnusableInput as problem:
        raise UnusableInput(f"{subject}{joint}{problem}") from problem


def _are_messages(turns: Any) -> bool:
    texts = (
        turn.get("content") if isinstance(turn, dict) and turn.get("role") == "user" else turn
        for turn in as_list(turns)
    )
    return all(isinstance(text, str) and text.strip() for text in texts)


def _workspace(written: Any, files: SuiteFiles | None, place: Place) -> tuple[File, ...]:
    if isinstance(written, list):
        return input_files(written, files, place)
    with _about(f'"{written}"', " "):
        disk, folder = find_path(written, files)
        if not folder.is_dir():
            raise UnusableInput('is a file; name its folder, or list it under "files"')
        found = disk.given(folder, ".", place)
    disk.hidden.add(folder)
    return found


def _environment(written: dict[str, Any], files: SuiteFiles | None, place: Place) -> CaseEnvironment:
    note_unknown_keys(written, _ENVIRONMENT_KEYS, place, within="environment")
    image, dockerfile, workdir = (
        text_of(written[key], f'"{key}"') if written.get(key) else None
        for key in ("image", "dockerfile", "workdir")
    )
    if image and dockerfile:
        raise UnusableInput('give "image" or "dockerfile", not both')
    if image and not re.fullmatch(r"\w[\w./:@-]*", image):
        raise UnusableInput(f'"{excerpt(image)}" is not the name of an image')
    if workdir and not (workdir.startswith("/") and (image or dockerfile)):
        raise UnusableInput('"workdir" is an absolute path in a container, and needs "image" or "dockerfile"')
    return CaseEnvironment(
        python=_packages(written.get("python"), "python"),
        npm=_packages(written.get("npm"), "npm"),
        image=image,
        dockerfile=_dockerfile(written["dockerfile"], files) if dockerfile else None,
        workdir=workdir,
        variables=variables_of(written.get("variables")),
    )


def _packages(written: Any, key: str) -> tuple[str, ...]:
    """Of two that name one package, the later wins: a case's own pin over the file's."""
    by_name = {}
    for item in as_list(written):
        if not (isinstance(item, str) and _PACKAGE.fullmatch(item.strip())) or item.endswith(".txt"):
            raise UnusableInput(
                f'"{key}" lists packages by name, with or without a version, not {excerpt(item)}'
            )
        name = _PACKAGE_NAME.match(item.strip())
        by_name[name[0].lower() if name and "://" not in item else item] = item.strip()
    return tuple(sorted(by_name.values()))


def _dockerfile(written: str, files: SuiteFiles | None) -> Dockerfile:
    if "\n" in written:
        return Dockerfile(written)
    with _about(f'"{written}"', " "):
        disk, path = find_path(written, files)
        path = path / "Dockerfile" if path.is_dir() else path
        [file] = disk.given(path, path.name) or [None]
        if file is None or file.text is None:
            raise UnusableInput("is not a Dockerfile")
        # Where its folder is the skill or the project, that would hand the baseline the skill.
        has_context = path.parent not in disk.roots
        context = disk.given(path.parent, ".") if has_context else ()
    disk.hidden.add(path.parent if has_own_folder(path, disk) else path)
    return Dockerfile(file.text, context)


def _limits(written: dict[str, Any], _: SuiteFiles | None, place: Place) -> CaseLimits:
    note_unknown_keys(written, [key for keys in _LIMIT_KEYS.values() for key in keys], place, within="limits")
    turns, seconds = (first_value(written, keys) for keys in _LIMIT_KEYS.values())
    return CaseLimits(_amount(turns, int, "turns"), _amount(seconds, float, "seconds"))


def _amount(written: Any, kind: type, name: str) -> Any:
    try:
        return msgspec.convert(written, Annotated[kind, Meta(gt=0, lt=10**9)] | None, strict=False)
    except msgspec.ValidationError as error:
        raise UnusableInput(f'"{name}" is a number above 0, not {excerpt(written)}') from error


def _mocks(written: dict[str, Any], files: SuiteFiles | None, place: Place) -> Mocks:
    note_unknown_keys(written, ("commands", "tools"), place, within="mocks")
    commands = mapping_of(written.get("commands"), '"commands"')
    tools = [read_mock_tool(tool, files, place) for tool in as_list(written.get("tools"))]
    return Mocks(
        tuple(read_mock_command(name, commands[name], files) for name in sorted(commands)),
        tuple({tool.name: tool for tool in tools}.values()),
    )


def _servers(written: dict[str, Any], files: SuiteFiles | None, place: Place) -> tuple[Any, ...]:
    return tuple(read_server(name, written[name], files, place) for name in sorted(written))
