"""A file as an agent is shown it: as text, as a document's text, or as an image."""

from skilleval.documents.contents import Unreadable
from skilleval.documents.reading import is_document, is_image, read_document, read_pictures
from skilleval.execution.records import Obstacle
from skilleval.execution.tools.source import ToolError, ToolResult
from skilleval.models.chat import Image
from skilleval.models.providers import takes_images
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings

NO_IMAGES = Obstacle(
    "tool",
    "the model takes no images, so it cannot look at a picture",
    'run on a model that does, with "images": true in its model_settings',
)


def view_of(file: File, page: int | None, model: ModelSettings) -> ToolResult:
    """`page` asks for a PDF's page, or a picture set in another document, as an image."""
    try:
        if is_image(file.path) or (page is not None and is_document(file.path)):
            return picture_of(file, page or 1, model)
        if is_document(file.path):
            return ToolResult(_document_text(file))
    except Unreadable as error:
        raise ToolError(f"{file.path} {error}") from error
    if (text := file.text) is None:
        raise ToolError(f"{file.path} is not text ({len(file.content)} bytes)")
    return ToolResult(text or "(empty file)")


def picture_of(file: File, page: int, model: ModelSettings) -> ToolResult:
    """Raises Unreadable."""
    if not (pictures := read_pictures(file, page, 1)):
        raise ToolError(f"{file.path} has no page or picture {page}")
    if not takes_images(model):
        return ToolResult(f"{file.path} is an image, which you cannot be shown", True, obstacles=(NO_IMAGES,))
    (picture,) = pictures
    label = ", ".join(filter(None, [file.path, picture.label]))
    return ToolResult(f"[image: {label}]", images=(Image(picture.media_type, picture.content),))


def _document_text(file: File) -> str:
    document = read_document(file)
    if not document.pictures:
        return document.layout or "(empty document)"
    what = "page" if file.path.lower().endswith(".pdf") else "picture"
    # First, so that a cut does not take it.
    return f'[To look at a {what}, read "{file.path}#page=N", N up to {document.pictures}]\n{document.layout}'
