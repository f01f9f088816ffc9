"""The programs that a command or a script starts, and the modules that it imports, read from its syntax."""

import ast
import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from posixpath import basename

from skilleval.project.files import File

_NAME = re.compile(r"[A-Za-z][\w.+-]*")
_RUNNER = re.compile(r"python[\d.]*|(?:ba)?sh|source|uv|env|timeout")
_BEFORE_A_COMMAND = {"if", "then", "else", "elif", "do", "while", "until", "!", "{", "exec", "time"}
_STARTERS = {"run", "call", "check_call", "check_output", "Popen", "which"}
_LONGEST_SCRIPT = 200_000


def programs_started_by(command: str, only_looked_for: bool = False) -> list[str]:
    """The first word of each simple command, and what it asks `which` or `command -v` for."""
    started, looked_for = [], []
    for words in _simple_commands(command):
        started += words[:1]
        looked_for += (
            words[1:2] if words[:1] == ["which"] else words[2:3] if words[:2] == ["command", "-v"] else []
        )
    return [
        name for name in (looked_for if only_looked_for else started + looked_for) if _NAME.fullmatch(name)
    ]


def scripts_run_by(command: str) -> set[str]:
    """The names of the files that it may run, by themselves or through an interpreter."""
    return {
        basename(word)
        for words in _simple_commands(command)
        for word in (words if words and _RUNNER.fullmatch(basename(words[0])) else words[:1])
    }


def needs_of(script: File) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its programs and its modules. A shell reports for itself what it fails to start."""
    if len(script.content) > _LONGEST_SCRIPT or not (text := script.text):
        return (), ()
    if script.path.endswith(".py"):
        return _python_needs(text)
    return (tuple(programs_started_by(text, only_looked_for=True)) if script.path.endswith(".sh") else ()), ()


def _simple_commands(command: str) -> Iterator[list[str]]:
    # What follows the line of a here-document is data.
    code = re.sub(r"(<<[^\n]*).*", r"\1", command[:_LONGEST_SCRIPT], count=1, flags=re.DOTALL)
    lexer = shlex.shlex(re.sub(r"(?m)^\s*#.*", "", code), posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    words: list[str] = []
    with suppress(ValueError):
        for word in lexer:
            if word and not word.strip(";&|()\n"):
                yield words
                words = []
            elif words or not (word in _BEFORE_A_COMMAND or "=" in word):
                words.append(word)
    yield words


@lru_cache(maxsize=256)
def _python_needs(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return (), ()
    assigned = {
        node.targets[0].id: node.value
        for node in reversed(nodes)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    programs = [
        _first_word(node.args[0], assigned)
        for node in nodes
        if isinstance(node, ast.Call) and node.args and _called(node) in _STARTERS
    ]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    packages = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    return tuple(sorted({name for name in programs if _NAME.fullmatch(name)})), tuple(sorted(packages))


def _called(call: ast.Call) -> str:
    """The name of a function of subprocess or shutil, or of one imported from anywhere."""
    match call.func:
        case ast.Attribute(value=ast.Name(id="subprocess" | "shutil"), attr=name) | ast.Name(id=name):
            return name
    return ""


def _first_word(node: ast.expr, assigned: dict[str, ast.expr]) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text.partition(" ")[0]
        case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]) | ast.BinOp(left=first):
            return _first_word(first, assigned)
        case ast.Name(id=name) if name in assigned:
            return _first_word(assigned[name], {key: value for key, value in assigned.items() if key != name})
    return ""
