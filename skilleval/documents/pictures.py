"""Images, pages and the pictures in a document, made fit for a model."""

from io import BytesIO
from zipfile import ZipFile

from PIL import Image, ImageOps

from skilleval.documents.contents import Picture, Unreadable

# Providers shrink anything longer, and refuse a few megabytes.
_LONGEST_SIDE = 1568
_MOST_PNG_BYTES = 600_000
_MOST_PIXELS = 80_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def packed_pictures(content: bytes) -> list[str]:
    """The pictures in an Office file, by their names in it."""
    endings = tuple(ending for ending, name in Image.registered_extensions().items() if name in _FORMATS)
    names = [name for name in ZipFile(BytesIO(content)).namelist() if "/media/" in name]
    return sorted((name for name in names if name.lower().endswith(endings)), key=lambda x: (len(x), x))


def pictures_in(content: bytes, kind: str, first: int, most: int) -> tuple[Picture, ...]:
    wanted = slice(first - 1, first - 1 + most)
    if kind == "image":
        return (_fitted("", _opened(content)),) if first == 1 else ()
    if kind == "pdf":
        from skilleval.documents.pdf import open_pdf

        pdf = open_pdf(content)
        pages = ((number, pdf[number - 1]) for number in range(1, len(pdf) + 1)[wanted])
        return tuple(
            _fitted(f"page {number}", page.render(min(2, _LONGEST_SIDE / max(page.get_size()))).to_pil())
            for number, page in pages
        )
    package, names = ZipFile(BytesIO(content)), list(enumerate(packed_pictures(content), 1))
    return tuple(_fitted(f"picture {number}", _opened(package.read(name))) for number, name in names[wanted])


def _opened(content: bytes) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = None
    image = Image.open(BytesIO(content), formats=_FORMATS)
    if image.width * image.height > _MOST_PIXELS:
        raise Unreadable(f"has more than the {_MOST_PIXELS // 10**6} million pixels that are read")
    return image


def _fitted(label: str, image: Image.Image) -> Picture:
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    # Black lines on a transparent ground would otherwise be black on black.
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    flat.save(png := BytesIO(), "PNG")
    if png.tell() <= _MOST_PNG_BYTES:
        return Picture(label, "image/png", png.getvalue())
    flat.save(jpeg := BytesIO(), "JPEG", quality=85)
    return Picture(label, "image/jpeg", jpeg.getvalue())
