"""Reading the programs that a case brings: mocks, MCP servers and its solution."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from skilleval.project.files import File
from skilleval.skills.folder import is_eval_file
from skilleval.suites.inputs import find_path, input_files, staged_path
from skilleval.suites.place import Place, UnusableInput
from skilleval.suites.suite import Solution
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.values import (
    as_list,
    as_text,
    excerpt,
    mapping_of,
    note_unknown_keys,
    text_of,
    variables_of,
)
from skilleval.suites.world import McpServer, MockTool

_TOOL_KEYS = ("name", "description", "parameters", "returns", "command", "files")
_SERVER_KEYS = ("command", "args", "env", "variables", "files", "type")
# What every provider accepts as a tool's name.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_SCRIPT = re.compile(r"(?!/)(?:[\w.-]+/)*[\w.-]+\.(?:py|sh|js|mjs|cjs|ts|rb)|(?:\./|evals/)[\w./-]+")
# A script in one of these has the skill's own files, or other suites, beside it.
_SHARED_FOLDERS = ("evals", "scripts", "references", "assets", "bin")


def read_mock_command(name: str, written: Any, files: SuiteFiles | None) -> File:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise UnusableInput(f'"{excerpt(name)}" is not the name of a program')
    source = text_of(written, f'"{name}"')
    if _is_inline(source):
        return File(name, _with_interpreter(f"{source}\n".encode(), ""), executable=True)
    try:
        disk, path = find_path(source, files)
        found = disk.given(path, name) if path.is_file() else ()
        if not found:
            raise UnusableInput("is not a program")
    except UnusableInput as problem:
        raise UnusableInput(
            f'"{source}" {problem}; give the path of a script, or one that starts with #!'
        ) from problem
    disk.hidden.add(path)
    return File(name, _with_interpreter(found[0].content, path.suffix), executable=True)


def read_mock_tool(written: Any, files: SuiteFiles | None, place: Place) -> MockTool:
    tool = mapping_of(written, "a tool")
    note_unknown_keys(tool, _TOOL_KEYS, place, within="mocks.tools")
    name = _name(tool.get("name"), "a tool")
    if (tool.get("returns") is None) == (not tool.get("command")):
        raise UnusableInput(f'the tool "{name}" needs either "returns" or "command"')
    parameters = mapping_of(tool.get("parameters"), f'"parameters" of "{name}"')
    if parameters and parameters.get("type") != "object":
        raise UnusableInput(
            f'"parameters" of "{name}" is a JSON Schema: {{"type": "object", "properties": {{…}}}}'
        )
    description = as_text(tool.get("description")).strip()
    if not (command := tool.get("command")):
        return MockTool(name, description, parameters, returns=as_text(tool["returns"]))
    command = (
        shlex.join(map(as_text, command)) if isinstance(command, list) else text_of(command, '"command"')
    )
    needed = _needed(_words(command), tool.get("files"), files, place)
    return MockTool(name, description, parameters, command=command, files=needed)


def read_server(name: str, written: Any, files: SuiteFiles | None, place: Place) -> McpServer:
    server = mapping_of(written, f'"{excerpt(name)}"')
    note_unknown_keys(server, _SERVER_KEYS, place, within="mcp_servers")
    start = server.get("command")
    if not start:
        raise UnusableInput(f'"{excerpt(name)}" needs a "command", since only servers over stdio can be run')
    words = _words(start) if isinstance(start, str) else [as_text(word) for word in as_list(start)]
    words += map(as_text, as_list(server.get("args")))
    variables = variables_of(server.get("variables") or server.get("env"))
    return McpServer(
        _name(name, "a server"), tuple(words), _needed(words, server.get("files"), files, place), variables
    )


def read_solution(written: Any, files: SuiteFiles | None, place: Place) -> Solution | None:
    """No run depends on it, so one that cannot be had is a finding and the case still runs."""
    if not written:
        return None
    try:
        source = text_of(written, "it")
        if _is_inline(source):
            return Solution(
                "solution", (File("solution", _with_interpreter(f"{source}\n".encode(), ""), True),)
            )
        disk, path = find_path(source, files)
        if not path.is_file():
            raise UnusableInput("is a folder")
        [script] = disk.secret(path, path.name)
        beside = disk.given(path.parent, ".") if has_own_folder(path, disk) else ()
    except UnusableInput as problem:
        place.note(
            "solution-unusable", f'"solution" names no script that can be run: "{excerpt(written)}" {problem}'
        )
        return None
    disk.hidden.update([path.parent] if beside else [])
    program = File(script.path, _with_interpreter(script.content, path.suffix), executable=True)
    return Solution(program.path, (program, *(file for file in beside if file.path != program.path)))


def _name(written: Any, subject: str) -> str:
    if not (isinstance(written, str) and _NAME.fullmatch(written)):
        raise UnusableInput(
            f'{subject} needs a "name" of up to 64 letters, digits, _ and -, not "{excerpt(written)}"'
        )
    return written


def _is_inline(source: str) -> bool:
    return source.startswith("#!") or "\n" in source


def _with_interpreter(content: bytes, ending: str) -> bytes:
    """A script as the kernel can start it, however its editor saved it."""
    if b"\0" in content:
        return content
    script = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    interpreter = {".py": b"python3", ".js": b"node", ".mjs": b"node"}.get(ending, b"sh")
    return script if script.startswith(b"#!") else b"#!/usr/bin/env " + interpreter + b"\n" + script


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise UnusableInput(f'the command "{excerpt(command)}" has an unclosed quote') from error


def has_own_folder(script: Path, files: SuiteFiles) -> bool:
    """Whether what lies beside it is there for its sake, and not the skill's, the project's or a suite."""
    folder = script.parent
    if folder in files.roots or (folder.parent in files.roots and folder.name in _SHARED_FOLDERS):
        return False
    inside = f"{files.shown(folder)}/"
    return is_eval_file(inside) or inside not in files.skill.body


def _needed(words: Sequence[str], listed: Any, files: SuiteFiles | None, place: Place) -> tuple[File, ...]:
    """The files that a command names or that are listed with it. A script brings the folder that it is in."""
    needed = {file.path: file for file in input_files(listed, files, place)}
    for word in words:
        if posixpath.normpath(word) in needed or not re.fullmatch(r"[\w.][\w. /-]*[./][\w-]+", word):
            continue
        try:
            disk, path = find_path(word, files)
            if word.startswith("../"):
                raise UnusableInput("goes upward; write it from the skill, its evals folder or the project")
            staged = staged_path(word)
            found = [*disk.given(path, staged, place)]
        except UnusableInput as problem:
            if _SCRIPT.fullmatch(word):
                raise UnusableInput(f'"{word}" {problem}') from problem
            continue
        disk.hidden.add(path)
        if path.is_file() and has_own_folder(path, disk):
            with suppress(UnusableInput):
                found += disk.given(path.parent, posixpath.dirname(staged) or ".")
                disk.hidden.add(path.parent)
        needed |= {file.path: file for file in found}
    return tuple(needed[path] for path in sorted(needed))
