from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from PIL import Image

from skilleval.documents import reading
from skilleval.documents.contents import Unreadable
from skilleval.documents.reading import read_document, read_pictures
from skilleval.project.files import File
from tests.documents import made


def test_a_workbook_gives_values_formulas_notes_and_charts():
    def edit(sheet):
        from openpyxl.chart import BarChart, Reference
        from openpyxl.comments import Comment
        from openpyxl.styles import Font

        sheet["A1"].font, sheet["B2"].comment = Font(bold=True), Comment("Checked twice", "me")
        sheet["XFD1048576"] = "far"
        chart = BarChart()
        chart.title = "Spending"
        chart.add_data(Reference(sheet, 2, 2, 2, 3))
        sheet.add_chart(chart)

    rows = [["Item", "Cost"], ["Rent", 0.1 + 0.2], ["Tax", "#REF!"], ["Total", "=SUM(B2:B3)"]]
    document = read_document(made.workbook(rows, edit=edit))
    assert "Rent\t0.3 Checked twice\nTax\t#REF!\nTotal\t=SUM(B2:B3)\nfar" in document.text
    assert "A1" not in document.text
    assert "A1: Item [bold] | B1: Cost" in document.layout
    assert "B4: =SUM(B2:B3) -> not calculated" in document.layout
    assert 'title "Spending", no x axis title, no y axis title, a legend, placed from E15' in document.layout
    assert "barChart: no name, values 'Costs'!$B$2:$B$3, no categories" in document.layout
    (sheet,) = document.sheets
    assert (sheet.name, sheet.rows[3], sheet.is_cut) == ("Costs", ("Total", "=SUM(B2:B3)"), True)
    assert document.uncalculated == 1


def test_a_workbook_gives_its_looks():
    def edit(sheet):
        from openpyxl.formatting.rule import CellIsRule, ColorScaleRule
        from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

        sheet["A1"].font, sheet["A1"].alignment = Font(name="Arial", size=14), Alignment(horizontal="center")
        sheet["B1"].border, sheet.column_dimensions["C"].hidden = Border(top=Side("thin")), True
        red = PatternFill("solid", bgColor="FFC7CE")
        sheet.conditional_formatting.add("B1", CellIsRule(operator="lessThan", formula=["0"], fill=red))
        sheet.conditional_formatting.add(
            "B2", ColorScaleRule("min", None, "00FF00", end_type="max", end_color="FF0000")
        )

    layout = read_document(made.workbook([["Rent", 5]], edit=edit)).layout
    assert "A1: Rent [Arial 14 pt, aligned center] | B1: 5 [border top]" in layout
    assert "B1 cellIs lessThan 0 [fill #FFC7CE]; B2 colorScale [#00FF00, #FF0000]" in layout
    assert "Hidden columns: C" in layout and layout.endswith("Calibri 11 pt")


def test_the_zero_that_xlsxwriter_saves_for_a_formula_is_no_result():
    import xlsxwriter

    with xlsxwriter.Workbook(buffer := BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", [0, "=A1+7"])
        sheet.write_formula("C1", "=A1+8", value=8)
    layout = read_document(File("a.xlsx", buffer.getvalue())).layout
    assert "A1: 0 | B1: =A1+7 -> not calculated | C1: =A1+8 -> 8" in layout


def test_a_word_file_gives_headings_tables_footers_and_tracked_changes():
    def edit(document):
        from docx.oxml import parse_xml
        from docx.oxml.ns import nsdecls
        from docx.shared import Pt, RGBColor

        document.styles["Normal"].font.name = "Arial"
        font = document.paragraphs[0].runs[0].font
        font.size, font.bold, font.italic, font.color.rgb = Pt(9), True, False, RGBColor(192, 0, 0)
        document.add_heading("Totals", 2)
        cells = document.add_table(1, 2).rows[0].cells
        cells[0].text, cells[1].text = "Größe", "4217"
        document.sections[0].footer.paragraphs[0].text = "DRAFT"
        document.add_picture(BytesIO(made.image().content))
        paragraph = document.add_paragraph("Pay in ")._p
        for change, run in (("del", "<w:delText>30</w:delText>"), ("ins", "<w:t>60</w:t>")):
            paragraph.append(
                parse_xml(f'<w:{change} {nsdecls("w")} w:author="A"><w:r>{run}</w:r></w:{change}>')
            )

    file = made.word_file("Dear all", edit=edit)
    document = read_document(file)
    assert document.text == "Dear all\n\n## Totals\n\n| Größe | 4217 |\n\nPay in 60\n\nDRAFT"
    assert "Pay in [deleted by A: 30][inserted by A: 60]\n\n[footer] DRAFT" in document.layout
    for looks in ("[9 pt, #C00000, bold: Dear all]", "[Style Normal: Arial]", "Pages are 216 x 279 mm"):
        assert looks in document.layout
    assert [picture.label for picture in read_pictures(file)] == ["picture 1"]


def test_a_deck_gives_titles_charts_and_notes():
    def edit(slide):
        from pptx.chart.data import CategoryChartData
        from pptx.enum.chart import XL_CHART_TYPE
        from pptx.util import Pt

        slide.placeholders[1].text_frame.paragraphs[0].runs[0].font.size = Pt(8)
        data = CategoryChartData()
        data.categories = ["Q1", "Q2"]
        data.add_series("Sales", (3, 4.5))
        slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9999, 9999, data)

    document = read_document(made.deck("Plan", "Ship it", "Pause here", edit=edit))
    assert document.text == "# Plan\n\nShip it\n\n|  | Q1 | Q2 |\n| Sales | 3 | 4.5 |\n\nPause here"
    assert document.layout.startswith("Slide 1\n") and "[speaker notes] Pause here" in document.layout
    assert "[text; at 0.5, 1.75, size 9 x 4.95; 8 pt] Ship it" in document.layout
    assert "Slides are 10 x 7.5 in" in document.layout


def test_a_pdf_gives_its_text_its_form_and_its_pages_as_pictures():
    file = made.pdf("Total 4217", None, field="Ada")
    document = read_document(file)
    assert document.text.startswith("Total 4217\n\nAda") and '[form field "name"] Ada' in document.layout
    assert (document.pictures, document.scanned_pages) == (2, (2,))
    (page,) = read_pictures(file, first=2)
    assert page.label == "page 2"
    assert Image.open(BytesIO(page.content)).getpixel((150, 290)) == (0, 0, 0)


def test_a_picture_is_shrunk_and_put_on_white():
    (picture,) = read_pictures(made.image((4000, 1000), (0, 0, 0, 0)))
    shown = Image.open(BytesIO(picture.content))
    assert (picture.media_type, shown.size, shown.getpixel((0, 0))) == ("image/png", (1568, 392), (255,) * 3)


def _bomb():
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("word/document.xml", bytes(201_000_000))
    return File("a.docx", buffer.getvalue())


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: File("a.xlsx", b"item,cost\n"), r"is not a valid xlsx file \(File is not a zip file\)"),
        (lambda: File("a.pdf", b"%PDF-1.4 and no more"), "is not a valid pdf file"),
        (lambda: File("a.pptx", made.word_file("x").content), "is not a valid pptx file"),
        (lambda: File("a.docx", b"\xd0\xcf\x11\xe0 locked"), "password"),
        (lambda: File("a.docx", b""), "is empty"),
        (lambda: File("a.pdf", bytes(reading.MOST_FILE_BYTES + 1)), "larger than the 50 MB"),
        (_bomb, "unpacks to more than the 200 MB"),
    ],
)
def test_a_file_that_cannot_be_read_gives_one_reason(make, reason):
    with pytest.raises(Unreadable, match=reason):
        read_document(make())


def test_an_enormous_picture_is_refused():
    with pytest.raises(Unreadable, match="80 million pixels"):
        read_pictures(made.image((10_000, 9_000), 0, mode="1"))


def test_a_reader_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(reading, "_MOST_WAITED_SECONDS", 0)
    with pytest.raises(Unreadable, match="could not be read within"):
        read_document(made.pdf("Never read"))
