import pytest

from tests.checks.grading import grade
from tests.documents import made


@pytest.fixture(scope="module")
def files():
    made_files = [
        made.workbook([["Rent", 1200], ["Tax", "#REF!"], ["Total", "=SUM(B1:B2)"]]),
        made.word_file("DRAFT total 4217"),
        made.pdf("Invoice 77", None, path="scan.pdf"),
        made.image(),
    ]
    return {file.path: file.content for file in made_files} | {"broken.pptx": b"Slide one"}


@pytest.mark.parametrize(
    ("written", "passed"),
    [
        ({"type": "file_not_contains", "path": "report.xlsx", "pattern": "#REF!"}, False),
        ({"type": "file_not_contains", "path": "report.xlsx", "pattern": "#DIV/0!"}, True),
        ({"type": "file_contains", "path": "report.xlsx", "pattern": r"=SUM\("}, True),
        ({"type": "contains", "path": "report.xlsx", "value": "1200"}, True),
        ({"type": "contains", "path": "report.xlsx", "value": "A3"}, False),
        ({"type": "contains", "path": "report.xlsx", "value": "1300"}, None),
        ({"type": "file_contains", "path": "*.docx", "pattern": "4217"}, True),
        ({"passes_when": "word_count == 3", "path": "report.docx"}, True),
        ({"type": "not_contains", "value": "DRAFT"}, False),
        ({"type": "not_contains", "value": "FINAL"}, None),
        ({"type": "not_contains", "value": "FINAL", "target": "answer"}, True),
        ({"type": "contains", "path": "scan.pdf", "value": "Invoice"}, True),
        ({"type": "contains", "path": "scan.pdf", "value": "Paid"}, None),
        ({"type": "file_not_contains", "path": "chart.png", "pattern": "x"}, None),
        ({"type": "file_contains", "path": "broken.pptx", "pattern": "Slide"}, None),
        ({"type": "file_exists", "path": "absent.pdf", "exists": False}, True),
        ({"type": "contains", "path": "absent.pdf", "value": "x", "negate": True}, False),
    ],
)
def test_text_checks_read_documents_and_give_no_verdict_on_what_they_cannot(files, written, passed):
    verdict = grade(written, "Done", files)
    assert verdict.passed is passed, verdict


def test_no_verdict_comes_with_the_cause_and_the_cure(files):
    evidence = grade({"type": "contains", "path": "broken.pptx", "value": "x"}, "", files).evidence
    assert "broken.pptx is not a valid pptx file" in evidence and "command check" in evidence
