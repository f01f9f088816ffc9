"""Each kind of change costs exactly the calls that it must, and `doit plan` foresees them."""

import os
import shutil
from collections import Counter

import pytest

from tests.support.project import JUDGE, MODEL, RULE, ScriptedProject, asked_assertions, make_cases, obedient

CASES, REPEATS = 3, 2


def kinds(requests):
    def kind(request):
        if request.model.startswith("judge"):
            return "judge"
        return "with" if RULE in request.said_by("system") else "without"

    return Counter(map(kind, requests))


def calls_after_change(project, *variables):
    assert project.build("plan", *variables) == []
    plan = project.json("workspaces/plan.json")
    requests = project.build(*variables)
    counts = kinds(requests)
    assert plan["runs"] == counts["with"] + counts["without"]
    assert plan["judge_calls"] >= counts["judge"]
    return requests


def edit(project, path, old, new):
    assert old in project.text(path)
    project.write(path, project.text(path).replace(old, new))


@pytest.fixture
def built(project):
    for slug in ("alpha", "beta"):
        project.add_skill(slug, f"{RULE} Be {slug}.", cases=make_cases(slug, CASES, prose=True))
    # The scripted model repeats itself, so each case has one distinct output in each arm.
    assert kinds(calls_after_change(project)) == {"with": 12, "without": 12, "judge": 12}
    return project


def test_an_unchanged_or_touched_project_calls_nothing_and_writes_nothing(built):
    for path in ("skills/alpha/SKILL.md", "evals/alpha.json", "evals/models.json"):
        os.utime(built.root / path)
    before = built.snapshot()
    assert built.build() == []
    after = built.snapshot()
    assert [path for path in after if after[path] != before.get(path)] == []


def test_a_fresh_clone_with_only_the_store_calls_nothing_and_needs_no_key(built, tmp_path, monkeypatch):
    clone = ScriptedProject(tmp_path / "élan clone", built.server)
    for folder in ("skills", "evals", "workspaces/.store"):
        shutil.copytree(built.root / folder, clone.root / folder, dirs_exist_ok=True)
    monkeypatch.delenv("SCRIPTED_KEY")
    assert calls_after_change(clone) == []
    for path in ("leaderboard/leaderboard.json", "skill-cards/alpha-v0.1.0.md"):
        assert clone.text(path) == built.text(path)
    written = [content for path, (_, content) in clone.snapshot().items() if path.endswith((".json", ".md"))]
    assert not any(str(tmp_path).encode() in content for content in written)


def test_a_body_edit_reruns_that_skills_own_arm_and_reverting_it_is_free(built):
    edit(built, "skills/alpha/SKILL.md", "Be alpha.", "Be brief.")
    assert kinds(calls_after_change(built)) == {"with": CASES * REPEATS}
    edit(built, "skills/alpha/SKILL.md", "Be brief.", "Be alpha.")
    assert calls_after_change(built) == []
    assert built.json("workspaces/alpha/benchmark.json")["provenance"]["iteration"] == 3


def test_a_new_file_in_the_skill_reruns_its_arm_and_only_changed_outputs_are_judged(built):
    built.write("skills/alpha/references/notes.md", "Notes.")
    built.server.script = lambda request: (
        "New. BANANA" if "Question 1" in request.text and request.model != "judge" else obedient(request)
    )
    assert kinds(calls_after_change(built)) == {"with": CASES * REPEATS, "judge": 1}


def test_the_placebo_reruns_only_when_the_length_changes(built):
    assert len(calls_after_change(built, "placebo=1")) == 2 * CASES * REPEATS
    edit(built, "skills/alpha/SKILL.md", "Be alpha.", "Be brief.")
    assert len(calls_after_change(built, "placebo=1")) == CASES * REPEATS
    edit(built, "skills/alpha/SKILL.md", "Be brief.", "Be very brief.")
    assert len(calls_after_change(built, "placebo=1")) == 2 * CASES * REPEATS


def test_a_description_edit_reruns_no_case(built):
    edit(built, "skills/alpha/SKILL.md", "Answers questions", "Settles doubts")
    assert calls_after_change(built) == []
    assert "Settles doubts" in built.rows()["alpha"]["description"]


def test_renamed_and_reordered_cases_are_free_and_leave_no_old_folders(built):
    cases = [case | {"id": f"new-{case['id']}"} for case in reversed(make_cases("alpha", CASES, prose=True))]
    built.write("evals/alpha.json", {"evals": cases})
    assert calls_after_change(built) == []
    folders = {path.name for path in (built.root / "workspaces/alpha/iteration-1").glob("*case*")}
    assert folders == {"new-case-1", "new-case-2", "new-case-3"}


def test_a_prompt_or_input_file_edit_reruns_that_case_in_both_arms(built):
    edit(built, "evals/alpha.json", "Question 2", "Query 2")
    assert kinds(calls_after_change(built)) == {"with": REPEATS, "without": REPEATS, "judge": 2}
    edit(built, "evals/alpha.json", '"id": "case-3",', '"id": "case-3", "files": ["data/input.csv"],')
    for content in ("a,b\n", "a,c\n"):
        built.write("data/input.csv", content)
        assert kinds(calls_after_change(built)) == {"with": REPEATS, "without": REPEATS, "judge": 2}


def test_a_typed_check_edit_regrades_the_current_iteration_for_free(built):
    edit(built, "evals/alpha.json", '"value": "BANANA"', '"value": "CHERRY"')
    assert calls_after_change(built) == []
    assert built.rows()["alpha"]["delta"] == 0.5
    assert not (built.root / "workspaces/alpha/iteration-2").exists()


def test_a_new_template_or_score_formula_redoes_the_cards_for_free(built, monkeypatch):
    monkeypatch.setattr("skilleval.build.freshness.engine_digest", lambda: "upgraded")
    monkeypatch.setattr("skilleval.pipeline.stages.publish.render_card", lambda inputs: "A new look.")
    assert calls_after_change(built) == []
    assert built.text("skill-cards/alpha-v0.1.0.md") == "A new look."


def test_a_prose_assertion_is_judged_alone_once_for_each_distinct_output(built):
    cases = make_cases("alpha", CASES, prose=True)
    cases[0]["assertions"].append("It is polite.")
    built.write("evals/alpha.json", {"evals": cases})
    assert [asked_assertions(request) for request in calls_after_change(built)] == [["It is polite."]] * 2
    assert built.json("workspaces/plan.json")["judge_calls"] == 2


def test_a_new_judge_only_judges(built):
    built.configure(judge_model=f"{JUDGE}-2")
    assert kinds(calls_after_change(built)) == {"judge": 12}


def test_a_new_model_and_more_repeats_cost_only_what_is_new(built):
    built.configure(execution_models=[MODEL, "openai/second"])
    assert Counter(request.model for request in calls_after_change(built)) == {"second": 24}
    assert kinds(calls_after_change(built, "repeats=3")) == {"with": 12, "without": 12}
    assert calls_after_change(built) == []


def test_an_edit_that_keeps_size_and_mtime_is_noticed_and_named(built):
    path = built.root / "skills/alpha/SKILL.md"
    before = path.stat()
    edit(built, "skills/alpha/SKILL.md", "Be alpha.", "Be ALPHA.")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for task in ("execute:alpha:openai-model", "card:alpha"):
        assert "have changed:\n    - skills/alpha/SKILL.md" in built.doit("info", task).output
    assert "up-to-date" in built.doit("info", "card:beta").output
    assert kinds(calls_after_change(built)) == {"with": CASES * REPEATS}
    assert "skills/alpha/SKILL.md changed" in built.json("workspaces/plan.json")["reasons"][0]


def test_a_file_with_an_escape_in_its_name_is_followed_and_never_printed_raw(project):
    project.add_skill("alpha")
    project.write("skills/alpha/\x1b[2J.md", "One.")
    project.build()
    project.write("skills/alpha/\x1b[2J.md", "Two.")
    shown = project.doit("info", "preflight:alpha").output
    assert "[2J.md" in shown and "\x1b" not in shown
    assert len(project.build()) == 6


def test_an_edit_made_during_a_build_is_noticed_by_the_next(project):
    project.add_skill("alpha")

    def edit_then_answer(request):
        project.add_skill("alpha", f"{RULE} Edited.")
        return obedient(request)

    project.configure(concurrency=1)
    project.server.script = edit_then_answer
    assert not any("Edited." in request.text for request in project.build())
    project.server.script = obedient
    assert ["Edited." in request.text for request in project.build()] == [True] * CASES * REPEATS


def test_edited_and_deleted_outputs_are_restored(built):
    paths = ["skill-cards/alpha-v0.1.0.md", "skill-cards/beta-v0.1.0.md", "leaderboard/index.html"]
    before = [built.text(path) for path in paths]
    edit(built, paths[0], "alpha", "ALPHA")
    assert paths[0] in built.doit("info", "card:alpha").output
    (built.root / paths[1]).unlink()
    built.write(paths[2], "")
    shutil.rmtree(built.root / "workspaces/beta/iteration-1")
    assert built.build() == []
    assert [built.text(path) for path in paths] == before
    assert (
        built.root / "workspaces/beta/iteration-1/case-1/openai-model/with_skill/run-1/outputs/response.md"
    ).exists()


def test_clean_and_forget_lose_no_paid_result_and_no_feedback(built):
    feedback = built.write("workspaces/alpha/iteration-1/feedback.json", {"format": 1})
    assert built.doit("clean").code == built.doit("forget", "--all").code == 0
    assert not (built.root / "skill-cards/alpha-v0.1.0.md").exists()
    assert built.build() == []
    assert feedback.exists()
    assert built.rows()["alpha"]["evidence"] == "helps"


def test_a_new_knowledge_version_writes_new_cards_and_keeps_the_old(built):
    built.write("knowledge/VERSION", "0.2.0\n")
    assert built.build() == []
    assert {path.name for path in (built.root / "skill-cards").glob("alpha*")} == {
        "alpha-v0.1.0.md",
        "alpha-v0.2.0.md",
    }


OWN_TASK = """
from doit.tools import result_dep

def task_publish():
    return {"actions": ["echo once >> published"], "uptodate": [result_dep("benchmark:alpha")]}
"""


def test_a_users_own_task_runs_again_only_when_the_result_that_it_follows_changes(built):
    built.write("dodo.py", built.text("dodo.py") + OWN_TASK)

    def times_published():
        assert built.doit("card", "publish").code == 0
        return built.text("published").count("once")

    assert [times_published(), times_published()] == [1, 1]
    edit(built, "skills/beta/SKILL.md", RULE, "Say nothing.")
    assert times_published() == 1
    edit(built, "skills/alpha/SKILL.md", RULE, "Say nothing.")
    assert times_published() == 2
