import pytest

from tests.build.test_gate import commit_as_main
from tests.support.project import RULE, ScriptedProject, make_cases, obedient
from tests.support.server import error


def judging_by(choose):
    def script(request):
        if request.model != "judge":
            return obedient(request)
        first, _, second = request.said_by("user").partition("Run B:")
        return {"reason": "Because.", "winner": choose(first, second)}

    return script


def prefers_fruit(first, second):
    return "A" if "BANANA" in first else "B"


@pytest.fixture
def project(tmp_path, server):
    project = ScriptedProject(tmp_path, server, repeats=2, max_attempts=1)
    project.add_skill("alpha", cases=make_cases("alpha", 5))
    server.script = judging_by(prefers_fruit)
    return project


def test_wins_are_judged_blind_in_both_orders(project):
    judged = [request for request in project.build("compare:alpha") if request.model == "judge"]
    found = project.json("workspaces/alpha/compare.json")
    assert (found["wins"], found["ties"], found["losses"], found["evidence"]) == (10, 0, 0, "helps")
    assert found["interval"] == pytest.approx([0.5655, 1], abs=1e-4), "copies count once: 5 of 5"
    assert len(judged) == 5 * 2
    assert not any(word in request.text for request in judged for word in ("skill", "baseline", RULE))
    assert project.build("compare:alpha") == []


def test_a_judge_that_always_picks_the_first_gives_only_ties(project, server):
    server.script = judging_by(lambda first, second: "A")
    project.build("compare:alpha")
    found = project.json("workspaces/alpha/compare.json")
    assert (found["ties"], found["flips"], found["win_rate"], found["evidence"]) == (
        10,
        10,
        0.5,
        "inconclusive",
    )


def test_against_compares_with_the_old_version(project):
    commit_as_main(project)
    project.add_skill("alpha", body="Be brief.", cases=make_cases("alpha", 5))
    project.build("compare:alpha", "against=main")
    found = project.json("workspaces/alpha/compare.json")
    assert (found["other"], found["losses"], found["evidence"]) == ("old_skill", 10, "hurts")


def test_equal_outputs_tie_with_no_judge(project):
    project.add_skill("alpha", body="Be brief.")
    assert {request.model for request in project.build("compare:alpha")} == {"model"}
    assert project.json("workspaces/alpha/compare.json")["ties"] == 6


def test_a_judges_outage_is_no_loss(project, server):
    server.script = lambda request: error(500) if request.model == "judge" else obedient(request)
    assert project.doit("compare:alpha").code == 3
    found = project.json("workspaces/alpha/compare.json")
    assert (found["errors"], found["losses"], found["win_rate"]) == (10, 0, None)
