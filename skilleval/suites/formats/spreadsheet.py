"""A table of cases, as a spreadsheet program saves it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from skilleval.project.document_limits import MAX_DOCUMENT_BYTES, MalformedError
from skilleval.suites.dialects import read_dialect
from skilleval.suites.suite import Suite
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.values import as_keyword

# Excel separates cells with semicolons where the comma is the decimal mark.
_SEPARATORS = ",;\t"
_COLUMNS = {
    **dict.fromkeys(("prompt", "query", "question", "input", "task"), "prompt"),
    **dict.fromkeys(("expected_output", "expected", "expected_answer", "expected_result"), "expected_output"),
    **dict.fromkeys(
        ("assertions", "assertion", "expectations", "expectation", "checks", "check"), "assertions"
    ),
    **dict.fromkeys(("id", "name", "case"), "id"),
    **dict.fromkeys(("files", "file"), "files"),
    **{name: name for name in ("should_trigger", "split", "setup")},
}
_LISTS = ("assertions", "files")
_GRADED = ("assertions", "expected_output", "should_trigger")
_MOST_BEFORE_ROWS = 10_000


def table_rows(text: str, shown_as: str, first_line: int = 1) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Each row that is not empty: its first line, and its cells under the headings of `first_line`."""
    body = "".join(text.splitlines(keepends=True)[first_line - 1 :])
    separator = max(_SEPARATORS, key=re.sub(r'"[^"]*"', "", body).partition("\n")[0].count)
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    reader = csv.reader(io.StringIO(body), delimiter=separator, strict=True, skipinitialspace=True)
    headings: list[str] = []
    line = first_line
    try:
        for cells in reader:
            if not headings:
                headings = [cell.strip() for cell in cells]
            elif any(
                cell.strip() and not heading for cell, heading in zip_longest(cells, headings, fillvalue="")
            ):
                cause = f'more cells than headings; put text with "{separator}" in quotes'
                raise MalformedError(shown_as, line, cause)
            elif any(map(str.strip, cells)):
                yield line, list(zip(headings, cells, strict=False))
            line = first_line + reader.line_num
    except csv.Error as error:
        cause = 'a quoted cell is not closed, or holds a quote that is not doubled ("")'
        raise MalformedError(shown_as, line, cause) from error


def _heading_line(text: str) -> int | None:
    """The first line that names a column of prompts and one to grade by. A title may stand above it."""
    for number, line in enumerate(text[:_MOST_BEFORE_ROWS].splitlines(), 1):
        columns = {_column(cell.strip().strip('"')) for cell in re.split(f"[{_SEPARATORS}]", line)}
        if "prompt" in columns and not columns.isdisjoint(_GRADED):
            return number
    return None


class Spreadsheet:
    name = "CSV"
    file_names = ("*.csv", "*.tsv")

    def recognises(self, path: Path) -> bool:
        """A skill may ship any table as data, so one is a suite only among its eval files."""
        if path.parent.name != "evals" and path.name.lower() != "evals.csv":
            return False
        # By its ASCII alone, so that the author of a table that is not UTF-8 is told so.
        with suppress(OSError), path.open("rb") as file:
            return bool(
                _heading_line(file.read(_MOST_BEFORE_ROWS).replace(b"\0", b"").decode("ascii", "ignore"))
            )
        return False

    def parts(self, path: Path) -> list[Path]:
        return []

    def read(self, path: Path, files: SuiteFiles) -> Suite:
        shown = files.shown(path)
        if not (cases := _cases(files.text(path), shown)):
            raise MalformedError(shown, 2, "there are no rows under the headings")
        return read_dialect(cases, shown, files)


def _cases(table: str, shown_as: str) -> list[dict[str, Any]]:
    """The rows in our own dialect."""
    cases = []
    for line, cells in table_rows(table, shown_as, _heading_line(table) or 1):
        columns = [(_column(heading), heading, text.strip()) for heading, text in cells]
        case: dict[str, Any] = {}
        for column, heading, text in filter(lambda each: each[2], columns):
            if column in _LISTS:
                case.setdefault(column, []).extend(_items(text))
            elif column and column in case:
                raise MalformedError(shown_as, line, f'"{heading}" is a second column of {column}; keep one')
            else:
                # As a list, text under a heading that is not ours is reported rather than dropped.
                case[column or heading] = text if column else _items(text)
        if "prompt" not in case:
            raise MalformedError(shown_as, line, "the row has no prompt")
        cases.append(case)
    return cases


def _column(heading: str) -> str:
    """`Assertion 2` is one more column of assertions."""
    name = as_keyword(heading)
    unnumbered = _COLUMNS.get(re.sub(r"_?#?\d+$", "", name), "")
    return _COLUMNS.get(name) or (unnumbered if unnumbered in _LISTS else "")


def _items(cell: str) -> list[str]:
    """One to a line, with or without a bullet."""
    lines = (re.sub(r"^(?:[-*•]|\d{1,2}[.)])\s+", "", line.strip()) for line in cell.split("\n"))
    return list(filter(None, lines))
