"""A table of cases, as a spreadsheet program saves it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skilleval.project.document_limits import MAX_DOCUMENT_BYTES, MalformedError
from skilleval.project.documents import read_text
from skilleval.project.errors import UserError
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
_LONGEST_HEADINGS = 10_000


def table_rows(text: str, shown_as: str) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Each row that is not empty: its first line, and its cells under their headings."""
    declared = re.match(r'"?sep=(.)"?\n', text)
    body = text[declared.end() :] if declared else text
    heading_line = re.sub(r'"[^"]*"', "", body.lstrip("\n")).partition("\n")[0]
    separator = declared[1] if declared else max(_SEPARATORS, key=heading_line.count)
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    reader = csv.reader(io.StringIO(body), delimiter=separator, strict=True, skipinitialspace=True)
    headings: list[str] = []
    line = first = 2 if declared else 1
    try:
        for cells in reader:
            if not headings:
                headings = [cell.strip() for cell in cells] if any(map(str.strip, cells)) else []
            elif any(map(str.strip, cells[len(headings) :])):
                raise MalformedError(
                    shown_as, line, f'more cells than headings; put text with "{separator}" in quotes'
                )
            elif any(map(str.strip, cells)):
                yield line, list(zip(headings, cells, strict=False))
            line = first + reader.line_num
    except csv.Error as error:
        cause = 'a quoted cell is not closed, or holds a quote that is not doubled ("")'
        raise MalformedError(shown_as, line, cause) from error


class Spreadsheet:
    name = "CSV"
    file_names = ("*.csv",)

    def recognises(self, path: Path) -> bool:
        """A skill may ship any table as data, so one is a suite only among its eval files."""
        if path.parent.name != "evals" and path.name.lower() != "evals.csv":
            return False
        try:
            heading_line = read_text(path, path.name).lstrip("\n")[:_LONGEST_HEADINGS]
        except UserError:
            # Excel's plain "CSV" is not UTF-8, and its author must be told.
            with path.open("rb") as file:
                heading_line = file.read(_LONGEST_HEADINGS).replace(b"\0", b"").decode("ascii", "ignore")
        first = re.sub(r'\A"?sep=.*\n', "", heading_line).lstrip(f"{_SEPARATORS}\r\n").partition("\n")[0]
        columns = {_column(cell.strip(' "\r')) for cell in re.split(f"[{_SEPARATORS}]", first)}
        return "prompt" in columns and not columns.isdisjoint(_GRADED)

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
    for line, cells in table_rows(table, shown_as):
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
