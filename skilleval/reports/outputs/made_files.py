"""The files that a run made. Each can be downloaded, and none is held in memory for longer than that."""

import base64
import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from markupsafe import Markup
from msgspec import Struct

from skilleval import __version__
from skilleval.documents.reading import is_document
from skilleval.evaluation.run_folders import RESPONSE
from skilleval.project.errors import UserError
from skilleval.project.files import File, digest_bytes
from skilleval.reports.outputs.attachments import Attachments
from skilleval.reports.outputs.previews import HTML_ENDINGS, preview_file
from skilleval.reports.rendering import render, template_text

MOST_FILES = 1_000
_MOST_OPEN = 3
_IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".bmp": "image/bmp",
    ".svg": "image/svg+xml",
}


class MadeFile(Struct, frozen=True, kw_only=True):
    path: str
    size: int
    download_name: str
    base64: str | None
    attachment: str | None
    """Where `base64` is, if not in the page."""
    image_type: str | None
    """Set for what goes in an `img` element, where an SVG's scripts and links are dead."""
    preview: Markup | None
    starts_open: bool


def show_files(outputs: Path, attachments: Attachments, name_prefix: str, with_answer: bool) -> Markup:
    paths = sorted(path for path in _paths_in(str(outputs)) if with_answer or path != RESPONSE)
    if not paths:
        return Markup()
    are_few = len(paths) <= _MOST_OPEN
    files = [_made_file(outputs, path, attachments, name_prefix, are_few) for path in paths[:MOST_FILES]]
    html = render("output/files.html.j2", files=files, files_cut=len(paths) - len(files))
    return Markup(html) if are_few else attachments.html(html)


def _paths_in(outputs: str) -> Iterator[str]:
    for folder, _, names in os.walk(outputs):
        paths = (os.path.join(folder, name) for name in names)
        yield from (path[len(outputs) + 1 :] for path in paths if not os.path.islink(path))


def _made_file(outputs: Path, path: str, attachments: Attachments, prefix: str, are_few: bool) -> MadeFile:
    source = outputs / path
    ending, size = source.suffix.lower(), source.stat().st_size
    with source.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()

    def content() -> bytes:
        # Review reads it long after the page was made.
        if digest_bytes(found := source.read_bytes()) != digest:
            raise UserError(f"{path} has changed since this page was made; reload it")
        return found

    def encoded() -> str:
        return base64.b64encode(content()).decode()

    def preview() -> str:
        return preview_file(File(path, content()))

    is_inline = attachments.fits_inline(3 * size)
    if ending in _IMAGE_TYPES and ending != ".svg":
        shown = None
    elif is_inline and not is_document(path) and ending not in HTML_ENDINGS:
        shown = Markup(preview())
    else:
        shown = attachments.later_html(f"{_preview_version()} {ending} {digest}", preview)
    return MadeFile(
        path=path,
        size=size,
        download_name=prefix + source.name,
        base64=encoded() if is_inline else None,
        attachment=None if is_inline else attachments.attach(digest, encoded),
        image_type=_IMAGE_TYPES.get(ending),
        preview=shown,
        starts_open=ending in _IMAGE_TYPES or (are_few and ending not in HTML_ENDINGS),
    )


@cache
def _preview_version() -> str:
    """A preview that the site already has is not made again, since a document's takes a process."""
    return f"{__version__} {digest_bytes(template_text('output/preview.html.j2').encode())}"
