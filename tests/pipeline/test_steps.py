"""The graph, and the variables that choose a part of it."""

from pkgutil import resolve_name

import pytest

from skilleval.pipeline.stages import STAGES
from tests.support.project import make_cases, obedient


@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_the_functions_of_a_stage_exist(stage):
    names = filter(None, (stage.render, stage.purchase, stage.foresee))
    assert all(callable(resolve_name(f"skilleval.pipeline.{name}")) for name in names)
    assert set(stage.then) <= set(STAGES)


def test_info_names_the_setting_that_changed_and_pacing_changes_nothing(project):
    project.add_skill("alpha")
    project.build()
    assert "up-to-date" in project.doit("info", "benchmark:alpha", "budget=3", "concurrency=2").output
    project.configure(limits={"max_turns": 5})
    assert "limits changed" in project.doit("info", "benchmark:alpha").output


def test_chosen_cases_give_a_partial_row_and_leave_other_skills_as_they_are(project):
    project.add_skill("alpha")
    project.add_skill("beta", cases=[case | {"id": f"b-{case['id']}"} for case in make_cases("beta")])
    project.build("card:beta")
    assert {request.said_by("user") for request in project.build("cases=case-2")} == {
        "Question 2 about alpha?"
    }
    rows = project.rows()
    assert ("partial" in rows["alpha"]["flags"], rows["alpha"]["rank"]) == (True, None)
    assert (rows["beta"]["case_count"], rows["beta"]["flags"]) == (3, [])
    assert len(project.build()) == 8
    assert "partial" not in project.rows()["alpha"]["flags"]


def test_rerun_buys_one_skills_runs_once_more_and_later_builds_use_them(project):
    for slug in ("alpha", "beta"):
        project.add_skill(slug)
    project.build()
    project.server.script = lambda request: "The model changed behind its name."
    project.build("plan", "rerun=alpha")
    assert project.json("workspaces/plan.json")["runs"] == len(project.build("rerun=alpha")) == 12
    project.server.script = obedient
    assert project.build() == []
    assert [project.rows()[slug]["delta"] for slug in ("alpha", "beta")] == [0, 1]


@pytest.mark.parametrize("variable", ["cases=case2", "rerun=alpah", "for=crad:alpha"])
def test_a_misspelt_name_gets_a_hint(project, variable):
    project.add_skill("alpha")
    finished = project.doit("plan", variable)
    assert (finished.code, "did you mean" in finished.output) == (2, True)


def test_a_card_shows_a_comparison_that_was_asked_for_after_it(project):
    project.add_skill("alpha")
    project.server.script = lambda r: (
        {"reason": "Same.", "winner": "tie"} if r.model == "judge" else obedient(r)
    )
    project.build("card:alpha", "compare:alpha")
    assert "up-to-date" in project.doit("info", "card:alpha").output
