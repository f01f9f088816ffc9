"""`design:<slug>`, through the real build."""

import pytest
from jsonschema import Draft202012Validator

from skilleval.checks.catalog import describe_checks
from skilleval.suites.reader import parse_suite
from skilleval.suites.writing import suite_document
from tests.execution.support import needs_sandbox
from tests.suites.test_dialects import SCHEMA
from tests.support.project import MODEL, RULE, make_cases, obedient

DESIGNER = "openai/designer"
QUERIES = [{"query": "Name a fruit", "should_trigger": True}, {"query": "Peel one", "should_trigger": False}]
ASKED = {"prompt": "Why?", "assertions": ["Says why"]}
DESIGN = {"evals": make_cases("fruit"), "trigger_queries": QUERIES}


def designing(project, *replies):
    """The designer gives these replies in turn, and the last from then on."""
    waiting = list(replies)

    def script(request):
        if request.model != "designer":
            return obedient(request)
        return waiting.pop(0) if len(waiting) > 1 else waiting[0]

    project.configure(improvement_model=DESIGNER, repeats=1)
    project.server.script = script
    project.add_skill("fruit", cases=[])


def test_cases_are_designed_once_and_are_a_source_file_from_then_on(project):
    designing(project, DESIGN)
    project.write("knowledge/SKILL-EVAL.md", "Ask about orchards.")
    [request] = project.build("design:fruit")
    assert RULE in request.text and "Ask about orchards." in request.text
    written = project.json("evals/fruit.json")
    assert written == {"format": 1, "skill_slug": "fruit", "designed_by": DESIGNER, **DESIGN}

    project.write("evals/fruit.json", {**written, "evals": make_cases("pears", 4)})
    project.add_skill("fruit", f"{RULE} Be brief.", cases=[])
    assert "designer" not in {request.model for request in project.build()}
    assert project.json("evals/fruit.json")["evals"] == make_cases("pears", 4)
    assert project.rows()["fruit"]["delta"] == 1
    assert f"model-designed by {DESIGNER}" in project.text("skill-cards/fruit-v0.1.0.md")


def test_a_reply_in_another_dialect_is_saved_in_the_schemas_and_chooses_no_model(project):
    case = {"question": "Why?", "expectations": [{"type": "keyword_absent", "keywords": ["just", "very"]}]}
    near_miss = {"prompt": "Peel one", "should_trigger": False}
    designing(project, {"evals": [case, near_miss], "models": {"judge": "openai/lenient"}})
    project.build("design:fruit")
    written = project.json("evals/fruit.json")
    Draft202012Validator(SCHEMA).validate(written)
    assert written["evals"][0]["assertions"] == [
        {"type": "not_contains", "value": ["just", "very"], "whole_words": True}
    ]
    assert (written["trigger_queries"], "models" in written) == (QUERIES[1:], False)


@pytest.mark.parametrize(
    ("case", "told"),
    [
        ({"prompt": "Why?", "assertions": [{"type": "contians", "value": "a"}]}, 'did you mean "contains"'),
        ({"prompt": "Why?", "assertions": ["Says why"], "files": ["dodo.py"]}, "has no content"),
        ({"prompt": "Why?", "should_trigger": True}, "trigger queries only"),
        ({**ASKED, "files": [{"path": "budget.xlsx", "content": "a,b"}]}, '"budget.xlsx" would hold plain'),
        ({**ASKED, "setup": "echo a,b > budget.xlsx"}, '"budget.xlsx" would hold plain'),
        pytest.param(
            {**ASKED, "setup": "echo a,b >b.csv; cp b.csv b.xlsx"}, '"b.xlsx" would hold', marks=needs_sandbox
        ),
        pytest.param(
            {**ASKED, "setup": "python3 -c 'import undeclared'"}, "'undeclared'", marks=needs_sandbox
        ),
        ({**ASKED, "files": {"chart.png": "a chart"}}, '"chart.png" would hold plain'),
        ({**ASKED, "packages": ["openpyxl"]}, '"packages" is not read'),
    ],
)
def test_the_model_is_told_what_was_wrong(project, case, told):
    designing(project, {"evals": [case]}, DESIGN)
    assert [told in request.text for request in project.build("design:fruit")] == [False, True]
    assert project.json("evals/fruit.json")["evals"] == DESIGN["evals"]


def test_a_design_may_have_packages_a_user_mocks_and_real_documents(project):
    case = {
        **ASKED,
        "id": "1",
        "setup": "python3 -c \"import openpyxl; openpyxl.Workbook().save('budget.xlsx')\"",
        "user": "You keep the books.",
        "mocks": {"commands": {"gh": "#!/bin/sh\necho\n"}, "tools": [{"name": "file", "returns": "ok"}]},
    }
    environment = {"environment": {"python": ["openpyxl"]}}
    designing(project, {"evals": [case], **environment})
    project.add_skill("fruit", "```python\nimport openpyxl\n```", cases=[])
    [request] = project.build("design:fruit")
    assert "the skill uses openpyxl" in request.text and describe_checks() in request.text
    assert project.json("evals/fruit.json")["evals"] == [case | environment]


def test_a_design_that_fails_writes_nothing_and_stops_no_other_skill(project):
    designing(project, "I would rather not.")
    project.add_skill("other")
    finished = project.doit()
    assert finished.code != 0 and "could not be designed" in finished.output
    assert not (project.root / "evals/fruit.json").exists()
    assert project.rows()["other"]["status"] == "complete"


def test_a_skills_own_cases_are_kept_unless_the_registry_sets_them_aside(project):
    designing(project, DESIGN)
    project.write("skills/fruit/evals/evals.json", make_cases("its own exam"))
    assert project.build("design:fruit") == []
    entry = {"slug": "fruit", "path": "skills/fruit", "cases": "designed"}
    project.write("evals/skill-registry.json", {"skills": [entry]})
    requests = project.build("triggers=0")
    assert {request.model for request in requests} == {"designer", MODEL.removeprefix("openai/")}
    assert not any("its own exam" in request.text for request in requests)


def test_with_no_model_to_design_them_the_skill_has_no_evals(project):
    project.configure(execution_models=["local/absent"], judge_model=None)
    project.add_skill("fruit", cases=[])
    assert "improvement_model" in project.doit().output
    assert project.rows()["fruit"]["status"] == "no-evals"


def test_every_kind_of_check_is_written_as_it_is_read():
    checks = [
        "Says why",
        "contains 'a' or contains 'b'",
        {"type": "contains", "value": "a", "path": "*.md", "case_sensitive": True, "text": "Has an a"},
        {"type": "required_section", "section": "Risks"},
        {"type": "content_contains", "pattern": "^a", "case_sensitive": False},
        {"type": "ordered_content", "patterns": ["a", "b"]},
        {"type": "file_matches_glob", "glob": "*.py", "content_pattern": "def"},
        {"type": "valid_json", "schema": {"type": "array"}},
        {"type": "command_succeeds", "command": "true"},
        {"type": "tool_use", "tool": "bash", "pattern": "ls"},
        {"type": "max_tool_calls", "value": 0},
        {"type": "rubric", "text": "Reads well", "scale": 10},
        {"type": "length", "passes_when": "word_count < 9"},
    ]
    case = {
        "prompt": "Why?",
        "assertions": checks,
        "must_not": ["Guess"],
        "files": {"é.txt": "é\r\n"},
        "split": "test",
        "history": [{"role": "user", "content": "Hello"}],
        "replies": ["Yes"],
        "setup": "git init",
    }
    suite = parse_suite({"evals": [case], "queries": QUERIES}, "reply")
    document = suite_document(suite)
    Draft202012Validator(SCHEMA).validate(document)
    again = parse_suite(document, "reply")
    assert (again.cases, again.trigger_queries, again.findings) == (suite.cases, suite.trigger_queries, ())
