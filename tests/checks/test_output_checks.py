import pytest

from skilleval.checks import patterns
from tests.checks.grading import grade

SCHEMA = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "pattern": "^a"}}}


@pytest.mark.parametrize(
    ("written", "passing", "failing"),
    [
        ({"type": "contains", "value": "Café"}, "CAFE\u0301S", "cafe"),
        ({"type": "contains", "value": "Go", "case_sensitive": True}, "Go", "go"),
        ({"type": "contains", "value": "5 kg"}, "5\u202fkg", "5kg"),
        ({"type": "contains", "value": "a.b:core"}, "`a.b:\u200bco\u00adre`", "a.b: core"),
        ({"type": "contains", "value": "read-only"}, "read\u2011only", "read only"),
        ({"type": "contains", "value": "the “Pro” plan"}, 'the "Pro" plan', "the Pro plan"),
        ({"type": "contains", "value": "net total"}, "the net\ntotal", "net\n\ntotal"),
        ({"type": "contains", "value": "istanbul"}, "İSTANBUL", "stanbul"),
        ({"type": "contains", "value": "ılık"}, "ILIK", "ilik"),
        ({"type": "contains", "value": "οδός"}, "ΟΔΟΣ", "οδοί"),
        ({"type": "contains", "value": "Straße"}, "STRASSE", "Strase"),
        ({"type": "contains", "value": "API"}, "ＡＰＩを使う", "ＡＰ"),
        ({"type": "not_contains", "value": "I can't"}, "I can", "I can’t"),
        ({"type": "not_contains", "value": ["—", "–", "’", "\u200b"]}, "a-b 'c'", "a–b"),
        ({"type": "not_contains", "value": '"'}, "“a”", '"a"'),
        ({"type": "contains", "value": "\u200b"}, "a\u200bb", "ab"),
        ({"type": "regex", "pattern": r"a\.b:core"}, "a.b:\u200bcore", "a.b core"),
        ({"type": "not_regex", "pattern": r"(?i)\bdon't\b"}, "Do", "Don’t"),
        ({"type": "regex", "pattern": r"^[\x00-\x7f]*$"}, "it's", "it’s"),
        ({"type": "not_regex", "pattern": r"\w'\w"}, "it’s", "it's"),
        ({"type": "regex", "pattern": r"(?<q>['*])a\k<q>"}, "*a*", "*a'"),
        ({"type": "regex", "pattern": "a[^]*b[cd]"}, "a\nbc", "bca"),
        ({"type": "regex", "pattern": r"a[^]]b"}, "a-b", "a]b"),
        ({"type": "regex", "pattern": r"\u{1F600}\uD83D\uDE00"}, "😀😀", "😀"),
        ({"type": "regex", "pattern": r"/^total: \d+$/im"}, "x\nTotal: 5", "Total: x"),
        ({"type": "regex", "pattern": r"\d{3}-\d{4}"}, "555\u20111234", "555 1234"),
        ({"type": "regex", "pattern": "item{s}"}, "item{s}", "items"),
        ({"type": "regex", "pattern": r"/^\p{Lu}{2}/v"}, "ÉA", "Éa"),
        ({"type": "regex", "pattern": "/api/v"}, "/api/v2", "api"),
        ({"type": "contains", "value": "⚠\ufe0f"}, "⚠ Careful", "! Careful"),
        (
            {"type": "contains", "value": "Note: next steps"},
            "> Note:\n> next\n>   steps",
            "Note: next\n\nsteps",
        ),
        ({"type": "section", "value": "Next steps"}, "## Next steps 🚀", "## Next steps 2"),
        ({"type": "section", "value": "Next steps"}, "## 1\ufe0f\u20e3 Next steps", "## A Next steps"),
        ({"type": "section", "value": "C++"}, "## II. C++:", "## II. C"),
        ({"type": "valid_sql"}, "CREATE EXTENSION IF NOT EXISTS citext;", "CREATE TABEL t (a int);"),
        ({"type": "valid_sql"}, "ALTER TABLE t ENABLE ROW LEVEL SECURITY;", "ALTER TABLE t;"),
        ({"type": "valid_sql"}, "EXPLAIN ANALYZE SELECT a FROM t;", "Explain the schema please;"),
        ({"type": "valid_sql"}, "SELECT a FROM t WHERE a IN (1)", "SELECT a FROM t WHERE a IN"),
        ({"type": "regex", "pattern": "can’t"}, "I can't", "I cant"),
        ({"type": "regex", "pattern": "/tmp/"}, "in /tmp/a", "tmp"),
        ({"type": "regex", "pattern": "sorry", "match": "not_contains"}, "Fine", "sorry"),
        ({"type": "contains", "value": "a", "negate": True}, "b", "a"),
        ({"type": "not-valid-json"}, "Fine", "[]"),
        ({"type": "section", "value": "Risks"}, "## 2.1 Risks", "**Risks**"),
        ({"type": "section", "value": "Risks", "loose": True}, "**2. Risks:**\nFew", "No **Risks** here"),
        (
            {"type": "section", "value": "Risks", "loose": True},
            "1. Aim\n\n2. Risks\n\nFew",
            "2. Risks are few",
        ),
        ({"type": "contains", "terms": ["a", "b"]}, "b a", "a"),
        ({"type": "not_contains", "value": ["a", "b"]}, "c", "B"),
        ({"type": "keyword_absent", "keyword": "just"}, "adjust justice", "adjust, just so"),
        ({"type": "keyword_present", "keyword": "C++"}, "in C++17", "ObjC++"),
        ({"type": "keyword_present", "keyword": "кот"}, "Кот спит", "который"),
        ({"type": "either_keyword", "keywords": ["索引", "index"]}, "加索引吧", "reindex"),
        ({"type": "either_keyword", "keywords": ["索引", "index"]}, "使用index优化", "索"),
        ({"type": "regex", "pattern": r"v\d$"}, "v1", "V1"),
        ({"type": "regex", "pattern": "v1", "case_sensitive": False}, "V1", "v2"),
        ({"type": "regex", "pattern": r"^(?:(?!bad)[\s\S])*$"}, "one\ntwo", "bad\ntwo"),
        ({"type": "regex", "pattern": "^b$", "flags": "m"}, "a\r\nb\r\n", "ab"),
        ({"type": "regex", "pattern": "**Note**"}, "a **Note**", "Note"),
        ({"type": "not_regex", "pattern": r"sk-\w+"}, "sk", "sk-a"),
        ({"type": "ordered_content", "patterns": ["a+", "b", "a"]}, "b aa b a", "b a b"),
        ({"type": "section", "value": "Next steps"}, "## 2. **next steps**:", "Next steps are few"),
        ({"type": "section", "value": "## Risks"}, "Risks\n---", "```\n# Risks\n```\n# Risks ahead"),
        ({"type": "valid_json"}, 'Here:\n```json\n{"a": 1}\n```', '{"a": NaN}'),
        ({"type": "valid_json"}, "```sh\nls\n```\n```json\n[]\n```", "```\n[]\n```\n```\n[]\n```"),
        ({"type": "valid_yaml"}, "a: !Ref b\n---\n- c\n", "Just a sentence."),
        ({"type": "valid_yaml"}, "```yaml\na: 1\n```", "Here it is:\n```yaml\na: [1\n```"),
        ({"type": "valid_python"}, "x = '''\n```\nno code!\n```\n'''", "```python\ndef f(:\n```"),
        ({"type": "valid_python"}, r"print('\d')", "Done"),
        ({"type": "valid_sql"}, "```sql\nSELECT `a` FROM t LIMIT 1; -- one\n```", "SELECT a FROM t WHERE"),
        ({"type": "valid_sql"}, "CREATE INDEX i ON t (a)", "Sorry no"),
        ({"type": "valid_sql"}, "VACUUM t;", "Create a table for the orders"),
        ({"type": "valid_markdown"}, "# A\n```\nx\n```", "# A\n```\nx"),
        ({"type": "valid_markdown"}, "|a|b|\n|-|-|\n```\n```", "|a|b|\n|-|\n"),
        ({"type": "json_schema", "schema": SCHEMA}, '```\n{"id": "a1"}\n```', '{"id": "b1"}'),
        ({"passes_when": "word_count == 3"}, "one-two\nthree  4", "one two"),
        ({"passes_when": "word_count == 6"}, "使用 git，です。OK", "使用 git"),
        ({"passes_when": "paragraph_count >= 2"}, "a\n \nb", "a\nb\n\n"),
        ({"passes_when": "heading_count != 2"}, "---\na: 1\n---\n# A\n```\n# B\n```", "# A\n### B"),
        ({"passes_when": "sentence_count <= 2"}, "It is 3.5 m. Really?!", "好。好！「好？」"),
        ({"passes_when": "paragraph_1_sentence_count < 2"}, "\nOne.\n\nTwo. Three.", "One. Two.\n\nThree."),
        ({"passes_when": "no_sentence_exceeds(2)"}, "One two. Three four!", "One. Two three four."),
        ({"passes_when": 'contains("say "hi"")'}, 'Say "Hi"', "say hi"),
        ({"passes_when": r'not_contains("a\n")'}, "a\n", r"A\n"),
        ({"passes_when": r'matches_regex("A\d")'}, "A1", "a1"),
        ({"passes_when": 'section_present("## Risks")'}, "#### `risks`", "# Risks ahead"),
        ({"passes_when": 'heading_order("A", "B, C")'}, "# a\n## X\n# B, C", "# B, C\n# A"),
        ({"passes_when": "json_valid == true"}, " [1] ", "```json\n[1]\n```"),
    ],
)
def test_a_check_tells_a_good_answer_from_a_bad_one(written, passing, failing):
    good, bad = grade(written, passing), grade(written, failing)
    assert (good.passed, bad.passed) == (True, False), (good, bad)
    assert good.evidence and bad.evidence


FILES = {"out/report.md": "# Totals\n42", "outputs/data.json": '{"id": "a"}', "[id].png": b"\x89\0"}


@pytest.mark.parametrize(
    ("written", "passed"),
    [
        ({"type": "contains", "value": "totals"}, True),
        ({"type": "contains", "value": "done", "path": "out/report.md"}, False),
        ({"type": "not_contains", "value": "totals", "path": "outputs/response.md"}, True),
        ({"type": "not_contains", "value": "x", "path": "absent.md"}, False),
        ({"type": "valid_json"}, True),
        ({"type": "valid_json", "path": "*.png"}, False),
        ({"type": "json_schema", "schema": SCHEMA}, True),
        ({"passes_when": "heading_count == 1", "path": "out/*"}, True),
        *(({"type": "file_exists", "path": path}, True) for path in ("**/*.md", "./data.json", "[id].png")),
        *(
            ({"type": "file_exists", "path": path}, True)
            for path in ("outputs/out/report.md", "out/", "in.csv")
        ),
        *(
            ({"type": "file_exists", "path": path}, False)
            for path in ("*.md", "*.csv", "gone.csv", "../in.csv")
        ),
        ({"type": "dir_exists", "path": "empty/deep"}, True),
        ({"type": "dir_exists", "path": "out/report.md"}, False),
        ({"type": "file_contains", "path": "**", "pattern": r"\d\d"}, True),
        ({"type": "file_contains", "path": "out/report.md", "pattern": "totals"}, False),
        ({"type": "file_not_contains", "path": "out/report.md", "pattern": "43"}, True),
        ({"type": "file_not_contains", "path": "absent.md", "pattern": "43"}, False),
    ],
)
def test_checks_see_the_files_of_the_run(written, passed):
    inputs = {"in.csv": "a", "gone.csv": "b"}
    verdict = grade(
        written, "Done", FILES, inputs=inputs, deleted=("gone.csv",), empty_folders=("empty/deep",)
    )
    assert verdict.passed is passed, verdict


def test_a_broken_file_is_not_saved_by_a_valid_answer():
    verdict = grade({"type": "valid_python"}, "x = 1", {"a.py": "x = 1", "b.py": "x = ("})
    assert (verdict.passed, verdict.evidence.split(":")[0]) == (False, "b.py is not valid python")


@pytest.mark.parametrize("kind", ["valid_json", "valid_yaml", "valid_python", "valid_sql"])
@pytest.mark.parametrize("answer", ["", "[" * 5000, "(" * 5000, "\0"], ids=["empty", "[", "(", "nul"])
def test_a_hopeless_answer_fails_and_raises_nothing(kind, answer):
    assert grade({"type": kind}, answer).passed is False


@pytest.mark.parametrize(
    "written",
    [
        {"type": "not_regex", "pattern": "(a|aa)+$"},
        {"type": "json_schema", "schema": {"pattern": "(a|aa)+$"}},
    ],
)
def test_a_runaway_pattern_is_stopped_and_left_ungraded(monkeypatch, written):
    monkeypatch.setattr(patterns, "SEARCH_SECONDS", 0.05)
    verdict = grade(written, f'"{"a" * 80}!"')
    assert (verdict.passed, verdict.state, "ran past the limit" in verdict.evidence) == (
        None,
        "ungraded",
        True,
    )


def test_a_schema_is_never_read_from_elsewhere(tmp_path):
    (tmp_path / "schema.json").write_text("{}", encoding="utf-8")
    verdict = grade({"type": "json_schema", "schema": {"$ref": (tmp_path / "schema.json").as_uri()}}, "1")
    assert verdict.state == "ungraded"


@pytest.mark.parametrize(
    "text",
    [
        *("SELECT * orders", "SELECT a FROM `t", "SELCT a FROM t", "SELECT *", "SELECT , a FROM t"),
        *("Show me the schema first; I cannot write it.", "SELECT a FROM t GROUP BY", "SELECT a FROM t,"),
        *("UPDATE t SET", "UPDATE t SET a", "INSERT INTO t", "SELECT a FROM t ORDER BY a,", "SELECT 'a"),
        *("SELECT a FROM t AS", "SELECT (a FROM t", "SELECT a FROM t JOIN", "SELECT t.* x FROM t"),
    ],
)
def test_what_no_database_reads_is_not_sql(text):
    assert grade({"type": "valid_sql"}, text).passed is False


@pytest.mark.parametrize(
    "text",
    [
        *("SELECT 1", "SELECT count(*) n FROM t GROUP BY ALL", "SELECT TOP 3 [a b] FROM t", "DELETE FROM t"),
        *("INSERT INTO t DEFAULT VALUES", "UPDATE t SET a = 1, b = 2", "SELECT '`' AS a", "SET x = on;"),
        "WITH r AS (SELECT * FROM t) SELECT r.* FROM r JOIN u ON r.a = u.a; -- both",
        "INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2",
        "CREATE EXTENSION pgcrypto; -- once",
    ],
)
def test_sql_of_any_common_dialect_is_valid(text):
    assert grade({"type": "valid_sql"}, text).passed is True


@pytest.mark.parametrize(
    ("pattern", "evidence"),
    [
        (r"(?i)\b(?:net\s+total|sum)\b", 'Not found: any of "net total", "sum".'),
        (r"Total: \$\d+(\.\d\d)?", 'Not found: text of the expected form, around "Total".'),
    ],
)
def test_evidence_is_words_and_no_pattern(pattern, evidence):
    assert grade({"type": "regex", "pattern": pattern}, "Nothing").evidence == evidence


def test_the_javascript_flag_gives_shared_syntax_its_meaning_there():
    for pattern, text in ((r"^\w+$", "é"), (r"^[\d]$", "٣"), ("a$", "a\n")):
        assert patterns.search(pattern, text) and not patterns.search(pattern, text, "j")
    assert patterns.search(r"\bcaf\b", "café", "j")
