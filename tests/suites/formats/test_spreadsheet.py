import pytest

from tests.suites.formats.helpers import findings, only_suite, read, skill, write

ROWS = [
    ["Prompt", "Expected output", "Assertions", "Assertion 2", ""],
    ['"Say ""hi"", café"', "A greeting", "\"- It greets\n- contains 'hi'\"", "It is short", ""],
    ["", "", "", "", ""],
    ["Count", "Three numbers", "", "", ""],
]


def suite_of(tmp_path, content):
    write(tmp_path / "notes", {"SKILL.md": skill("notes"), "evals/cases.csv": ""})
    (tmp_path / "notes/evals/cases.csv").write_bytes(content)
    return read(tmp_path / "notes")["notes"][1]


@pytest.mark.parametrize(
    ("separator", "start"),
    [(",", "\ufeff"), (";", ""), ("\t", ""), (";", "sep=;\r\n"), (",", "Our cases,,,,\r\n,,,,\r\n")],
)
def test_a_table_is_a_suite_as_excel_saves_it(tmp_path, separator, start):
    first, second = suite_of(tmp_path, (start + "\r\n".join(map(separator.join, ROWS))).encode()).cases
    assert (first.prompt, first.expected_output) == ('Say "hi", café', "A greeting")
    assert [(each.text, each.kind) for each in first.assertions] == [
        ("It greets", "prose"),
        ("contains 'hi'", "contains"),
        ("It is short", "prose"),
    ]
    assert second.prompt == "Count" and "Three numbers" in second.assertions[0].text


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (b"prompt,assertions\nOne,x\nHello, world,It greets\n", 3, "more cells than headings"),
        (b'prompt,assertions\n"One,x\nTwo,y\n', 2, "not closed"),
        (b"prompt,assertions\n,It greets\n", 2, "no prompt"),
        ("prompt,assertions\ncafé,x\n".encode("cp1252"), None, "UTF-8"),
        ("prompt\tassertions\nOne\tx\n".encode("utf-16"), None, "UTF-8"),
    ],
)
def test_a_broken_table_is_an_error_at_its_line(tmp_path, content, line, words):
    ((file, found, message),) = findings(suite_of(tmp_path, content), "suite-unreadable")
    assert (file, found) == ("evals/cases.csv", line) and words in message


def test_other_tables_are_data(tmp_path):
    table = "prompt,expected\nOne,x\n"
    assert not only_suite(
        tmp_path, {"evals/files/a.csv": table, "data/a.csv": table, "evals/b.csv": "a,b\n1,2"}
    ).cases


def test_a_project_keeps_a_table_under_the_slug(project):
    project.add_skill("pdf", cases=[])
    project.write("evals/pdf.csv", "id,prompt,assertions\nfruit,Name one.,contains 'BANANA'\n")
    project.build()
    assert project.rows()["pdf"]["delta"] == 1
