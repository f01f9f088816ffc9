"""Keeping strangers' text as text, in each format that skilleval writes."""

import re

import msgspec

from skilleval.project.terminal import visible

# An underscore inside a word starts no emphasis, so `with_skill` can stay as it is.
_MARKDOWN_INLINE = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|(?<!\S)#(?=#*$)")
_MARKDOWN_BLOCK = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[>#]|[-+](?: |$)|[-=][-= ]*$))")
_FORMULA_STARTS = ("=", "+", "-", "@")


def markdown_text(text: str) -> str:
    """One line that a Markdown renderer shows as typed, in a paragraph, a heading or a list."""
    line = visible(re.sub(r"[ \t]*[\r\n][ \t\r\n]*", " ", text)).strip()
    line = _MARKDOWN_INLINE.sub(r"\\\g<0>", line).replace("<", "&lt;")
    return _MARKDOWN_BLOCK.sub(r"\g<0>\\", line, count=1)


def markdown_cell(text: str) -> str:
    """The same for a table's cell, where line breaks can be kept."""
    return "<br>".join(markdown_text(line) for line in text.split("\n") if line.strip())


def fenced(text: str, language: str = "text") -> str:
    """A code block that nothing inside it can close."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    body = visible(text).rstrip("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def csv_cell(text: str) -> str:
    """Text that a spreadsheet does not take for a formula. Quoting is left to the `csv` module."""
    cell = visible(text)
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


def xml_characters(text: str) -> str:
    """Only characters that XML allows and a reader can see. Entities are left to the template engine."""
    if text.isprintable():
        return text
    return visible(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def embedded_json(value: object, indent: int = -1) -> str:
    """JSON that reads back exactly, yet cannot end a script element or a code block, or drive a terminal."""
    text = msgspec.json.format(msgspec.json.encode(value).decode(), indent=indent)
    return re.sub("[<`\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text)
