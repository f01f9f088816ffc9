"""A docx file as Markdown: its body, tables, headers, footers, notes and comments."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from skilleval.documents.contents import Document, table_row
from skilleval.documents.pictures import packed_pictures

_SIDE_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")
_SPACES = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_CHANGES = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}


def read(content: bytes) -> Document:
    document = docx.Document(BytesIO(content))
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    parts = [("", document.element.body)] + [
        (kind, parse_xml(relation.target_part.blob))
        for kind in _SIDE_PARTS
        for relation in document.part.rels.values()
        if relation.reltype.endswith(f"/{kind}")
    ]
    plain, marked = _Writer(styles, with_marks=False), _Writer(styles, with_marks=True)
    text = [block for _, part in parts for block in plain.blocks(part)]
    layout = [f"[{kind}] {block}" if kind else block for kind, part in parts for block in marked.blocks(part)]
    return Document("\n\n".join(text), "\n\n".join(layout), pictures=len(packed_pictures(content)))


class _Writer:
    """Walks the XML, since the library's paragraphs skip tracked changes, content controls and text boxes."""

    def __init__(self, styles: dict[str, str], with_marks: bool) -> None:
        self._styles, self._with_marks = styles, with_marks

    def blocks(self, parent: Any) -> Iterator[str]:
        for element in parent:
            if _name(element) == "tbl":
                yield self._table(element)
            elif _name(element) != "p":
                yield from self.blocks(element)
            elif words := self._inline(element).strip():
                yield self._prefix(element) + words

    def _table(self, table: Any) -> str:
        rows = [row for row in table.iter(qn("w:tr")) if next(row.iterancestors(qn("w:tbl"))) is table]
        return "\n".join(
            table_row([" ".join(self.blocks(cell)) for cell in row if _name(cell) in ("tc", "sdt")])
            for row in rows
        )

    def _prefix(self, paragraph: Any) -> str:
        named = paragraph.find(f"{qn('w:pPr')}/{qn('w:pStyle')}")
        style = "" if named is None else self._styles.get(named.get(qn("w:val")), "")
        if style == "title" or style.startswith("heading "):
            return "#" * min(int(style[-1]) if style[-1] in "123456789" else 1, 6) + " "
        is_item = style.startswith("list") or paragraph.find(f"{qn('w:pPr')}/{qn('w:numPr')}") is not None
        if not (is_item and self._with_marks):
            return ""
        return "1. " if "number" in style else "- "

    def _inline(self, element: Any) -> str:
        name = _name(element)
        if name in ("t", "delText"):
            return element.text or ""
        if name in ("pPr", "Fallback"):
            return ""
        if name == "txbxContent":
            return f" {' '.join(self.blocks(element))} "
        inner = _SPACES.get(name, "") + "".join(map(self._inline, element))
        if self._with_marks:
            return _marked(element, inner)
        return "" if _CHANGES.get(name) == "deleted" else inner


def _marked(element: Any, inner: str) -> str:
    name = _name(element)
    if name in _CHANGES and inner:
        return f"[{_CHANGES[name]} by {element.get(qn('w:author'))}: {inner}]"
    if name == "docPr":
        return f"[picture or shape: {element.get('descr') or element.get('name')}]"
    if name in ("instrText", "fldSimple"):
        return f"[field {(element.get(qn('w:instr')) or element.text or '').strip()}]{inner}"
    if name == "br" and element.get(qn("w:type")) == "page":
        return "[page break]"
    if name == "r" and inner.strip():
        for switch, mark in (("w:b", "**"), ("w:i", "*")):
            found = element.find(f"{qn('w:rPr')}/{qn(switch)}")
            if found is not None and found.get(qn("w:val")) not in ("0", "false", "off"):
                inner = f"{mark}{inner}{mark}"
    return inner


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
