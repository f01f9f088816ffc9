"""A file as a page shows it: a table, a document's text, a PDF's pages, a frame or plain text."""

import codecs
import csv
import io
import re
from functools import cache
from itertools import islice
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from markupsafe import Markup
from msgspec.structs import replace

from skilleval.documents.contents import Sheet, Unreadable
from skilleval.documents.reading import is_document, read_document, read_pictures
from skilleval.project.files import File
from skilleval.project.terminal import visible
from skilleval.reports.outputs.conversation import data_address
from skilleval.reports.rendering import render

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST_TEXT = 500_000
LONGEST_MARKDOWN = 50_000
# A page often has its pictures inside it.
LONGEST_HTML = 5_000_000
MOST_ROWS = 500
MOST_COLUMNS = 50
MOST_PICTURES = 20
HTML_ENDINGS = (".html", ".htm")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_MARKDOWN_SIGNS = re.compile(r"^ {0,3}(?:#{1,6} |[-*+] |\d+[.)] |[>|]|```)|\*\*|\| *:?--", re.MULTILINE)
# A policy stops every request, but not the look-up and connection that a browser makes ahead of one.
_LINK_TAGS = re.compile(r"<(?:a|area)(?=[\s/])", re.IGNORECASE)
_CONNECTING_TAGS = re.compile(r"<(?:link|base|i?frame|object|embed)(?=[\s/>])", re.IGNORECASE)


def preview_file(file: File) -> str:
    if is_document(file.path):
        return _preview_document(file)
    ending = PurePosixPath(file.path).suffix.lower()
    limit = LONGEST_HTML if ending in HTML_ENDINGS else LONGEST_TEXT
    text = _text_of(file.content[:limit])
    cut = f"Only the first {limit:,} bytes are shown." if len(file.content) > limit else ""
    if text is None:
        return _render(note="No preview: it is not UTF-8 text, a picture or a known kind of document.")
    if ending in _DELIMITERS and (sheet := _sheet_of(text, _DELIMITERS[ending])):
        return _render(sheets=[sheet], text=text, note=cut)
    if ending in HTML_ENDINGS:
        return _render(frame=_unconnected(text), text=text, note=cut)
    return _render(prose=_prose_of(text) if ending in (".md", ".markdown") else None, text=text, note=cut)


def preview_answer(answer: str) -> str:
    """Rendered only where it has Markdown's marks, since that takes time and most short answers have none."""
    cut = f"Only the first {LONGEST_TEXT:,} characters are shown." if len(answer) > LONGEST_TEXT else ""
    prose = _prose_of(answer) if _MARKDOWN_SIGNS.search(answer) else None
    return _render(prose=prose, text=answer[:LONGEST_TEXT], note=cut)


def _preview_document(file: File) -> str:
    try:
        document = read_document(file)
        pictures = read_pictures(file, most=MOST_PICTURES) if document.pictures else ()
    except Unreadable as problem:
        return _render(note=f"No preview: the file {problem}.")
    is_cut = len(pictures) < document.pictures
    return _render(
        sheets=[_fitted(sheet) for sheet in document.sheets],
        pictures=[(each.label, data_address(each.media_type, each.content)) for each in pictures],
        text=document.layout,
        is_document=True,
        note=f"Only {len(pictures)} of {document.pictures:,} pages or pictures are shown." if is_cut else "",
    )


def _render(**parts: object) -> str:
    nothing = dict.fromkeys(("sheets", "pictures", "prose", "frame", "text", "is_document", "note"))
    return render("output/preview.html.j2", **nothing | parts, longest=LONGEST_TEXT)


def _unconnected(html: str) -> str:
    # Of two attributes with one name, the first counts.
    return _LINK_TAGS.sub(r'\g<0> href="about:srcdoc#"', _CONNECTING_TAGS.sub("<wbr", html))


def _text_of(content: bytes) -> str | None:
    try:
        # The cut may fall inside a character.
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(content)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n")


def _sheet_of(text: str, delimiter: str) -> Sheet | None:
    try:
        rows = islice(csv.reader(io.StringIO(text), delimiter=delimiter), MOST_ROWS + 1)
        return _fitted(Sheet("", tuple(map(tuple, rows))))
    except csv.Error:
        return None


def _fitted(sheet: Sheet) -> Sheet:
    rows = tuple(row[:MOST_COLUMNS] for row in sheet.rows[:MOST_ROWS])
    return replace(sheet, rows=rows, is_cut=sheet.is_cut or rows != sheet.rows)


def _prose_of(text: str) -> Markup | None:
    return Markup(_markdown().render(visible(text))) if len(text) <= LONGEST_MARKDOWN else None


@cache
def _markdown() -> "MarkdownIt":
    """HTML, links and images stay as they were typed, so that nothing is run, fetched or hidden."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    return parser.disable(["link", "image", "autolink", "reference"])
