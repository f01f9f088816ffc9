import pytest

from skilleval.execution.records import Environment
from skilleval.execution.sandbox.backend_choice import sandbox_name
from tests.suites.formats.helpers import findings, only_suite, passes, paths, queries, read, skill

SUITE = "skill: notes\nconfig: {timeout_seconds: 30}\ntasks: [tasks/*.yaml]\n"


def suite_with(tmp_path, grader, **files):
    task = {"id": "one", "inputs": {"prompt": "Go."}, "graders": [{"name": "g", **grader}]}
    return only_suite(tmp_path, {"eval.yaml": SUITE, "tasks/one.yaml": task, **files})


def test_a_suite_beside_the_skills_has_tasks_and_trigger_tests(tmp_path):
    task = {
        "id": "one",
        "inputs": {"prompt": "Go.", "files": [{"path": "a.txt"}, {"path": "b.txt", "content": "b"}]},
        "expected": {
            "output_contains": ["x", "Y"],
            "should_trigger": True,
            "behavior": {"max_tool_calls": 5},
        },
    }
    files = {
        "skills/notes/SKILL.md": skill("notes"),
        "skills/other/SKILL.md": skill("other"),
        "evals/n/eval.yaml": SUITE
        + "graders: [{type: text, name: clean, weight: 3, config: {not_contains: [a, b, c]}}]",
        "evals/n/tasks/one.yaml": task,
        "evals/n/tasks/off.yaml": {**task, "enabled": False},
        "evals/n/tasks/quiet.yaml": {
            "id": "q",
            "inputs": {"prompt": "Hush."},
            "expected": {"should_trigger": False},
        },
        "evals/n/fixtures/a.txt": "a",
        "evals/n/trigger_tests.yaml": "skill: notes\nshould_not_trigger_prompts: [{prompt: Cook.}]",
    }
    suite = read(tmp_path, files)["notes"][1]
    (case,) = suite.cases
    assert paths(case.files) == ["a.txt", "b.txt"] and case.pass_rule.threshold is None
    assert [each.weight for each in case.assertions] == [1, 1, 1, 0.5, 0.5, 0]
    assert passes(case, "X y B") == [True, False, True, True, True, True]
    assert queries(suite) == [("Go.", True), ("Hush.", False), ("Cook.", False)]


@pytest.mark.parametrize(
    ("kind", "config", "passing", "failing"),
    [
        ("text", {"contains_cs": ["Yes"]}, {"answer": "Yes"}, {"answer": "yes"}),
        ("text", {"regex_match": [r"(?i)\Adone\z"]}, {"answer": "DONE"}, {"answer": "done\n"}),
        ("text", {"regex_not_match": [r"\d"]}, {"answer": "٤"}, {"answer": "4"}),
        ("file", {"must_exist": ["out"]}, {"files": {"out/a": ""}}, {"files": {"a": ""}}),
        ("file", {"content_patterns": [{"path": "a", "must_not_match": ["x"]}]}, {"files": {"a": "y"}}, {}),
        ("diff", {"expected_files": [{"path": "a", "contains": ["+ x", "-y"]}]}, {"files": {"a": "x"}}, {}),
        (
            "diff",
            {"expected_files": [{"path": "a", "snapshot": "graders/ok.sh"}]},
            {"files": {"a": "grep -q ok"}},
            {},
        ),
        (
            "tool_calls",
            {"required_tools": ["view"], "min_calls": 2},
            {"calls": [("read_file", {})] * 2},
            {"calls": [("bash", {})]},
        ),
        ("behavior", {"forbidden_tools": ["bash"]}, {}, {"calls": [("bash", {})]}),
        (
            "tool_constraint",
            {"expect_tools": [{"tool": "bash", "command_pattern": "GIT"}]},
            {"calls": [("bash", {"command": "git"})]},
            {},
        ),
        (
            "json_schema",
            {"schema": {"required": ["a"]}},
            {"answer": '{"a": 1}'},
            {"answer": '```json\n{"a": 1}\n```'},
        ),
        (
            "code",
            {"assertions": ["any(w in output for w in 'ab')", "len(tool_calls) < 1"]},
            {"answer": "b"},
            {"calls": [("bash", {})]},
        ),
        ("program", {"command": "bash", "args": ["graders/ok.sh"]}, {"answer": "ok"}, {"answer": "no"}),
    ],
)
def test_each_grader_has_its_own_meaning(tmp_path, kind, config, passing, failing):
    if kind in ("code", "program") and not sandbox_name(Environment()):
        pytest.skip("no sandbox")
    (case,) = suite_with(tmp_path, {"type": kind, "config": config}, **{"graders/ok.sh": "grep -q ok"}).cases
    assert (set(passes(case, **passing)), set(passes(case, **failing))) == ({True}, {False})


@pytest.mark.parametrize(
    ("kind", "config", "words"),
    [
        ("action_sequence", {"expected_actions": ["bash"]}, '"action_sequence" is not supported'),
        ("text", {"contains": ["a"], "fuzzy": True}, '"fuzzy"'),
        ("text", {"regex_match": ["a(?=b)"]}, "Go rejects"),
        ("code", {"assertions": ["len(transcript) > 1"]}, '"transcript"'),
    ],
)
def test_what_cannot_be_honoured_is_named_and_never_run(tmp_path, kind, config, words):
    suite = suite_with(tmp_path, {"type": kind, "config": config})
    assert words in findings(suite, "check-ungraded")[0][2] and not suite.cases and suite.written_cases == 1


@pytest.mark.parametrize(
    ("hook", "cases", "rule"), [("before_run", 1, "hooks-not-run"), ("before_task", 0, "case-skipped")]
)
def test_a_hook_is_named_and_stops_only_a_task_that_it_prepares(tmp_path, hook, cases, rule):
    hooks = {"eval.yaml": f"{SUITE}hooks:\n  {hook}: [{{command: make install}}]"}
    suite = suite_with(tmp_path, {"type": "text", "config": {"contains": ["a"]}}, **hooks)
    assert len(suite.cases) == cases and "hook" in findings(suite, rule)[0][2]
