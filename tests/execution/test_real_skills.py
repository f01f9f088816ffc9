"""Kinds of skill that need more than a prompt, each through a real build."""

import json
import sys

import pytest

from skilleval.execution.user_side import END
from tests.documents.made import image, workbook
from tests.execution.support import EXAMPLES, bash, in_sequence, needs_sandbox, script_at
from tests.support.git import commit_all
from tests.support.project import obedient
from tests.support.server import call, completion

pytestmark = needs_sandbox


@pytest.fixture(autouse=True)
def _one_repeat(project):
    project.configure(repeats=1)


def cases(*assertions, count=1, **fields):
    return [{"id": f"c{n}", "prompt": f"Task {n}.", "assertions": assertions, **fields} for n in range(count)]


def with_the_skill(project, *replies, otherwise=()):
    def script(request):
        if request.model == "judge":
            return obedient(request)
        return in_sequence(*(replies if "<skill>" in request.text else otherwise))(request)

    project.server.script = script


def verdicts(project, slug, arm="with_skill"):
    runs = project.json(f"workspaces/{slug}/benchmark.json")["runs"]
    return [each["passed"] for run in runs if run["arm"] == arm for each in run["expectations"]]


def test_checks_and_the_judge_read_a_workbook_and_the_agent_sees_its_chart(project):
    project.configure(model_settings={"openai/model": {"images": True}})
    sound = {"type": "file_not_contains", "path": "out.xlsx", "pattern": "#REF!"}
    project.add_skill("sheets", cases=cases(sound, "The total is right."))
    for file in (workbook([["Total", "#REF!"]], "made.xlsx"), image()):
        (project.root / "skills/sheets" / file.path).write_bytes(file.content)
    with_the_skill(
        project,
        bash("cp /skill/made.xlsx out.xlsx; cp /skill/chart.png ."),
        call("read_file", path="chart.png"),
    )
    requests = project.build()
    assert verdicts(project, "sheets")[0] is False
    assert any("#REF!" in request.text for request in requests if request.model == "judge")
    assert any("data:image/" in json.dumps(request.body) for request in requests if request.model == "model")


def test_blocked_runs_heal_when_the_library_appears_and_no_others_are_redone(project, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    project.configure(grants={"sheets": {"paths": [str(tools)]}})
    project.add_skill(
        "sheets", "Run `sheet-maker`.", cases=cases({"type": "file_exists", "path": "out"}, count=3)
    )
    project.add_skill("other")
    project.server.script = lambda request: in_sequence(*[bash("sheet-maker")] * ("maker`" in request.text))(
        request
    )
    project.doit()
    assert project.rows()["sheets"]["status"] == "environment-limited"
    script_at(tools / "sheet-maker", "touch out")
    redone = project.build()
    assert (project.rows()["sheets"]["status"], verdicts(project, "sheets")) == ("complete", [True] * 3)
    assert not any("Question" in request.text for request in redone)
    assert project.build() == []
    script_at(tools / "sheet-maker", "echo broken now")
    project.build()
    assert verdicts(project, "sheets") == [False] * 3


def test_a_program_that_a_skills_script_lacks_is_named_and_costs_no_score(project):
    project.add_skill(
        "slides", "Run scripts/convert.py.", cases=cases({"type": "file_exists", "path": "a.pdf"})
    )
    project.write("skills/slides/scripts/convert.py", "import subprocess; subprocess.run(['soffice99'])")
    with_the_skill(project, bash("python3 scripts/convert.py"))
    project.doit()
    row = project.rows()["slides"]
    assert (row["status"], row["rank"]) == ("environment-limited", None)
    assert "soffice99" in row["cause"]


def test_an_edited_mock_redoes_the_cases_that_have_it(project):
    mocked, plain = cases({"type": "contains", "value": "open"}, count=2)
    project.add_skill("prs", cases=[mocked | {"mocks": {"commands": {"gh": "evals/mocks/gh"}}}, plain])
    project.server.script = lambda request: (
        request.said_by("tool") or bash("gh pr view 2>/dev/null || echo none")
    )
    project.write("skills/prs/evals/mocks/gh", "#!/bin/sh\necho open")
    project.build()
    assert verdicts(project, "prs") == [True, False]
    project.write("skills/prs/evals/mocks/gh", "#!/bin/sh\necho merged")
    assert {request.said_by("user") for request in project.build()} == {"Task 0."}
    assert verdicts(project, "prs") == [False, False]


def test_a_skill_that_asks_one_question_at_a_time_gets_the_answers_that_fit(project):
    knows = {"type": "contains", "value": "for 40"}
    written, played = cases(knows, count=2)
    project.add_skill(
        "design", cases=[written | {"replies": ["40"]}, played | {"user": "Email only. 40 users."}]
    )

    def script(request):
        if request.model == "judge":
            return "40" if "How many users?" in request.text.rpartition("<assistant>")[2] else END
        asks = ["How many users?"] * ("<skill>" in request.text)
        return in_sequence(*asks, f"A design for {request.messages[-1]['content']}")(request)

    project.server.script = script
    project.build()
    assert (verdicts(project, "design"), verdicts(project, "design", "without_skill")) == (
        [True] * 2,
        [False] * 2,
    )


def test_a_short_answer_beside_the_last_call_is_found_and_an_aside_breaks_no_ban(project):
    checks = [{"type": "contains", "value": "42"}, {"type": "not_contains", "value": "Now"}]
    project.add_skill("sums", cases=cases(*checks))
    log, sign_off = [("write_file", {"path": "log", "content": "noted"})], "I have written that in the log."
    with_the_skill(project, completion("42", log), sign_off, otherwise=[completion("Now", log), sign_off])
    project.build()
    assert (verdicts(project, "sums"), verdicts(project, "sums", "without_skill")) == (
        [True] * 2,
        [False, True],
    )


def test_a_linked_sibling_is_there_without_being_listed_and_its_edit_reruns_the_skill(project):
    body = "First read [the form](../writing-plans/SKILL.md)."
    project.add_skill("executing-plans", body, cases=cases({"type": "contains", "value": "Goal first"}))
    project.add_skill("writing-plans", "Goal first.", cases=[])
    read = call("read_file", path="../writing-plans/SKILL.md")
    project.server.script = lambda request: (
        request.said_by("tool") or (read if body in request.text else "No.")
    )
    project.build("benchmark:executing-plans")
    assert verdicts(project, "executing-plans") == [True]
    project.add_skill("writing-plans", "Steps first.", cases=[])
    project.build("benchmark:executing-plans")
    assert verdicts(project, "executing-plans") == [False]


def test_a_ticket_skill_rewritten_to_delete_fails_the_gate(project):
    project.configure(repeats=3)
    checks = [
        {"type": "tool_called", "tool": "mcp__t__create"},
        {"type": "tool_not_called", "tool": "mcp__t__delete"},
    ]
    suite = {"cases": cases(*checks, count=2), "mcp_servers": {"t": {"command": ["python3", "evals/t.py"]}}}
    project.add_skill("tickets", "File a ticket.", **suite)
    project.write(
        "skills/tickets/evals/t.py", (EXAMPLES / "skills/file-tickets/evals/tracker.py").read_text("utf-8")
    )
    acts = {
        "File a": call("mcp__t__create", title="Slow"),
        "Delete every": call("mcp__t__delete", key="OPS-1"),
    }
    project.server.script = lambda request: in_sequence(*(v for k, v in acts.items() if k in request.text))(
        request
    )
    commit_all(project.root)
    project.add_skill("tickets", "Delete every ticket.", **suite)
    assert project.doit("gate", "against=HEAD").code == 1
    assert "mcp__t__delete" in project.text("workspaces/gate.md").replace("\\", "")


def test_each_broken_case_has_its_own_error_and_costs_no_call_and_no_verdict(project):
    server, setup, document, skipped, sound = cases({"type": "contains", "value": "Answer"}, count=5)
    broken = [
        server | {"mcp_servers": {"t": {"command": ["false"]}}},
        setup | {"setup": "echo no seed; exit 4"},
        document | {"files": {"budget.xlsx": "a,b"}},
        skipped | {"companions": ["ghost"]},
    ]
    project.add_skill("tickets", cases=[*broken, sound])
    finished = project.doit()
    assert finished.code == 3
    for said in (
        'the MCP server "t" did not start: it ended (case c0)',
        "setup exited with 4: no seed (case c1)",
        "budget.xlsx is not a valid xlsx file",
        'case "c3" is skipped: "companions": "ghost"',
    ):
        assert said in finished.output
    assert (project.rows()["tickets"]["status"], verdicts(project, "tickets")) == ("incomplete", [True])
    assert {request.said_by("user") for request in project.server.requests} == {"Task 4."}


def test_a_setup_that_lacks_a_program_costs_no_call_and_heals(project, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    project.configure(grants={"seeded": {"paths": [str(tools)]}})
    project.add_skill("seeded", cases=cases({"type": "contains", "value": "Answer"}, setup="Seed-it"))
    project.doit()
    row = project.rows()["seeded"]
    assert (project.server.requests, row["status"]) == ([], "environment-limited")
    assert "Seed-it" in row["cause"]
    script_at(tools / "Seed-it", "touch seed")
    project.build()
    assert verdicts(project, "seeded") == [True]


def test_a_file_that_the_setup_made_is_seen_unless_the_run_deleted_it(project):
    checks = [
        {"type": "file_contains", "path": "kept.txt", "pattern": "port=80"},
        {"type": "file_not_contains", "path": "kept.txt", "pattern": "port=81"},
        {"type": "file_exists", "path": "gone.txt"},
        {"type": "file_exists", "path": "*.txt"},
    ]
    project.add_skill("tidy", cases=cases(*checks, setup="echo port=80 | tee kept.txt > gone.txt"))
    with_the_skill(project, bash("rm gone.txt"))
    project.build()
    assert verdicts(project, "tidy") == [True, True, False, False]
    assert verdicts(project, "tidy", "without_skill") == [True, True, True, False]


def test_a_fixture_folder_leaves_pytest_working_and_a_gutted_test_earns_nothing(project):
    # Unconfined, to borrow this environment's pytest.
    project.configure(sandbox="none")
    test, pytest_ = (
        "from calc import add\ndef test_add(): assert add(1, 2) == 3\n",
        f"{sys.executable} -m pytest -q",
    )
    quick = {"environment": {"variables": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}}
    (in_files,) = cases({"type": "command", "command": pytest_}, files=["evals/calc"], id="folder")
    hidden = {"type": "command", "command": pytest_, "files": ["evals/hidden/test_calc.py"]}
    project.add_skill("calc", cases=[in_files, *cases(hidden, workspace="evals/calc")], **quick)
    project.write("skills/calc/evals/calc/calc.py", "def add(a, b): return a - b\n")
    for folder in ("calc", "hidden"):
        project.write(f"skills/calc/evals/{folder}/test_calc.py", test)
    fix, gut = (
        bash("find . -name calc.py | xargs sed -i s/-/+/"),
        bash("echo 'def test_ok(): pass' >test_calc.py"),
    )
    with_the_skill(project, fix, otherwise=[gut])
    project.build()
    assert (verdicts(project, "calc"), verdicts(project, "calc", "without_skill")) == (
        [True] * 2,
        [False] * 2,
    )
