"""Reading `activation-matrix.md`: trigger queries in Markdown tables."""

import re
from collections.abc import Iterator
from pathlib import Path

from skilleval.documents.markdown import parse_blocks
from skilleval.suites.place import Place
from skilleval.suites.suite import Suite, TriggerQuery
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.values import as_keyword, as_truth, excerpt

_Row = tuple[int, list[str]]
"""A line number and the cells on that line."""

_PROMPT_COLUMNS = ("prompt", "query", "input")
_SHOULD_COLUMNS = ("should_trigger", "expected_trigger", "expected")
_ACTUAL_COLUMNS = ("actual_trigger", "actual")
_NOT_FILLED_IN = ("", "pending", "tbd", "todo", "n/a")
_TICKS = {"✅": "yes", "✓": "yes", "✔": "yes", "❌": "no", "✗": "no", "✘": "no"}
_WRAPPED = re.compile(r'"([^"]+)"|`([^`]+)`|“([^“”]+)”')


class ActivationMatrix:
    name = "activation-matrix"
    file_names = ("activation-matrix.md",)

    def recognises(self, path: Path) -> bool:
        return True

    def parts(self, path: Path) -> tuple[Path, ...]:
        return ()

    def read(self, path: Path, files: SuiteFiles) -> Suite:
        return read_matrix(files.text(path), files.shown(path))


def read_matrix(text: str, shown_as: str) -> Suite:
    place = Place(shown_as)
    queries: list[TriggerQuery] = []
    is_matrix = False
    for (_, header), *rows in _tables(text, place):
        names = [as_keyword(name.strip("*_`? ")) for name in header]
        if set(names) & set(_PROMPT_COLUMNS) and set(names) & set(_SHOULD_COLUMNS):
            is_matrix = True
            for line, cells in rows:
                queries += _read_row(dict(zip(names, cells, strict=True)), line, place)
    if not is_matrix:
        place.note("file-passed-over", 'passed over: it has no table with "Prompt" and "Should Trigger"')
    return Suite(trigger_queries=tuple(queries), findings=place.findings())


def _tables(text: str, place: Place) -> Iterator[list[_Row]]:
    rows: list[_Row] = []
    for token in parse_blocks(text):
        line = token.map[0] + 1 if token.map else 0
        if token.type == "tr_open":
            rows.append((line, []))
        elif token.type == "inline" and rows:
            rows[-1][1].append(token.content)
        elif token.type == "inline" and token.content.startswith("|"):
            cause = "these rows are outside any table and are passed over; remove the gap above them"
            place.note("trigger-unreadable", cause, line=line)
        elif token.type == "table_close":
            yield rows
            rows = []


def _read_row(cells: dict[str, str], line: int, place: Place) -> list[TriggerQuery]:
    prompt, should, actual = (
        next((cells[name] for name in columns if name in cells), "")
        for columns in (_PROMPT_COLUMNS, _SHOULD_COLUMNS, _ACTUAL_COLUMNS)
    )
    if not any(cells.values()):
        return []
    should_trigger, observed = as_truth(_answer(should)), as_truth(_answer(actual))
    if not prompt or should_trigger is None:
        cause = f'Should Trigger is "{excerpt(should)}"; write yes or no' if prompt else "it has no prompt"
        place.note("trigger-unreadable", f"this row is passed over: {cause}", line=line)
        return []
    if observed is None and _answer(actual) not in _NOT_FILLED_IN:
        cause = f'Actual Trigger is "{excerpt(actual)}", which is taken as pending; write yes, no or pending'
        place.note("trigger-unreadable", cause, line=line)
    wrapped = _WRAPPED.fullmatch(prompt)
    query = next(filter(None, wrapped.groups())) if wrapped else prompt
    return [TriggerQuery(query, should_trigger, observed=observed)]


def _answer(cell: str) -> str:
    """A cell's word without its dressing: `**Yes** (see notes)` is `yes`."""
    word = re.sub(r"[^\w/ -]", "", cell.partition("(")[0]).strip("_- ").lower()
    return word or next((answer for tick, answer in _TICKS.items() if tick in cell), "")
