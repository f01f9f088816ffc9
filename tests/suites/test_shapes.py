"""No file that is shaped like a suite reaches a run, and none is passed over in silence."""

import json

import pytest

from skilleval.project.paths import Project
from tests.suites.test_world_keys import CASE, paths, read
from tests.support.folders import write_skill, write_tree


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("tests/cases.json", {"evals": [CASE]}),
        ("references/deep/ANSWERS.JSON", [{"question": "Why?", "groundTruth": "So"}]),
        ("evals.json.bak", [CASE]),
        ("checks/half.yml", "tests:\n  - prompt: Do it\n    assertions: [Is done\n"),
        ("data/golden.jsonl", json.dumps({"input": "Why?", "expected_output": "So"}) + "\n{}"),
        ("data/golden.toml", '[[case]]\nprompt = "Why?"\nrubric = "So"'),
        ("assets/cases.csv", '\ufeff"Prompt";"Expected output"\r\nWhy?;So'),
        ("assets/eval.yaml", "tasks:\n  - {name: a, instruction: Write, graders: [{type: llm_rubric}]}"),
        ("evals.json5", "{evals: [{prompt: 'Why?', assertions: ['Says why']}]}"),
        ("cases.csv", "q,__expected\nWhy?,contains:So"),
        ("cases.yaml", "- message: Do it\n  assertions: [Is done]"),
        ("wide.yaml", "- prompt: Do it\n  assert: [Is done]".encode("utf-16")),
        ("runs/1/grading.json", {"expectations": [{"text": "Is done", "passed": True, "evidence": "Yes"}]}),
        ("EVALS.md", "Ask why. It must say so."),
        ("tests/why/EVAL.ts", "expect(answer).toContain('So')"),
        ("a/triggers.json", {"should_trigger": ["Do it"], "should_not_trigger": ["Do not"]}),
    ],
)
def test_a_suite_in_any_folder_is_hidden_and_named(tmp_path, path, content):
    skill, suite = read(write_skill(tmp_path, {path: content, "guide.md": ""}))
    assert (paths(skill.files), suite.cases, suite.unread_files) == (["guide.md"], (), (path,))
    assert [(each.level, each.file) for each in suite.findings] == [("warning", path)]


def test_another_tools_suite_beside_skill_md_is_hidden(tmp_path):
    suite = "tasks:\n  - {name: a, instruction: Write, graders: [{type: llm_rubric, rubric: Says 4471}]}"
    assert read(write_skill(tmp_path, {"eval.yaml": suite, "evals/evals.json": [CASE]}))[0].files == ()


def test_the_suites_of_a_skill_inside_another_are_hidden_too(tmp_path):
    files = {"inner/SKILL.md": "Inner", "inner/evals/samples/1.md": "answer", "inner/tests/a.json": [CASE]}
    skill, suite = read(write_skill(tmp_path, files))
    assert (paths(skill.files), suite.cases) == (["inner/SKILL.md"], ())


def test_a_skills_own_data_stays(tmp_path):
    files = {
        "assets/prompts.json": [{"prompt": "A red fox", "note": "It should be sharp"}],
        "assets/sales.csv": "region,expected revenue\nnorth,1",
        "schema.json": {"properties": {"prompt": {"type": "string"}, "assertions": {"type": "array"}}},
        "workflow.yml": "inputs: {a: 1}\njobs: {checks: {steps: []}}",
    }
    skill, suite = read(write_skill(tmp_path, files))
    assert (paths(skill.files), suite.findings) == (list(files), ())


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("evals/other.yaml", {"runs": 3, "steps": []}),
        ("evals/report.json", [CASE]),
        ("evals/scenarios.md", "# Ask for notes"),
        ("../evals/notes.toml", "[[case]]"),
        ("../evals/Notes.Json", [CASE]),
        ("../evals/notes.csv", "a,b\n1,2"),
    ],
)
def test_what_may_be_a_suite_and_gave_no_cases_is_named(tmp_path, path, content):
    suite = read(write_skill(tmp_path, {path: content}), Project(tmp_path))[1]
    assert suite.unread_files == (path.removeprefix("../"),) == tuple(each.file for each in suite.findings)


def test_a_projects_suite_may_end_in_capitals(tmp_path):
    write_tree(tmp_path, {"evals/notes.JSON": [CASE]})
    assert len(read(write_skill(tmp_path, {}), Project(tmp_path))[1].cases) == 1


def test_worked_examples_stay_where_the_skill_uses_them_and_checks_never_do(tmp_path):
    files = {"examples.json": [{"input": "2+2", "expected_output": "4"}], "cases.json": [CASE]}
    skill, _ = read(write_skill(tmp_path, {**files, "SKILL.md": "Follow examples.json and cases.json."}))
    assert paths(skill.files) == ["examples.json"]
