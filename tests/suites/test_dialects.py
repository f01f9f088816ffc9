import json
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from skilleval.checks.catalog import BUILT_IN, fields_of
from skilleval.project.errors import UserError
from skilleval.suites.reader import parse_suite
from skilleval.suites.suite import Assertion, Case, TriggerQuery, Turn

CASE = {"prompt": "Do it", "assertions": ["Is done"]}
SCHEMA = json.loads(
    files("skilleval.project").joinpath("schemas/suite.schema.json").read_text(encoding="utf-8")
)


def parse(data):
    return parse_suite(data, "evals.json")


def rules(suite):
    return [finding.rule for finding in suite.findings]


def texts(case):
    return [assertion.text for assertion in case.assertions]


@pytest.mark.parametrize(
    "data",
    [
        *({key: [CASE]} for key in ("evals", "cases", "test_cases", "scenarios")),
        [CASE],
        CASE,
        {"cases": {"1": CASE}},
        *([{key: "Do it", "assertions": ["Is done"]}] for key in ("question", "input", "query", "task")),
        [{"id": 1, "prompt": "Do it", "expectations": [{"id": "a", "text": "Is done"}]}],
        [{"prompt": "Do it", "expected_behavior": "Is done"}],
        [{"prompt": "Do it", "assertions": [{"description": "Is done"}]}],
        [{"prompt": "Do it", "expected_output": {"assertions": ["Is done"]}}],
        [{**CASE, "expectations": ["Is done"]}],
    ],
)
def test_every_dialect_gives_the_same_case(data):
    suite = parse(data)
    assert suite.cases == (Case("1", "Do it", (Assertion("Is done"),)),)
    assert (suite.written_cases, suite.written_assertions, suite.findings) == (1, 1, ())


def test_our_own_format_is_read_whole_and_fits_its_schema():
    case = {
        **CASE,
        "id": 0,
        "split": "held_out",
        "replies": ["Yes"],
        "setup": "git init",
        "must_not": ["Shout"],
    }
    case |= {"history": [{"role": "user", "content": "Hi"}], "files": [{"path": "a/b.txt", "content": ""}]}
    data = {
        "format": 1,
        "designed_by": "openai/writer",
        "models": {"execution": ["openai/a"], "judge": "openai/b"},
        "common_assertions": [{"type": "contains", "value": "done"}],
        "evals": [case],
        "trigger_queries": [{"query": "Other", "should_trigger": False}],
    }
    Draft202012Validator(SCHEMA).validate(data)
    suite = parse(data)
    (read,) = suite.cases
    assert (read.id, read.split, read.replies, read.setup) == ("0", "held_out", ("Yes",), "git init")
    assert (read.history, read.files[0].path, read.files[0].content) == (
        (Turn("user", "Hi"),),
        "a/b.txt",
        b"",
    )
    assert texts(read) == ["Is done", 'contains "done"', "The response must not do this: Shout"]
    assert (suite.designed_by, suite.execution_models, suite.judge_model) == (
        "openai/writer",
        ("openai/a",),
        "openai/b",
    )
    assert (suite.written_assertions, suite.trigger_queries) == (2, (TriggerQuery("Other", False),))


def test_the_schema_knows_every_check_and_what_it_needs():
    types = SCHEMA["$defs"]["check"]["properties"]["type"]
    assert set(types["examples"]) == {"rubric", "prose", *(check.kind for check in BUILT_IN)}
    for check in BUILT_IN:
        bare = {"evals": [{"prompt": "Do it", "assertions": [{"type": check.kind}]}]}
        needs_more = any(field.required for field in fields_of(check))
        assert Draft202012Validator(SCHEMA).is_valid(bare) != needs_more


def test_with_no_assertions_the_expected_output_is_judged_and_not_counted():
    suite = parse([{"question": "Capital?", "ground_truth": "Lima"}, {"prompt": "Nothing to grade"}])
    assert texts(suite.cases[0]) == ["The response meets this expected outcome: Lima"]
    assert (suite.written_cases, suite.written_assertions, rules(suite)) == (2, 0, ["case-skipped"])
    assert [case.id for case in suite.skipped] == ["2"]


def test_ids_and_labels_are_made_unique():
    checks = [{"text": "Has it", "type": "contains", "value": value} for value in ("a", "b", "b")]
    suite = parse(
        [{"id": "A", "prompt": "x", "assertions": checks}, {**CASE, "id": "a"}, {**CASE, "id": "a-2"}]
    )
    assert [case.id for case in suite.cases] == ["A", "a-3", "a-2"]
    assert texts(suite.cases[0]) == ["Has it", "Has it (#2)"]
    assert rules(suite) == ["duplicate-assertion", "duplicate-id"]


def test_an_unknown_list_of_sentences_is_one_finding_for_the_file():
    (finding,) = parse([{**CASE, "expectatons": ["Names the owner"]}] * 3).findings
    assert finding.message == (
        'case "1" and 2 more: "expectatons" holds a list that is not graded; did you mean "expectations"?'
    )


def test_a_skills_file_cannot_choose_an_endpoint():
    suite = parse({"models": {"judge": "openai/b", "api_base": "http://127.0.0.1:1"}, "evals": [CASE]})
    assert (suite.judge_model, rules(suite)) == ("openai/b", ["models-ignored"])


@pytest.mark.parametrize(
    "data",
    [
        [{"query": "A", "should_trigger": True}, {"prompt": "B", "should_trigger": False}],
        {"queries": [{"q": "A", "expect": "trigger"}, {"q": "B", "expect": "no-trigger"}]},
        [{"query": "A", "expected": True}, {"query": "B", "expected": False}],
        {"should_trigger": ["A"], "should_not_trigger": ["B"]},
        {"triggers": {"positive": [{"prompt": "A"}], "negative_prompts": ["B"]}},
        {"cases": [{"prompt": "A", "expected_trigger": "yes"}, {"prompt": "B", "expected_trigger": False}]},
    ],
)
def test_every_trigger_set_gives_the_same_queries(data):
    suite = parse(data)
    assert suite.trigger_queries == (TriggerQuery("A", True), TriggerQuery("B", False))
    assert (suite.written_cases, suite.findings) == (0, ())


def test_a_negative_case_is_a_trigger_query_only():
    suite = parse([{**CASE, "should_trigger": True}, {**CASE, "prompt": "Other", "should_trigger": False}])
    assert ([case.prompt for case in suite.cases], suite.written_assertions) == (["Do it"], 1)
    assert [query.should_trigger for query in suite.trigger_queries] == [True, False]


def test_an_unreadable_query_is_named():
    suite = parse({"queries": [{"q": "A", "expect": "trigger", "split": "validation"}, {"q": "B"}]})
    assert suite.trigger_queries == (TriggerQuery("A", True, "held_out"),)
    assert suite.findings[0].message.startswith('item 2 of "queries": passed over')


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"evals": [{"id": "merge", "promt": "x"}]}, 'evals.json, case "merge": no prompt .* mean "prompt"'),
        ({"evals": ["Do it"]}, "case 1: a case is an object"),
        ({"evals": "none"}, '"evals" must be a list'),
        ({"format": 2, "evals": []}, "later release"),
        ({"settings": 1}, "it has no cases"),
        ([{**CASE, "history": ["Hi"]}], 'each item of "history"'),
        ([{**CASE, "files": [3]}], "an input file is a path"),
        ([{"input": "x", "rules": [{"kind": "body_include_any"}]}], 'did you mean "body_includes_any"'),
    ],
)
def test_a_mistake_names_its_place_and_cure(data, message):
    with pytest.raises(UserError, match=message):
        parse(data)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"criteria": ["Names the owner"]}, ["Names the owner"]),
        ({"expected": "A list"}, ["The response meets this expected outcome: A list"]),
        ({"scorers": [{"type": "regex", "pattern": "a+"}]}, ['regex "a+"']),
        ({"must_not_contain": [{"regex": "a+"}]}, ['not_regex "a+"']),
        (
            {"must_include": ["Oslo"], "must_avoid": ["Rome"]},
            ["The response includes this: Oslo", "The response must not have this: Rome"],
        ),
    ],
)
def test_a_case_with_nothing_else_is_graded_by_keys_of_its_authors_own(given, expected):
    suite = parse([{"prompt": "Do it", **given}])
    assert (texts(suite.cases[0]), rules(suite)) == (expected, ["unknown-key"] * len(given))
    assert texts(parse([{**CASE, **given}]).cases[0]) == ["Is done"]


def test_such_a_key_is_never_an_error_and_never_passed_over_in_silence():
    suite = parse([{"prompt": "Do it", "assert": [{"type": "javascript", "value": "1"}]}])
    assert rules(suite) == ["unknown-key", "case-skipped"]
    assert rules(parse([{**CASE, "must_contain": ["Oslo"]}])) == ["unknown-key"]


@pytest.mark.parametrize("setup", ["git init", "Xvfb :1 &", "Rscript seed.R", "./Seed it", "准备.sh"])
def test_setup_runs_whatever_its_first_letter(setup):
    suite = parse([{**CASE, "setup": setup}])
    assert (suite.cases[0].setup, rules(suite)) == (setup, [])


@pytest.mark.parametrize(
    ("key", "value", "level", "words"),
    [
        ("env", {"A": "1"}, "warning", "environment.variables"),
        ("timeout", 30, "warning", "limits.seconds"),
        ("tools", ["bash"], "warning", "mocks.tools"),
        ("runs", 3, "warning", '"repeats"'),
        ("workspase", "evals/repo", "warning", 'did you mean "workspace"?'),
        ("environment", "production", "warning", "write it as an object"),
        ("environment", {"pyhton": ["a"]}, "warning", 'did you mean "python"?'),
        ("tags", ["smoke"], "info", "is for readers"),
    ],
)
def test_a_key_that_is_not_read_gets_a_finding_in_a_case_and_at_the_top(key, value, level, words):
    for data in ([{**CASE, key: value}], {"evals": [CASE], key: value}):
        suite = parse(data)
        [finding] = suite.findings
        assert (len(suite.cases), finding.level) == (1, level)
        assert key in finding.message and words in finding.message
