"""An xlsx file: values, formulas, formats, notes and charts, sheet by sheet."""

from collections.abc import Iterator
from datetime import datetime, time
from io import BytesIO
from itertools import groupby
from typing import Any
from zipfile import ZipFile

from msgspec import Struct
from openpyxl import load_workbook

from skilleval.documents.contents import Document, Sheet
from skilleval.documents.pictures import packed_pictures
from skilleval.documents.workbook_looks import (
    cell_format,
    chart_titles,
    describe_chart,
    sheet_settings,
    typeface,
)

_MOST_ROWS = 1000
_MOST_COLUMNS = 100


class _Cell(Struct):
    row: int
    column: int
    address: str
    value: str | None
    """None for a formula that was never calculated."""
    formula: str
    note: str
    style: str

    @property
    def words(self) -> str:
        return " ".join(filter(None, [self.value, self.formula, self.note]))

    @property
    def described(self) -> str:
        result = "not calculated" if self.value is None else self.value
        content = f"{self.formula} -> {result}" if self.formula else result
        remarks = "; ".join(filter(None, [self.style, self.note and f"note: {self.note}"]))
        return f"{self.address}: {content}{f' [{remarks}]' if remarks else ''}"


def read(content: bytes) -> Document:
    written, saved = (load_workbook(BytesIO(content), data_only=values) for values in (False, True))
    text, layout, sheets, uncalculated = [], [], [], 0
    font = typeface(written._fonts[0])  # type: ignore[attr-defined]
    placeholders = (None, 0) if _is_calculated_on_opening(content) else (None,)
    for sheet in written.worksheets:
        cells = list(_cells(sheet, saved[sheet.title], font, placeholders))
        rows = [list(row) for _, row in groupby(cells, lambda cell: cell.row)]
        text += [sheet.title, *("\t".join(cell.words for cell in row) for row in rows), ""]
        layout += [f'Sheet "{sheet.title}"', *(" | ".join(cell.described for cell in row) for row in rows)]
        layout += [*sheet_settings(sheet), ""]
        sheets.append(_grid(sheet.title, cells))
        uncalculated += sum(cell.value is None for cell in cells)
    for title in written.sheetnames:
        for chart in written[title]._charts:  # type: ignore[attr-defined]
            text += filter(None, chart_titles(chart).values())
            layout.append(describe_chart(chart, title))
    layout += [f"Named range {name}: {named.attr_text}" for name, named in written.defined_names.items()]
    layout.append(f"Font, where no other is given: {font}")
    return Document(
        "\n".join(text).strip(),
        "\n".join(layout).strip(),
        tuple(sheets),
        pictures=len(packed_pictures(content)),
        uncalculated=uncalculated,
    )


def _is_calculated_on_opening(content: bytes) -> bool:
    """XlsxWriter asks for that, and saves 0 as the value of every formula."""
    package = ZipFile(BytesIO(content))
    parts = [name for name in package.namelist() if name.endswith("workbook.xml")]
    return any(b'fullCalcOnLoad="1"' in package.read(name) for name in parts)


def _cells(sheet: Any, saved: Any, font: str, placeholders: tuple[object, ...]) -> Iterator[_Cell]:
    # `iter_rows` would make every empty cell up to the last one used, which may be XFD1048576.
    for (row, column), cell in sorted(sheet._cells.items()):
        if cell.value is None and not cell.comment:
            continue
        formula = str(getattr(cell.value, "text", cell.value)) if cell.data_type == "f" else ""
        result = saved.cell(row, column)
        is_calculated = not formula or result.value not in placeholders or result.data_type == "str"
        value = _value(result.value) if is_calculated else None
        note = cell.comment.text if cell.comment else ""
        yield _Cell(row, column, cell.coordinate, value, formula, note, cell_format(cell, font))


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _grid(name: str, cells: list[_Cell]) -> Sheet:
    kept = [cell for cell in cells if cell.row <= _MOST_ROWS and cell.column <= _MOST_COLUMNS]
    width = max((cell.column for cell in kept), default=0)
    rows = [[""] * width for _ in range(kept[-1].row if kept else 0)]
    for cell in kept:
        rows[cell.row - 1][cell.column - 1] = cell.formula if cell.value is None else cell.value
    return Sheet(name, tuple(map(tuple, rows)), is_cut=len(kept) < len(cells))
