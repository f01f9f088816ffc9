"""A PDF: the text of its pages, and what is filled into its forms."""

import ctypes
from collections.abc import Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from skilleval.documents.contents import Document, Locked

_MOST_VALUE_BYTES = 20_000


def open_pdf(content: bytes) -> Any:
    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if raw.FPDF_GetLastError() == raw.FPDF_ERR_PASSWORD:
            raise Locked("is protected by a password") from error
        raise
    pdf.init_forms()
    return pdf


def read(content: bytes) -> Document:
    pdf = open_pdf(content)
    text: list[str] = []
    layout, scanned = [], []
    for number, page in enumerate(pdf, 1):
        # PDFium puts U+0002 or U+FFFE for a hyphen that ends a line.
        words = page.get_textpage().get_text_bounded().translate({2: "-", 0xFFFE: "-", 13: None}).strip()
        remarks = list(_annotations(pdf, page))
        if not words and next(page.get_objects(), None) is not None:
            scanned.append(number)
        text += filter(None, [words, *(value for _, value in remarks)])
        layout += [f"Page {number} of {len(pdf)}", words or "[no text]"]
        layout += [*(f"[{name}] {value}" for name, value in remarks), ""]
        page.close()
    return Document(
        "\n\n".join(text), "\n".join(layout).strip(), pictures=len(pdf), scanned_pages=tuple(scanned)
    )


def _annotations(pdf: Any, page: Any) -> Iterator[tuple[str, str]]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        if pdf.formenv and (name := _string(raw.FPDFAnnot_GetFormFieldName, pdf.formenv, annotation)):
            yield f'form field "{name}"', _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, annotation)
        elif note := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
            yield "note", note
        raw.FPDFPage_CloseAnnot(annotation)


def _string(getter: Any, *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(_MOST_VALUE_BYTES)
    size = getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), len(buffer))
    return buffer.raw[:size].decode("utf-16-le", errors="replace").rstrip("\0")
