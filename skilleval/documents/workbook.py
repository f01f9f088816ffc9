"""An xlsx file: values, formulas, formats, notes and charts, sheet by sheet."""

from collections.abc import Iterator
from datetime import datetime, time
from io import BytesIO
from itertools import groupby
from typing import Any

from msgspec import Struct
from openpyxl import load_workbook
from openpyxl.utils import get_column_letter

from skilleval.documents.contents import Document, Sheet
from skilleval.documents.pictures import packed_pictures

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
    for sheet in written.worksheets:
        cells = list(_cells(sheet, saved[sheet.title]))
        rows = [list(row) for _, row in groupby(cells, lambda cell: cell.row)]
        text += [sheet.title, *("\t".join(cell.words for cell in row) for row in rows), ""]
        layout += [f'Sheet "{sheet.title}"', *(" | ".join(cell.described for cell in row) for row in rows)]
        layout += [*_features(sheet), ""]
        sheets.append(_grid(sheet.title, cells))
        uncalculated += sum(cell.value is None for cell in cells)
    for title in written.sheetnames:
        for chart in written[title]._charts:  # type: ignore[attr-defined]
            text += filter(None, _titles(chart).values())
            layout.append(_chart(chart, title))
    layout += [f"Named range {name}: {named.attr_text}" for name, named in written.defined_names.items()]
    return Document(
        "\n".join(text).strip(),
        "\n".join(layout).strip(),
        tuple(sheets),
        pictures=len(packed_pictures(content)),
        uncalculated=uncalculated,
    )


def _cells(sheet: Any, saved: Any) -> Iterator[_Cell]:
    # `iter_rows` would make every empty cell up to the last one used, which may be XFD1048576.
    for (row, column), cell in sorted(sheet._cells.items()):
        if cell.value is None and not cell.comment:
            continue
        formula = str(getattr(cell.value, "text", cell.value)) if cell.data_type == "f" else ""
        result = saved.cell(row, column)
        is_calculated = not formula or result.value is not None or result.data_type == "str"
        value = _value(result.value) if is_calculated else None
        note = cell.comment.text if cell.comment else ""
        yield _Cell(row, column, cell.coordinate, value, formula, note, _style(cell))


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _style(cell: Any) -> str:
    if not cell.has_style:
        return ""
    marks = [name for name in ("bold", "italic") if getattr(cell.font, name)]
    if cell.number_format != "General":
        marks.append(f"format {cell.number_format}")
    if (colour := _colour(cell.font.color)) not in ("", "#000000", "theme colour 1"):
        marks.append(f"text {colour}")
    if getattr(cell.fill, "patternType", None):
        marks.append(f"fill {_colour(cell.fill.fgColor)}")
    return ", ".join(marks)


def _colour(colour: Any) -> str:
    if colour is None:
        return ""
    return f"#{colour.rgb[-6:]}" if colour.type == "rgb" else f"{colour.type} colour {colour.value}"


def _features(sheet: Any) -> list[str]:
    widths = [f"{name} {each.width:g}" for name, each in sheet.column_dimensions.items() if each.customWidth]
    features = {
        "Visibility": sheet.sheet_state if sheet.sheet_state != "visible" else "",
        "Panes frozen at": sheet.freeze_panes,
        "Filter": sheet.auto_filter.ref,
        "Merged": ", ".join(sorted(map(str, sheet.merged_cells.ranges))),
        "Column widths": ", ".join(widths),
        "Tables": ", ".join(f"{name} {cells}" for name, cells in sheet.tables.items()),
        "Conditional formats": ", ".join(str(each.sqref) for each in sheet.conditional_formatting),
        "Validation": ", ".join(
            f"{rule.sqref} {rule.type} {rule.formula1}" for rule in sheet.data_validations.dataValidation
        ),
    }
    return [f"{name}: {value}" for name, value in features.items() if value]


def _titles(chart: Any) -> dict[str, str]:
    parts = {"title": chart} | {f"{x} axis title": getattr(chart, f"{x}_axis", None) for x in "xy"}
    return {name: _title(part.title) for name, part in parts.items() if part is not None}


def _title(title: Any) -> str:
    paragraphs = title.tx.rich.p if title and title.tx and title.tx.rich else ()
    return " ".join("".join(run.t or "" for run in paragraph.r or ()) for paragraph in paragraphs)


def _chart(chart: Any, sheet: str) -> str:
    sources = [series.val or series.yVal for series in chart.series]
    ranges = ", ".join(source.numRef.f for source in sources if source and source.numRef)
    titles = [f'{name} "{title}"' if title else f"no {name}" for name, title in _titles(chart).items()]
    return f'Chart on "{sheet}": {chart.tagname}, {", ".join(titles)}, values {ranges}{_place(chart.anchor)}'


def _place(anchor: Any) -> str:
    corners = [getattr(anchor, name, None) for name in ("_from", "to")]
    cells = [f"{get_column_letter(corner.col + 1)}{corner.row + 1}" for corner in corners if corner]
    return f", placed from {' to '.join(cells)}" if cells else ""


def _grid(name: str, cells: list[_Cell]) -> Sheet:
    kept = [cell for cell in cells if cell.row <= _MOST_ROWS and cell.column <= _MOST_COLUMNS]
    width = max((cell.column for cell in kept), default=0)
    rows = [[""] * width for _ in range(kept[-1].row if kept else 0)]
    for cell in kept:
        rows[cell.row - 1][cell.column - 1] = cell.formula if cell.value is None else cell.value
    return Sheet(name, tuple(map(tuple, rows)), is_cut=len(kept) < len(cells))
