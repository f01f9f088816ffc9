import pytest

from skilleval.execution.answer import ends_on_a_question
from tests.execution.support import play
from tests.support.server import completion

REPORT = "Root cause: an expired certificate."
WRITE = ("write_file", {"path": "log.txt", "content": "noted"})


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        ([completion(REPORT, [WRITE]), "Logged."], f"{REPORT}\n\nLogged."),
        ([completion(REPORT, [WRITE]), completion(None, [WRITE]), "記録済み"], f"{REPORT}\n\n記録済み"),
        ([completion(REPORT, [WRITE]), completion("")], REPORT),
        ([completion("Saving it.", [WRITE]), REPORT], REPORT),
        ([completion("I will look at the files first.", [("list_files", {})]), "42"], "42"),
        ([completion("I will write the file first.", [("write_file", {})]), "42"], "42"),
    ],
    ids=["beside", "two calls back", "silence", "an aside", "before reading", "before a failure"],
)
def test_an_answer_beside_the_last_tool_call_is_kept_and_an_aside_is_not(server, replies, answer):
    assert play(server, *replies).answer == answer


@pytest.mark.parametrize(
    "text",
    [
        "How many users?",
        "**How many users?** It decides the database.",
        "How many users?\n\nIt decides the database.",
        "Which one?\n\n- A\n- B\n\nPick one.",
        "Two things:\n\n1. Who signs in?\n2. From where?",
        "## Which region?\n\n1. Europe\n2. Asia",
        "利用者は何人ですか？教えてください。",
        "利用者は何人ですか?教えてください。",
        "كم عدد المستخدمين؟",
        "¿Cuántos usuarios?",
    ],
)
def test_a_question_is_told_by_its_mark_in_any_language(text):
    assert ends_on_a_question(text)


@pytest.mark.parametrize(
    "text",
    [
        "Here is the design.",
        "See https://example.com/a?b=1 for more.",
        "Use `colou?r` or `x?`.",
        "Done:\n\n```sql\nSELECT * FROM t WHERE id = ?\n```",
        "The email says:\n\n> Can you come?",
        "## What changed?\n\nThe limit.",
        "Why? For speed.\n\nThe cache is in place.\n\nThe tests pass.",
    ],
)
def test_a_mark_in_code_a_quotation_or_far_from_the_end_asks_nothing(text):
    assert not ends_on_a_question(text)
