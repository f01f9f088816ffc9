"""promptfoo's tests, whether written in place or in YAML, JSON, JSONL and CSV files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skilleval.project.documents import parse_json
from skilleval.project.errors import UserError
from skilleval.suites.formats.promptfoo.prompts import CODE_FILE
from skilleval.suites.formats.spreadsheet import table_rows
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Document, SuiteError, Unsupported, Written

_PREFIXES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_TYPED = re.compile(r"((?:not-)?[a-z][a-z-]*)(?:\((\d*\.?\d+)\))?(?::(.*))?", re.DOTALL)
_TYPES = re.compile(
    r"(not-)?(i?contains(-\w+)?|is-\w+|equals|regex|starts-with|llm-rubric|g-eval|javascript|python|similar|cost"
    r"|latency|levenshtein|factuality|model-graded-\w+|answer-relevance|context-\w+|skill-used|word-count|rouge-n)"
)


def tests_in(entry: Written, files: TaskFiles) -> Iterator[Written]:
    """The tests of one item of `tests`."""
    if not isinstance(entry.value, str) and "path" not in entry:
        yield entry
        return
    named = entry if isinstance(entry.value, str) else entry["path"]
    name = named.text().removeprefix("file://")
    if CODE_FILE.fullmatch(name) or "://" in name:
        raise Unsupported("its tests come from a program or a server")
    paths = files.matching(name, named.document.path.parent)
    if not paths:
        raise named.error(f'"{name}" is missing')
    for path in paths:
        if path.suffix == ".csv":
            yield from _table_tests(path, files)
        elif path.suffix == ".jsonl":
            yield from _line_tests(path, files)
        elif tests := files.document(path):
            yield from tests.items()
        else:
            raise tests.error("the file holds no tests")


def _line_tests(path: Path, files: TaskFiles) -> Iterator[Written]:
    for number, line in enumerate(files.text(path).split("\n"), 1):
        try:
            if line.strip():
                yield Written(parse_json(line, "this line"), Document(path, files.shown(path), "", number))
        except UserError as error:
            raise SuiteError(files.shown(path), number, str(error).partition(": ")[2]) from error


def _table_tests(path: Path, files: TaskFiles) -> Iterator[Written]:
    for line, cells in table_rows(files.text(path), files.shown(path)):
        row = dict(cells)
        test = {
            "vars": {name: text for name, text in cells if not name.startswith("__")},
            "assert": [
                _assertion(text.strip())
                for name, text in cells
                if name.startswith("__expected") and text.strip()
            ],
            "options": {key: row.get(f"__{key}") for key in ("prefix", "suffix")},
            "metadata": {
                name.partition(":")[2]: text for name, text in cells if name.startswith("__metadata:")
            },
            **{key: row.get(f"__{key}") for key in ("description", "threshold")},
        }
        yield Written(test, Document(path, files.shown(path), "", line))


def _assertion(cell: str) -> dict[str, Any]:
    """`type(threshold): value`. Anything else is the exact answer."""
    if cell.startswith("file://") and CODE_FILE.fullmatch(cell):
        return {"type": "python" if ".py" in cell else "javascript", "value": cell}
    found = _TYPED.fullmatch(cell)
    if found and _TYPES.fullmatch(kind := _PREFIXES.get(found[1], found[1])):
        return {"type": kind, "threshold": found[2], "value": (found[3] or "").strip()}
    return {"type": "equals", "value": cell}
