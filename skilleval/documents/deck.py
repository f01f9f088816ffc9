"""A pptx file: each slide's title, text, tables, charts and speaker notes."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.enum.dml import MSO_COLOR_TYPE, MSO_FILL
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture
from pptx.util import Emu

from skilleval.documents.contents import Document, table_row
from skilleval.documents.pictures import packed_pictures


def read(content: bytes) -> Document:
    deck = Presentation(BytesIO(content))
    text, layout = [], []
    for number, slide in enumerate(deck.slides, 1):
        is_hidden = slide.element.get("show") in ("0", "false")
        layout.append(f"Slide {number}{' (hidden)' if is_hidden else ''}")
        for shape in slide.shapes:
            for kind, words, fonts in _pieces(shape, slide.shapes.title):
                text.append(words)
                layout.append(f"[{'; '.join(filter(None, [kind, _place(shape), fonts]))}] {words}".strip())
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            text.append(notes.text)
            layout.append(f"[speaker notes] {notes.text}")
        layout.append("")
    layout.append(
        f"Slides are {_inches(deck.slide_width)} x {_inches(deck.slide_height)} in. "
        "A shape is placed by its top left corner, in inches. "
        "Fonts, sizes and colours that are not given are the template's."
    )
    return Document(
        "\n\n".join(filter(None, text)), "\n".join(layout), pictures=len(packed_pictures(content))
    )


def _pieces(shape: Any, title: Any) -> Iterator[tuple[str, str, str]]:
    """What a shape is, its words and their fonts."""
    if isinstance(shape, GroupShape):
        for member in shape.shapes:
            for kind, words, fonts in _pieces(member, title):
                yield f"{kind}, in a group", words, fonts
    elif isinstance(shape, Picture):
        yield f"picture: {shape.name}", "", ""
    elif getattr(shape, "has_table", False):
        rows = [list(row.cells) for row in shape.table.rows]
        words = "\n".join(table_row([cell.text for cell in row]) for row in rows)
        yield "table", words, _fonts([cell.text_frame for row in rows for cell in row])
    elif getattr(shape, "has_chart", False):
        yield f"chart: {shape.chart.chart_type.name.lower()}", _chart(shape.chart), ""
    elif shape.has_text_frame and (words := shape.text_frame.text.replace("\v", "\n").strip()):
        yield "text", f"# {' '.join(words.split())}" if shape == title else words, _fonts([shape.text_frame])
    else:
        yield f"{'empty placeholder' if shape.is_placeholder else 'shape'}: {shape.name}", "", ""


def _place(shape: Any) -> str:
    left, top, width, height = map(_inches, (shape.left, shape.top, shape.width, shape.height))
    return f"at {left}, {top}, size {width} x {height}"


def _inches(length: int | None) -> str:
    return "?" if length is None else f"{round(Emu(length).inches, 2):g}"


def _fonts(frames: list[Any]) -> str:
    paragraphs = [paragraph for frame in frames for paragraph in frame.paragraphs]
    marks = []
    for font in [each.font for paragraph in paragraphs for each in (paragraph, *paragraph.runs)]:
        marks += [
            font.name,
            font.size and f"{font.size.pt:g} pt",
            font.bold and "bold",
            font.italic and "italic",
        ]
        # Asking a font with no fill for its colour would give it one.
        if font.fill.type == MSO_FILL.SOLID and font.color.type == MSO_COLOR_TYPE.RGB:
            marks.append(f"#{font.color.rgb}")
    return ", ".join(dict.fromkeys(filter(None, marks)))


def _chart(chart: Any) -> str:
    lines = [chart.chart_title.text_frame.text] if chart.has_title else []
    for plot in chart.plots:
        lines.append(table_row(["", *plot.categories]))
        for series in plot.series:
            lines.append(table_row([series.name, *("" if v is None else f"{v:.15g}" for v in series.values)]))
    return "\n".join(lines)
