"""Small real documents for tests."""

from io import BytesIO

from skilleval.project.files import File


def _saved(path, document):
    document.save(buffer := BytesIO())
    return File(path, buffer.getvalue())


def workbook(rows, path="report.xlsx", edit=None):
    from openpyxl import Workbook

    book = Workbook()
    book.active.title = "Costs"
    for row in rows:
        book.active.append(row)
    if edit:
        edit(book.active)
    return _saved(path, book)


def word_file(*paragraphs, path="report.docx", edit=None):
    import docx

    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    if edit:
        edit(document)
    return _saved(path, document)


def deck(title, body, notes="", path="talk.pptx", edit=None):
    from pptx import Presentation

    presentation = Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = title, body
    slide.notes_slide.notes_text_frame.text = notes
    if edit:
        edit(slide)
    return _saved(path, presentation)


def pdf(*pages, path="report.pdf", field=None):
    """A page is a line of ASCII text, or None for a drawing with no text. `field` is a filled form field."""
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    form, widgets = ("/AcroForm<</Fields[4 0 R]>>", "/Annots[4 0 R]") if field else ("", "")
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{form}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        f"<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/V({field})/Rect[20 20 200 40]>>",
    ]
    for index, text in enumerate(pages):
        stream = "20 20 100 50 re f" if text is None else f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents {6 + 2 * index} 0 R{widgets}"
            "/Resources<</Font<</F1 3 0 R>>>>>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return File(path, f"%PDF-1.4\n%\xe2\xe3\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode("latin-1"))


def image(size=(40, 30), colour="red", path="chart.png", mode="RGBA"):
    from PIL import Image

    Image.new(mode, size, colour).save(buffer := BytesIO(), "PNG")
    return File(path, buffer.getvalue())
