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
_SWITCHES = {
    "b": "bold",
    "i": "italic",
    "u": "underlined",
    "strike": "struck out",
    "highlight": "highlighted",
    "vanish": "hidden",
}
_OFF = ("0", "false", "off", "none")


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
    layout.append("\n".join([*dict.fromkeys(map(_page, document.sections)), *_used_styles(document)]))
    return Document("\n\n".join(text), "\n\n".join(layout), pictures=len(packed_pictures(content)))


def _page(section: Any) -> str:
    margins = (getattr(section, f"{side}_margin") for side in ("top", "right", "bottom", "left"))
    width, height, *rest = (
        "?" if length is None else f"{length.mm:.0f}"
        for length in (section.page_width, section.page_height, *margins)
    )
    return f"[Pages are {width} x {height} mm, with margins of {', '.join(rest)} mm from the top clockwise]"


def _used_styles(document: Any) -> Iterator[str]:
    used = {each.get(qn("w:val")) for each in document.element.body.iter(qn("w:pStyle"), qn("w:rStyle"))}
    if defaults := _font(document.styles.element.find(f"{qn('w:docDefaults')}/*/{qn('w:rPr')}")):
        yield f"[Text that nothing else sets: {defaults}]"
    for style in document.styles:
        if (style.style_id in used or style.name == "Normal") and (font := _font(style.element.rPr)):
            yield f"[Style {style.name}: {font}]"


def _font(properties: Any) -> str:
    """What a run or a style sets of its text's looks."""
    found = {} if properties is None else {_name(each): each for each in properties}
    values = {name: each.get(qn("w:val")) or "" for name, each in found.items()}
    face = found.get("rFonts")
    size, colour = values.get("sz", ""), values.get("color", "auto")
    marks = [
        face is not None
        and ("the theme's font" if face.get(qn("w:asciiTheme")) else face.get(qn("w:ascii"))),
        size.isdecimal() and f"{int(size) / 2:g} pt",
        colour != "auto" and f"#{colour}",
        *(mark for name, mark in _SWITCHES.items() if values.get(name, "off") not in _OFF),
    ]
    return ", ".join(str(mark) for mark in marks if mark)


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
                aligned = element.find(f"{qn('w:pPr')}/{qn('w:jc')}") if self._with_marks else None
                remark = "" if aligned is None else f" [aligned {aligned.get(qn('w:val'))}]"
                yield self._prefix(element) + words + remark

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
    if name == "r" and inner.strip() and (font := _font(element.find(qn("w:rPr")))):
        return f"[{font}: {inner}]"
    return inner


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
