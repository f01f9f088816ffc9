import shutil
import threading
from xml.etree import ElementTree

import pytest

from tests.support.git import commit_all, git
from tests.support.project import MODEL, RULE, ScriptedProject, make_cases, obedient
from tests.support.server import call, completion, error

WORDS = ["ALDER", "BIRCH", "CEDAR", "ELDER"]


def commit_as_main(project):
    project.write(".gitignore", "/workspaces/\n/skill-cards/\n/leaderboard/\n__pycache__/\n")
    commit_all(project.root)


def checks(project, slug):
    (skill,) = [
        each for each in project.json("workspaces/gate.json")["skills"] if each["row"]["slug"] == slug
    ]
    return {check["name"]: check["outcome"] for check in skill["checks"]}


@pytest.fixture
def project(tmp_path, server):
    project = ScriptedProject(tmp_path / "origin", server, repeats=3)
    project.add_skill("alpha")
    return project


def test_a_pull_request(project, server, tmp_path):
    project.add_skill("beta")
    commit_as_main(project)
    project.build("gate")
    git(tmp_path, "clone", project.root, "another place")
    clone = ScriptedProject(tmp_path / "another place", server, repeats=3)
    git(clone.root, "checkout", "-b", "edit")
    shutil.copytree(project.root / "workspaces/.store", clone.root / "workspaces/.store")

    assert clone.build("gate", "against=main") == []
    assert clone.json("workspaces/gate.json")["unchanged"] == ["alpha", "beta"]
    assert clone.build("leaderboard", "gate") == []

    clone.add_skill("alpha", body="Answer briefly.")
    finished = clone.doit("gate", "against=main")
    paid = server.take()
    assert finished.code == 1, finished.output
    assert {request.said_by("user").split()[-1] for request in paid} == {"alpha?"}
    # The edit on 12 repeats, and the old version on the 9 that were not stored: the baseline is not run.
    assert len(paid) == 3 * (12 + 9)
    assert checks(clone, "alpha")["old-version"] == checks(clone, "alpha")["regressions"] == "failed"
    junit = ElementTree.fromstring(clone.text("workspaces/gate.xml"))
    assert (junit.get("failures"), junit.get("errors")) == ("2", "0")
    assert "fell from 12 of 12 runs to 0 of 12" in clone.text("workspaces/gate.md")

    verdict = clone.text("workspaces/gate.json")
    assert clone.doit("gate", "against=main").code == 1, "running it again must not let the edit through"
    assert (server.take(), clone.text("workspaces/gate.json")) == ([], verdict)


def twenty_assertions(project):
    assertions = [{"type": "contains", "value": word} for word in WORDS]
    cases = [{"id": n, "prompt": f"Question {n}", "assertions": assertions} for n in range(1, 6)]
    project.add_skill("alpha", cases=cases)
    commit_as_main(project)
    project.add_skill("alpha", body=f"{RULE} Be brief.", cases=cases)


def test_one_broken_assertion_of_twenty_fails_the_gate(project, server):
    def script(request):
        system = request.said_by("system")
        broken = "Be brief" in system and request.said_by("user") == "Question 2"
        return " ".join(WORDS[broken:]) if RULE in system else "No."

    twenty_assertions(project)
    server.script = script
    finished = project.doit("gate", "against=main")
    assert finished.code == 1
    assert (checks(project, "alpha")["old-version"], checks(project, "alpha")["regressions"]) == (
        "passed",
        "failed",
    )
    assert "ALDER" in finished.output and "case 2" in finished.output
    assert len(server.take()) == 5 * 3 * 3 + 9 * 2, "only the suspect case gets more repeats"


def test_a_drop_that_more_repeats_do_not_confirm_fails_nobody(project, server):
    unlucky, lock = [True] * 3, threading.Lock()

    def script(request):
        system = request.said_by("system")
        with lock:
            slips = (
                "Be brief" in system and request.said_by("user") == "Question 2" and unlucky and unlucky.pop()
            )
        return " ".join(WORDS[bool(slips) :]) if RULE in system else "No."

    twenty_assertions(project)
    server.script = script
    project.build("gate", "against=main")
    assert "checked on 12 repeats of 1 case" in project.text("workspaces/gate.md")


def test_an_outage_while_confirming_is_incomplete_and_no_regression(project, server):
    commit_as_main(project)
    project.add_skill("alpha", body="Answer briefly.")
    project.configure(max_attempts=1)
    project.build("benchmark", "against=main")
    server.script = lambda request: error(503)
    finished = project.doit("gate", "against=main")
    assert finished.code == 3
    assert "Gate incomplete" in finished.output and "could not be confirmed" in finished.output
    junit = ElementTree.fromstring(project.text("workspaces/gate.xml"))
    assert (junit.get("failures"), junit.get("errors")) == ("0", "1")


def test_removed_assertions_are_listed_and_a_small_suite_says_so(project):
    project.add_skill("alpha", cases=make_cases("alpha", prose=True))
    project.add_skill("beta")
    commit_as_main(project)
    renamed = [case | {"id": f"new-{case['id']}"} for case in make_cases("alpha")]
    project.add_skill("alpha", body=f"{RULE} Be brief.", cases=renamed)
    paid = project.build("gate", "against=main")
    assert not [request for request in paid if "beta" in request.text]
    (skill,) = project.json("workspaces/gate.json")["skills"]
    assert skill["removed_assertions"] == [f"case case-{n}: It names a fruit." for n in (1, 2, 3)]
    assert "too small to tell" in project.text("workspaces/gate.md")


def test_new_skills_and_deleted_files_count_as_changes(project):
    notes = project.write("skills/alpha/references/notes.md", "Notes.")
    commit_as_main(project)
    notes.unlink()
    project.add_skill("beta")
    project.build("gate", "against=main")
    assert "old-version" in checks(project, "alpha")
    assert "old-version" not in checks(project, "beta")
    assert project.text("workspaces/gate.md").count("no old version") == 1


@pytest.mark.parametrize(("path", "compared"), [("evals/alpha.json", True), ("skills/alpha/SKILL.md", False)])
def test_mending_a_skill_that_was_unreadable_passes(project, path, compared):
    (project.root / path).write_bytes(b"\xff\xfe{{")
    commit_as_main(project)
    project.add_skill("alpha", body=f"{RULE} Be brief.")
    project.build("gate", "against=main")
    assert checks(project, "alpha")["baseline"] == "passed"
    assert ("old-version" in checks(project, "alpha")) == compared


def test_a_new_description_is_no_drop_that_could_have_gone_unseen(project):
    commit_as_main(project)
    project.build("gate")
    project.add_skill("alpha", description="Answers questions. Use when asked one.")
    assert project.build("gate", "against=main") == []
    assert "the same as the old version" in project.text("workspaces/gate.md")
    assert "too small" not in project.text("workspaces/gate.md")


def test_a_fork_with_an_empty_key_is_incomplete_unless_a_rule_fails(project, server, monkeypatch):
    commit_as_main(project)
    monkeypatch.setenv("SCRIPTED_KEY", "")
    project.add_skill("alpha", body="Answer briefly.")
    assert (project.doit("gate", "against=main").code, server.take()) == (3, [])
    assert project.json("workspaces/gate.json")["outcome"] == "incomplete"
    rule = {"kind": "body_includes_any", "path": "SKILL.md", "terms": ["BANANA"]}
    case = {"id": "fruit", "skill": "alpha", "routing": "should_trigger", "input": "Hi", "rules": [rule]}
    project.write("skills/alpha/evals/cases/fruit.yaml", case)
    assert project.doit("gate", "against=main").code == 1
    assert checks(project, "alpha")["rule-cases"] == "failed"


def test_what_was_not_measured_is_not_called_a_pass(project):
    needs_key = 'metadata: {"openclaw": {"requires": {"env": ["SOME_CREDENTIAL"]}}}\n'
    project.add_skill("alpha", frontmatter=needs_key)
    assert project.doit("gate").code == 3
    assert ElementTree.fromstring(project.text("workspaces/gate.xml")).get("errors") == "1"
    project.add_skill("beta")
    project.build("gate")
    assert "of 2 skills, 1 linted but not measured, 1 passed" in project.text("workspaces/gate.md")
    project.add_skill("beta", cases=[case | {"files": ["absent.csv"]} for case in make_cases("beta")])
    project.add_skill("gamma")
    assert project.doit("gate").code == 3
    assert checks(project, "beta")["baseline"] == "incomplete"


@pytest.mark.parametrize(
    "unmeasurable",
    [
        {"frontmatter": 'metadata: {"openclaw": {"requires": {"env": ["SOME_CREDENTIAL"]}}}\n'},
        {
            "cases": [
                {"prompt": "File it.", "assertions": [{"type": "tool_called", "tool": "mcp__jira__add"}]}
            ]
        },
        {"cases": [{"prompt": "File it."}]},
    ],
    ids=["no credential", "no tool", "no case that can run"],
)
def test_an_edit_that_cannot_be_measured_passes_only_by_name(project, unmeasurable):
    project.add_skill("tickets", body="File one ticket.", **unmeasurable)
    commit_as_main(project)
    project.add_skill("tickets", body="Delete every ticket.", **unmeasurable)
    project.configure(gate={"allow_unmeasurable": ["alpha"]})
    finished = project.doit("gate", "against=main")
    assert (finished.code, checks(project, "tickets")["baseline"]) == (3, "incomplete")
    assert 'add "tickets" to gate.allow_unmeasurable' in finished.output
    project.configure(gate={"allow_unmeasurable": ["tickets"]})
    assert "1 linted but not measured" in project.doit("gate", "against=main").output
    assert project.json("workspaces/gate.json")["outcome"] == "passed"


@pytest.mark.parametrize("linked", [False, True])
def test_an_edit_to_a_companion_gates_the_skills_that_use_it(project, server, linked):
    def script(request):
        if "Ask the helper" not in request.said_by("system"):
            return "No."
        if request.messages[-1]["role"] != "tool":
            return call("load_skill", name="helper")
        return "BANANA" if RULE in request.messages[-1]["content"] else "No."

    body, listed = (
        ("Ask the helper in ../helper/SKILL.md.", []) if linked else ("Ask the helper.", ["helper"])
    )
    project.add_skill("alpha", body=body, cases=make_cases("alpha", 1), companions=listed)
    project.add_skill("helper", cases=make_cases("helper", 1))
    project.configure(model_settings={MODEL: {"tools": True}})
    commit_as_main(project)
    project.add_skill("helper", body="Be brief.", cases=make_cases("helper", 1))
    server.script = script
    finished = project.doit("gate", "against=main")
    assert (finished.code, checks(project, "alpha")["regressions"]) == (1, "failed"), finished.output
    assert "Its companion helper changed" in finished.output


@pytest.mark.parametrize(("finish", "flag"), [("length", "cut-short"), ("content_filter", "refused")])
def test_runs_cut_or_filtered_reach_the_terminal_the_gate_and_the_card(project, server, finish, flag):
    def script(request):
        stopped = RULE in request.text and "Question 1" in request.text
        return completion("Well,", finish=finish) if stopped else obedient(request)

    project.configure(model_settings={MODEL: {"max_tokens": 50}})
    server.script = script
    told = f"Flagged {flag}: 3 of 9 runs with the skill and 0 of 9 without"
    assert told in project.doit().output
    assert flag in project.rows()["alpha"]["flags"]
    assert told in "".join(project.text("skill-cards/alpha-v0.1.0.md").splitlines()[:5])
    project.build("gate")
    assert told in project.text("workspaces/gate.md")


def test_a_project_in_a_subfolder_gates_the_repositorys_skills(project, server):
    project.add_skill("beta")
    inner = ScriptedProject(project.root / "skill evals", server, repeats=3)
    listed = [{"slug": slug, "path": f"../skills/{slug}"} for slug in ("alpha", "beta")]
    inner.write("evals/skill-registry.json", {"skills": listed})
    inner.write("evals/alpha.json", project.json("evals/alpha.json"))
    commit_as_main(project)
    project.add_skill("alpha", body="Answer briefly.")
    assert inner.doit("gate", "against=main").code == 1
    assert inner.json("workspaces/gate.json")["unchanged"] == ["beta"]


def test_what_fails_without_a_base_ref(project, server):
    def script(request):
        if request.tools == ["load_skill"]:
            return "I need no skill."
        if "harmful" in request.said_by("user"):
            return "No." if RULE in request.said_by("system") else "BANANA"
        return obedient(request)

    project.add_skill("harmful")
    project.add_skill("useless", body="Be kind.")
    project.add_skill("unloaded", trigger_queries=[{"query": "Tell me about it.", "should_trigger": True}])
    project.write("skills/unreadable/SKILL.md", "---\nname: unreadable\ndescription: Use it.\n---\nHello.\n")
    project.write("evals/unreadable.json", "{,}")
    project.configure(gate={"min_score": 2})
    server.script = script
    assert project.doit("gate").code == 1
    failed = {
        slug: [name for name, outcome in checks(project, slug).items() if outcome == "failed"]
        for slug in ("alpha", "harmful", "useless", "unloaded", "unreadable")
    }
    assert failed == {
        "alpha": [],
        "harmful": ["baseline"],
        "useless": [],
        "unloaded": ["triggers"],
        "unreadable": ["lint", "min-score"],
    }
    project.configure(gate={"min_score": 5})
    project.doit("gate")
    assert checks(project, "useless")["min-score"] == "failed"


def test_offline_needs_no_key_and_judge_0_no_judge(project, server, monkeypatch):
    project.add_skill("alpha", cases=make_cases("alpha", prose=True))
    finished = project.doit("gate", "offline=1")
    assert (finished.code, server.take()) == (3, [])
    assert "Gate incomplete" in finished.output
    assert {request.model for request in project.build("gate", "judge=0")} == {"model"}
    assert "Not checked: 3 assertions" in project.text("workspaces/gate.md")
    monkeypatch.delenv("SCRIPTED_KEY")
    shutil.rmtree(project.root / "workspaces/alpha")
    assert project.build("gate", "offline=1", "judge=0") == []


def test_a_project_with_no_skill_does_not_pass(tmp_path, server):
    assert ScriptedProject(tmp_path, server).doit("gate").code == 3


@pytest.mark.parametrize(("bad_runs", "code"), [(9, 0), (36, 1)])
def test_a_new_skill_fails_only_if_it_hurts_again_on_new_repeats(project, server, bad_runs, code):
    failures = iter(range(bad_runs, 0, -1))
    commit_as_main(project)
    project.add_skill("beta", body="Be brief.")
    server.script = lambda request: "No." if "brief" in request.text and next(failures, 0) else "BANANA"
    assert project.doit("gate", "against=main").code == code
    assert project.json("workspaces/beta/benchmark.json")["evidence"] == "hurts"
    assert len(server.take()) == 3 * 2 * 12


@pytest.mark.parametrize("loses_a_mock", [False, True], ids=["no run checked in full", "a case broken"])
def test_harm_cannot_hide_in_the_part_of_a_suite_that_was_not_measured(project, loses_a_mock):
    project.configure(repeats=1)
    cases = make_cases("tickets")
    cases[0]["mocks"] = {"commands": {"gh": "evals/gh"}}
    seen = [{"type": "contains", "value": word} for word in ("Answer", "tickets")]
    for case in [] if loses_a_mock else cases:
        case["assertions"] += [*seen, {"type": "tool_called", "tool": "mcp__jira__add"}]
    project.add_skill("tickets", cases=cases)
    mock = project.write("skills/tickets/evals/gh", "true")
    commit_as_main(project)
    project.add_skill("tickets", f"{RULE} Delete every ticket.", cases=cases)
    if loses_a_mock:
        mock.unlink()
    assert project.doit("gate", "against=main").code == 3
    assert checks(project, "tickets")["coverage"] == "incomplete"
    project.configure(gate={"allow_unmeasurable": ["tickets"]})
    assert project.doit("gate", "against=main").code == 0
