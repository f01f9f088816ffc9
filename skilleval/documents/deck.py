"""A pptx file: each slide's title, text, tables, charts and speaker notes."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture

from skilleval.documents.contents import Document, table_row
from skilleval.documents.pictures import packed_pictures


def read(content: bytes) -> Document:
    text, layout = [], []
    for number, slide in enumerate(Presentation(BytesIO(content)).slides, 1):
        pieces = list(_pieces(slide.shapes, slide.shapes.title))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            pieces.append(("speaker notes", notes.text))
        text += [words for _, words in pieces if words]
        layout += [f"Slide {number}", *(f"[{kind}] {words}" if kind else words for kind, words in pieces), ""]
    return Document("\n\n".join(text), "\n".join(layout).strip(), pictures=len(packed_pictures(content)))


def _pieces(shapes: Any, title: Any) -> Iterator[tuple[str, str]]:
    """What each shape is, unless plain text, and its words."""
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _pieces(shape.shapes, title)
        elif isinstance(shape, Picture):
            yield f"picture: {shape.name}", ""
        elif getattr(shape, "has_table", False):
            yield "", "\n".join(table_row([cell.text for cell in row.cells]) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield f"chart: {shape.chart.chart_type.name.lower()}", _chart(shape.chart)
        elif shape.has_text_frame and (words := shape.text_frame.text.replace("\v", "\n").strip()):
            yield "", f"# {' '.join(words.split())}" if shape == title else words


def _chart(chart: Any) -> str:
    lines = [chart.chart_title.text_frame.text] if chart.has_title else []
    for plot in chart.plots:
        lines.append(table_row(["", *plot.categories]))
        for series in plot.series:
            lines.append(table_row([series.name, *("" if v is None else f"{v:.15g}" for v in series.values)]))
    return "\n".join(lines)
