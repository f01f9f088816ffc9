"""A file as a judge is shown it, and what of it the judge cannot be shown."""

from typing import Literal

from msgspec import Struct

from skilleval.documents.contents import Picture, Unreadable
from skilleval.documents.reading import is_document, is_image, read_document, read_pictures
from skilleval.project.files import File

TAKE_IMAGES = 'name a judge_model that takes images, or set "images": true for this one if it does'
_ASK_FOR_TEXT = "ask for a file that can be read, or use a command check"
_MOST_OF_A_MISNAMED_FILE = 2000


class Gap(Struct, frozen=True):
    """Something that the judge does not see."""

    kind: Literal[
        "text",  # of the run, which any assertion may be about
        "picture",  # that the run made
        "file",  # that the run made, and that is neither text nor a picture
        "aside",  # of what the run was given, or a document's looks: only the judge can tell if it matters
    ]
    cause: str
    cure: str
    path: str = ""


class Exhibit(Struct, frozen=True):
    path: str
    text: str
    gap: Gap | None = None
    words: str = ""
    """A document without its layout, as a judge may quote it."""


class Gallery:
    """The pictures of one request, numbered as they are added."""

    def __init__(self, most: int = 0) -> None:
        self.most, self.pictures = most, list[Picture]()

    def exhibit(self, file: File) -> Exhibit:
        try:
            if is_document(file.path):
                return self._document(file)
            if is_image(file.path):
                return self._image(file)
        except Unreadable as reason:
            held = f" It holds this plain text:\n{file.text[:_MOST_OF_A_MISNAMED_FILE]}" if file.text else ""
            gap = Gap(
                "text" if is_document(file.path) else "file",
                f"{file.path} {reason}",
                _ASK_FOR_TEXT,
                file.path,
            )
            return Exhibit(file.path, f"[This file {reason}.]{held}", gap)
        if (text := file.text) is not None:
            return Exhibit(file.path, text)
        gap = Gap("file", f"{file.path} is neither UTF-8 text nor a document", _ASK_FOR_TEXT, file.path)
        return Exhibit(file.path, f"[binary, {len(file.content)} bytes]", gap)

    def _image(self, file: File) -> Exhibit:
        if self._add(file):
            return Exhibit(file.path, f"[an image, attached as picture {len(self.pictures)}]")
        gap = Gap("picture", f"the image {file.path} is not shown", self._cure, file.path)
        return Exhibit(file.path, f"[an image, {len(file.content)} bytes]", gap)

    def _document(self, file: File) -> Exhibit:
        document, is_pdf = read_document(file), file.path.lower().endswith(".pdf")
        shown = self._add(file) if document.pictures else []
        first = len(self.pictures) - len(shown) + 1
        lines = [f"[{each.label}: attached as picture {number}]" for number, each in enumerate(shown, first)]
        if document.uncalculated:
            lines.append("[Formulas marked as not calculated get their values on opening. Work them out.]")
        gap = None
        if unseen := [page for page in document.scanned_pages if page > len(shown)]:
            gap = Gap(
                "text",
                f"page {unseen[0]} of {file.path} is a picture that is not shown",
                self._cure,
                file.path,
            )
        elif len(shown) < document.pictures:
            cause = f"{file.path} is shown as text, without {'all of its' if shown else 'its'} pictures"
            gap = Gap("aside", cause, self._cure)
        elif not is_pdf:
            how = "as text with its formatting and fields in brackets"
            cause = f"{file.path} is shown {how}, and not as it looks"
            gap = Gap("aside", cause, "have the case ask for a PDF or an image of it too")
        return Exhibit(file.path, "\n".join([document.layout, *lines]), gap, document.text)

    def _add(self, file: File) -> list[Picture]:
        left = self.most - len(self.pictures)
        added = list(read_pictures(file, most=left)) if left > 0 else []
        self.pictures += added
        return added

    @property
    def _cure(self) -> str:
        return f"ask for at most {self.most} pictures or pages" if self.most else TAKE_IMAGES
