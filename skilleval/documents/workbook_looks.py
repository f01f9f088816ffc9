"""How a workbook looks, in words: a cell's format, a sheet's settings and its charts."""

from typing import Any

from openpyxl.utils import get_column_letter

_SIDES = ("top", "bottom", "left", "right")


def typeface(font: Any) -> str:
    return " ".join(filter(None, [font.name, font.size and f"{font.size:g} pt"]))


def cell_format(cell: Any, usual_typeface: str) -> str:
    if not cell.has_style:
        return ""
    own, alignment = typeface(cell.font), cell.alignment
    sides = [side for side in _SIDES if getattr(getattr(cell.border, side), "style", None)]
    marks = [
        *_font_marks(cell.font),
        own != usual_typeface and own,
        cell.number_format != "General" and f"format {cell.number_format}",
        getattr(cell.fill, "patternType", None) and f"fill {_colour(cell.fill.fgColor)}",
        alignment.horizontal not in (None, "general") and f"aligned {alignment.horizontal}",
        alignment.wrap_text and "wrapped",
        sides and ("boxed" if len(sides) == len(_SIDES) else f"border {' and '.join(sides)}"),
        cell.hyperlink and f"link to {cell.hyperlink.target or cell.hyperlink.location}",
    ]
    return ", ".join(str(mark) for mark in marks if mark)


def _font_marks(font: Any) -> list[str]:
    marks = [name for name in ("bold", "italic", "underline", "strike") if getattr(font, name)]
    colour = _colour(font.color)
    return marks if colour in ("", "#000000", "theme colour 1") else [*marks, f"text {colour}"]


def _colour(colour: Any) -> str:
    if colour is None:
        return ""
    return f"#{colour.rgb[-6:]}" if colour.type == "rgb" else f"{colour.type} colour {colour.value}"


def sheet_settings(sheet: Any) -> list[str]:
    columns = {_span(each): each for each in sheet.column_dimensions.values()}
    rules = [f"{each.sqref} {_rule(rule)}" for each in sheet.conditional_formatting for rule in each.rules]
    settings = {
        "Visibility": sheet.sheet_state if sheet.sheet_state != "visible" else "",
        "Panes frozen at": sheet.freeze_panes,
        "Filter": sheet.auto_filter.ref,
        "Merged": ", ".join(sorted(map(str, sheet.merged_cells.ranges))),
        "Column widths": ", ".join(f"{name} {x.width:g}" for name, x in columns.items() if x.customWidth),
        "Hidden columns": ", ".join(name for name, each in columns.items() if each.hidden),
        "Hidden rows": ", ".join(str(row) for row, each in sheet.row_dimensions.items() if each.hidden),
        "Tables": ", ".join(f"{name} {cells}" for name, cells in sheet.tables.items()),
        "Conditional formats": "; ".join(rules),
        "Validation": ", ".join(
            f"{rule.sqref} {rule.type} {rule.formula1}" for rule in sheet.data_validations.dataValidation
        ),
    }
    return [f"{name}: {value}" for name, value in settings.items() if value]


def _span(columns: Any) -> str:
    is_one = (columns.max or 0) <= (columns.min or 0)
    return str(columns.index) if is_one else f"{columns.index}:{get_column_letter(columns.max)}"


def _rule(rule: Any) -> str:
    condition = " ".join(filter(None, [rule.type, rule.operator, *rule.formula]))
    font, fill = getattr(rule.dxf, "font", None), getattr(rule.dxf, "fill", None)
    marks = _font_marks(font) if font else []
    marks += [f"fill {_colour(fill.bgColor)}"] if hasattr(fill, "bgColor") and fill else []
    marks += map(_colour, rule.colorScale.color if rule.colorScale else ())
    return f"{condition} [{', '.join(marks)}]" if marks else condition


def chart_titles(chart: Any) -> dict[str, str]:
    parts = {"title": chart} | {f"{x} axis title": getattr(chart, f"{x}_axis", None) for x in "xy"}
    return {name: _title(part.title) for name, part in parts.items() if part is not None}


def _title(title: Any) -> str:
    paragraphs = title.tx.rich.p if title and title.tx and title.tx.rich else ()
    return " ".join("".join(run.t or "" for run in paragraph.r or ()) for paragraph in paragraphs)


def describe_chart(chart: Any, sheet: str) -> str:
    titles = [f'{name} "{title}"' if title else f"no {name}" for name, title in chart_titles(chart).items()]
    corners = [getattr(chart.anchor, name, None) for name in ("_from", "to")]
    cells = [f"{get_column_letter(corner.col + 1)}{corner.row + 1}" for corner in corners if corner]
    facts = [*titles, "a legend" if chart.legend else "no legend"]
    facts += [f"placed from {' to '.join(cells)}"] if cells else []
    # A chart of bars and a line is two plots, of which the first stands for the whole.
    plots = {id(plot): plot for plot in chart._charts}.values()
    series = [f"- {_kind(plot)}: {_series(each)}" for plot in plots for each in plot.series]
    return "\n".join([f'Chart on "{sheet}": {", ".join(facts)}', *series])


def _kind(plot: Any) -> str:
    direction = {"col": "vertical", "bar": "horizontal"}.get(getattr(plot, "barDir", ""))
    return " ".join(filter(None, [direction, getattr(plot, "grouping", None), plot.tagname]))


def _series(series: Any) -> str:
    sources = {
        "name": _cells(series.tx) or getattr(series.tx, "v", None),
        "values": _cells(series.val or series.yVal),
        "categories": _cells(series.cat or series.xVal),
    }
    return ", ".join(f"{name} {source}" if source else f"no {name}" for name, source in sources.items())


def _cells(source: Any) -> str:
    references = (getattr(source, kind, None) for kind in ("numRef", "strRef", "multiLvlStrRef"))
    return next((each.f for each in references if each), "")
