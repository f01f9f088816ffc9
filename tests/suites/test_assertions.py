import tracemalloc

import pytest

from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.skills.skill import Skill
from skilleval.suites.assertions import read_assertion
from skilleval.suites.reader import parse_suite
from skilleval.suites.skill_only import names_the_skill


def read(written):
    suite = parse_suite([{"id": "merge", "prompt": "Do it", "assertions": [written]}], "evals/pdf.yaml")
    return suite.cases[0].assertions[0], [finding.rule for finding in suite.findings]


@pytest.mark.parametrize(
    ("written", "kind", "params"),
    [
        ("contains 'x'", "contains", {"values": ["x"]}),
        ("contains 'x' or contains \"it's\"", "contains_any", {"values": ["x", "it's"]}),
        ("Does not contain 'don't'.", "not_contains", {"values": ["don't"]}),
        ("contains 'x' and explains 'y'", "prose", {}),
        ("Contains a table", "prose", {}),
        ({"type": "contains_phrase", "phrase": "x"}, "contains", {"values": ["x"]}),
        ({"type": "contains", "substring": 0}, "contains", {"values": ["0"]}),
        ({"type": "keyword_absent", "terms": ["x"]}, "not_contains", {"values": ["x"], "whole_words": True}),
        (
            {"type": "either_keyword", "keywords": ["x"]},
            "contains_any",
            {"values": ["x"], "whole_words": True},
        ),
        ({"type": "regex-match", "pattern": "x", "flags": "gi"}, "regex", {"pattern": "x", "flags": "i"}),
        ({"type": "regex", "value": "x", "flags": ["DOTALL"]}, "regex", {"pattern": "x", "flags": "s"}),
        ({"type": "behavior_not_contains", "pattern": "x"}, "not_regex", {"pattern": "x"}),
        ({"type": "content_contains", "pattern": "^x"}, "regex", {"pattern": "^x", "flags": "m"}),
        ({"type": "output_contains", "value": "f(x)"}, "contains", {"values": ["f(x)"]}),
        ({"type": "required_section", "section": "x"}, "section", {"values": ["x"]}),
        ({"type": "artifact_exists", "path": "x"}, "file_exists", {"path": "x"}),
        ({"type": "file_matches_glob", "glob": "*"}, "file_exists", {"path": "*"}),
        (
            {"type": "file_matches_glob", "glob": "*", "content_pattern": "x"},
            "file_contains",
            {"path": "*", "pattern": "x"},
        ),
        ({"type": "command_succeeds", "command": "true"}, "command", {"command": "true"}),
        ({"type": "tool_use", "tool": "Bash"}, "tool_called", {"tools": ["Bash"]}),
        ({"type": "max_failed_calls", "value": 0}, "max_failed_calls", {"limit": 0}),
        ({"type": "style", "passes_when": "word_count < 9"}, "expression", {"passes_when": "word_count < 9"}),
        ({"type": "rubric", "text": "Is clear"}, "rubric", {"scale": 5, "threshold": 4}),
        (
            {"type": "rubric", "text": "x", "scale": "1-10", "threshold": 0.7},
            "rubric",
            {"scale": 10, "threshold": 7},
        ),
    ],
)
def test_each_spelling_becomes_its_canonical_check(written, kind, params):
    assertion, findings = read(written)
    assert (assertion.kind, assertion.params, findings) == (kind, params, [])


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"type": "contians", "value": "x"}, 'no check "contians"; did you mean "contains"'),
        ({"type": "contains"}, 'the check "contains" needs "value"'),
        ({"type": "file_contains", "pattern": "x"}, 'the check "file_contains" needs "path"'),
        ({"type": "max_tokens", "value": "few"}, '"value" must be a number'),
        ({"type": "regex", "pattern": "x", "flags": "q"}, '"flags" takes the letters'),
        ({"type": "json_schema", "schema": {"type": "text"}}, '"schema" is not a JSON Schema'),
        ({"passes_when": "word_cont < 5"}, 'passes_when has no "word_cont"; did you mean "word_count"'),
        ({"passes_when": "word_count < 5 or True"}, "passes_when .* is not one expression"),
        ({"Output has": "a title"}, "the assertion .* put a sentence with a colon in quotes"),
    ],
)
def test_a_check_that_cannot_run_goes_to_the_judge_only_if_it_has_prose(written, message):
    with pytest.raises(UserError, match=f'evals/pdf.yaml, case "merge": {message}'):
        read(written)
    assertion, findings = read({**written, "text": "Is fine"})
    assert (assertion.kind, assertion.text) == ("prose", "Is fine")
    assert findings == ([] if "Output has" in written else ["judged-check"])


@pytest.mark.parametrize(
    ("written", "rule"),
    [
        ({"type": "regex", "pattern": "**Note"}, "broken-pattern"),
        ({"type": "regex", "pattern": "((a{999}){999}){999}"}, "broken-pattern"),
        ({"type": "regex", "pattern": "x", "id": 1, "min_count": 2}, "unread-field"),
        ({"passes_when": 'matches_regex("(")'}, "broken-pattern"),
        ({"passes_when": 'contains("a") && contains("b")'}, "joined-expressions"),
    ],
)
def test_a_doubtful_check_stays_typed_with_a_finding(written, rule):
    assertion, findings = read(written)
    assert (assertion.judged, findings) == (False, [rule])


def test_weight_and_arm_are_read_and_a_wrong_one_is_named():
    assertion, findings = read({"type": "contains", "value": "x", "weight": "2.5", "arm": "with-only"})
    assert (assertion.weight, assertion.arm, findings) == (2.5, "with_skill", [])
    assertion, findings = read({"text": "Is fine", "weight": -1, "arm": "left"})
    assert (assertion.weight, assertion.arm, findings) == (1, None, ["unread-field"] * 2)


PATHS = ("scripts/tally.py", "scripts/main.py", "references/rules.md", "assets/deploy.yml", "README.md")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"text": "Is tidy", "arm": "with_skill"}, True),
        ({"text": "Runs tally.py", "arm": "both"}, False),
        ({"type": "tool_called", "tool": "Skill"}, True),
        ({"type": "tool_called", "tool": "Skill", "pattern": "testing"}, False),
        ({"type": "tool_called", "tool": "Read", "pattern": r"SKILL\.md"}, True),
        ({"type": "contains", "value": "tally.py", "negate": True}, False),
        ("Follows the skill to produce a three-column table", False),
        ("tally.pyを実行する", True),
        ("Runs tally.py on the input", True),
        ("Consults references/rules.md", True),
        ({"type": "tool_called", "tool": "bash", "pattern": r"tally\.py"}, True),
        ({"type": "contains", "value": "code-review"}, True),
        ("Follows code-review etiquette", False),
        ("Writes a SKILL.md with a name", False),
        ("Defers to the testing skill", False),
        ("Updates README.md and main.py", False),
        ("Creates .github/deploy.yml", False),
        ({"type": "regex", "pattern": r"tally\.py|wc -l"}, False),
        ({"type": "not_contains", "value": "tally.py"}, False),
    ],
)
def test_only_what_no_baseline_could_pass_names_the_skill(written, expected):
    skill = Skill("code-review", "", "", files=tuple(File(path, b"") for path in PATHS))
    assert names_the_skill(read(written)[0], skill) is expected


@pytest.mark.parametrize(
    "rest", ["x" * 500_000, "a'" * 250_000, "a'" + " or 'b'" * 70_000], ids=["long", "apostrophes", "terms"]
)
def test_a_long_sentence_takes_little_memory(rest):
    tracemalloc.start()
    try:
        read_assertion(f"contains '{rest} and more", None)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 5 * len(rest)
