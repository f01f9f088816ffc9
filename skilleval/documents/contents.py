"""What reading a document gives."""

from msgspec import Struct


class Unreadable(Exception):
    """Its text follows the file's name: `report.xlsx` "is not a valid xlsx file (…)"."""


class Locked(Unreadable):
    """It needs a password, and may be quite sound."""


class Sheet(Struct, frozen=True):
    name: str
    rows: tuple[tuple[str, ...], ...]
    """From A1. A cell is its value, or its formula where no value was saved."""
    is_cut: bool = False


class Document(Struct, frozen=True):
    text: str
    """The document's own words, values and formulas and no word of ours, for checks to search."""
    layout: str
    """The same for a model or a person, with cell addresses, page numbers, formatting and charts."""
    sheets: tuple[Sheet, ...] = ()
    pictures: int = 0
    """How many `read_pictures` can give: a PDF's pages, or the pictures set in another document."""
    scanned_pages: tuple[int, ...] = ()
    """Pages of a PDF that show something and hold no text."""
    uncalculated: int = 0
    """Formulas that were saved with no value."""


class Picture(Struct, frozen=True):
    label: str
    """Such as `page 2`. Empty for a file that is itself a picture."""
    media_type: str
    content: bytes


def table_row(cells: list[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()) for cell in cells) + " |"
