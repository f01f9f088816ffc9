"""What several tools' graders have in common, as assertions."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skilleval.checks.patterns import JAVASCRIPT, doubts_about
from skilleval.project.files import File
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported
from skilleval.suites.suite import Assertion
from skilleval.suites.values import excerpt

_PROGRAMS = ".graders"
_LEADING_FLAGS = re.compile(r"\(\?([ims]+)\)")
_IMPORT = re.compile(
    r"""(?:require\(|from|import)\s*\(?['"](\.[^'"\n]+)['"]|^\s*(?:from|import) \.?([\w.]+)""", re.M
)
_GO_ANCHORS = {r"\A": r"(?<![\s\S])", r"\z": r"(?![\s\S])"}
_VERBS = {"all": "contains", "any": "contains one of", "equal": "is exactly", "start": "starts with"}


def scored_rubric(text: str, lowest: int, highest: int, passing: float) -> Assertion:
    """A judge gives a whole score in the range, which counts as a share of it. `passing` is such a share."""
    if not 0 <= passing <= 1:
        raise Unsupported(f"its threshold of {passing:g} is not between 0 and 1")
    needed = math.ceil(round(lowest + passing * (highest - lowest), 6))
    return Assertion(
        text.strip(), "rubric", {"scale": highest, "threshold": needed, "low": lowest, "fractional": True}
    )


def words(values: Sequence[str], mode: str = "all", **params: Any) -> Assertion:
    """Plain text, sought in the answer unless `source` or `path` says otherwise."""
    case = " in any case" if params.get("ignore_case") else ""
    quoted = ", ".join(f'"{excerpt(value)}"' for value in values)
    return _about_text(
        f"{_VERBS[mode]} {quoted}{case}", "exact_words", {"values": list(values), "mode": mode, **params}
    )


def matching(pattern: tuple[str, str], **params: Any) -> Assertion:
    """`pattern` is as one of the functions below returns it."""
    times = f" {params['count']} times" if "count" in params else ""
    claim = f"matches /{excerpt(pattern[0])}/{pattern[1].replace(JAVASCRIPT, '')}{times}"
    return _about_text(claim, "exact_pattern", {"pattern": pattern[0], "flags": pattern[1], **params})


def path_exists(path: str, **params: Any) -> Assertion:
    return Assertion(
        f"{path} {'does not exist' if params.get('negate') else 'exists'}",
        "path_exists",
        {"path": path, **_set(params)},
    )


def _about_text(claim: str, kind: str, params: dict[str, Any]) -> Assertion:
    subject = params.get("path") or f"the {params.get('source', 'answer').replace('_', ' ')}"
    text = f"{'Not so: ' if params.get('negate') else ''}{subject} {claim}"
    return Assertion(
        text if text.startswith(params.get("path") or "\0") else text[0].upper() + text[1:],
        kind,
        _set(params),
    )


def _set(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not False}


def javascript_pattern(source: str, flags: str = "") -> tuple[str, str]:
    if unknown := set(flags) - set("gimsud"):
        raise Unsupported(f'the flag "{min(unknown)}" is not supported')
    if _LEADING_FLAGS.match(source):
        raise Unsupported(
            f"JavaScript has no flags inside a pattern, as in {source[:6]}…, so its own tool rejects it"
        )
    return _compiling(source, flags)


def flagged_pattern(source: str) -> tuple[str, str]:
    """JavaScript's dialect, but for flags such as `(?i)` at the start."""
    found = _LEADING_FLAGS.match(source)
    return _compiling(source[found.end() :], found[1]) if found else _compiling(source, "")


def go_pattern(source: str) -> tuple[str, str]:
    if re.search(r"\(\?<?[=!]|\\[1-9Q]|\(\?[a-z]*U", re.sub(r"\\[^1-9Q]", "", source)):
        raise Unsupported(f"/{excerpt(source)}/ uses syntax that Go rejects or reads in its own way")
    return flagged_pattern(re.sub(r"\\.", lambda found: _GO_ANCHORS.get(found[0], found[0]), source))


def _compiling(source: str, flags: str) -> tuple[str, str]:
    flags = "".join(sorted(set(flags) & set("ims"))) + JAVASCRIPT
    if any(rule == "broken-pattern" for rule, _ in doubts_about(source, flags)):
        raise Unsupported(f"the pattern /{excerpt(source)}/ does not compile")
    return source, flags


def hidden_program(script: Path, files: TaskFiles) -> tuple[str, tuple[File, ...]]:
    """Where a grader's script will lie, and it with the files beside it that it imports."""
    found: dict[Path, File] = {}
    waiting = [script]
    while waiting:
        if (path := waiting.pop()) in found:
            continue
        found[path] = File(_hidden_path(path, files), files.text(path).encode(), True)
        for relative, module in _IMPORT.findall(found[path].text or ""):
            stem = relative or module.replace(".", "/")
            endings = ("", ".js", ".cjs", ".json", "/index.js") if relative else (".py", "/__init__.py")
            candidates = ((path.parent / (stem + ending)).resolve() for ending in endings)
            waiting += [each for each in candidates if each.is_relative_to(files.root) and each.is_file()][:1]
    return _hidden_path(script, files), tuple(found.values())


def _hidden_path(path: Path, files: TaskFiles) -> str:
    return f"{_PROGRAMS}/{path.relative_to(files.root).as_posix()}"
