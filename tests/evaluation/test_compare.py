import pytest

from skilleval.models.chat import Message, model_identity
from skilleval.project.files import digest_value
from skilleval.project.paths import Project
from skilleval.project.settings import read_settings
from tests.evaluation.test_gate import commit_as_main
from tests.support.project import JUDGE, RULE, ScriptedProject, make_cases, obedient
from tests.support.server import call, error


def judging_by(choose):
    def script(request):
        if request.model != "judge":
            return obedient(request)
        first, _, second = request.said_by("user").partition("Run B:")
        return {"reason": "Because.", "winner": choose(first, second)}

    return script


def prefers_fruit(first, second):
    return "Run A" if "BANANA" in first else "b"


@pytest.fixture
def project(tmp_path, server):
    project = ScriptedProject(tmp_path, server, repeats=2, max_attempts=1)
    project.add_skill("alpha", cases=make_cases("alpha", 6))
    server.script = judging_by(prefers_fruit)
    return project


def test_wins_are_judged_blind_in_both_orders(project):
    judged = [request for request in project.build("compare:alpha") if request.model == "judge"]
    found = project.json("workspaces/alpha/compare.json")
    assert (found["wins"], found["ties"], found["losses"], found["evidence"]) == (12, 0, 0, "helps")
    assert found["interval"] == pytest.approx([0.025 ** (1 / 6), 1], abs=1e-4), "copies count once: 6 of 6"
    assert len(judged) == 6 * 2
    assert not any(word in request.text for request in judged for word in ("skill", "baseline", RULE))
    assert project.build("compare:alpha") == []


def test_a_judge_that_always_picks_the_first_gives_only_ties(project, server):
    server.script = judging_by(lambda first, second: "A")
    project.build("compare:alpha")
    found = project.json("workspaces/alpha/compare.json")
    assert (found["ties"], found["flips"], found["win_rate"], found["evidence"]) == (
        12,
        12,
        0.5,
        "inconclusive",
    )


def test_against_compares_with_the_old_version(project):
    commit_as_main(project)
    project.add_skill("alpha", body="Be brief.", cases=make_cases("alpha", 6))
    project.build("compare:alpha", "against=main")
    found = project.json("workspaces/alpha/compare.json")
    assert (found["other"], found["losses"], found["evidence"]) == ("old_skill", 12, "hurts")


def test_equal_outputs_tie_with_no_judge(project):
    project.add_skill("alpha", body="Be brief.")
    assert {request.model for request in project.build("compare:alpha")} == {"model"}
    assert project.json("workspaces/alpha/compare.json")["ties"] == 6


def test_a_judges_outage_is_no_loss(project, server):
    server.script = lambda request: error(500) if request.model == "judge" else obedient(request)
    assert project.doit("compare:alpha").code == 3
    found = project.json("workspaces/alpha/compare.json")
    assert (found["errors"], found["losses"], found["win_rate"]) == (12, 0, None)


def test_four_wins_of_four_could_be_chance(project):
    project.build("compare:alpha", "max_cases=4", "repeats=1")
    found = project.json("workspaces/alpha/compare.json")
    assert (found["wins"], found["evidence"]) == (4, "inconclusive")


def test_a_choice_that_names_neither_run_is_an_error_and_no_tie(project, server):
    server.script = judging_by(lambda first, second: "the longer one")
    assert project.doit("compare:alpha", "max_cases=1").code == 3
    found = project.json("workspaces/alpha/compare.json")
    assert (found["errors"], found["ties"]) == (2, 0)


def test_a_stand_ins_choices_serve_offline(project, server):
    project.configure(model_settings={"openai/judge": {"api_key_env": "NO_SUCH_VARIABLE"}})
    server.script = lambda request: {"winner": "TIE"} if "Run B:" in request.text else obedient(request)
    project.build("compare:alpha", "max_cases=1")
    (project.root / "workspaces/alpha/compare.json").unlink()
    project.build("compare:alpha", "max_cases=1", "offline=1")
    found = project.json("workspaces/alpha/compare.json")
    assert (found["judge_model"], found["ties"], found["flips"]) == ("openai/model", 2, 0)


def test_the_card_shows_a_comparison_until_the_skill_is_edited(project):
    project.build("compare:alpha", "card:alpha")
    assert "12 wins, 0 ties and 0 losses" in project.text("skill-cards/alpha-v0.1.0.md")
    project.add_skill("alpha", body="Be brief.")
    project.build("card:alpha")
    assert "12 wins" not in project.text("skill-cards/alpha-v0.1.0.md")


def test_a_clean_sweep_of_few_distinct_pairs_says_that_they_were_too_few(project):
    project.add_skill("alpha", cases=make_cases("alpha", 3))
    project.build("compare:alpha")
    summary = project.json("workspaces/alpha/compare.json")["summary"]
    assert summary.startswith("There are too few pairs to tell the skill from the baseline: 6 wins, 0 ties")
    assert "no clear preference" not in summary and "at least 6 distinct pairs" in summary


def test_a_choice_is_stored_under_the_whole_runs_though_a_repeated_text_is_sent_once(tmp_path, server):
    project = ScriptedProject(tmp_path, server, repeats=1)
    project.add_skill("alpha", cases=make_cases("alpha", 1))
    report = "A line of the report. " * 20

    def script(request):
        if request.model == "judge":
            return {"reason": "Because.", "winner": "A"}
        if request.said_by("tool"):
            return obedient(request)
        return call("write_file", path="report.txt", content=report)

    server.script = script
    first, _ = [request for request in project.build("compare:alpha") if request.model == "judge"]
    assert first.text.count(report.strip()) == 2, "once for each run"
    # The first release sent the text in the trace as well, and its choices are under that request.
    whole = first.said_by("user").replace("[the text of the file report.txt]", report.strip())
    whole = whole.replace("[the same as the file report.txt]", report)
    assert whole.count(report.strip()) == 4
    messages = (Message("system", first.said_by("system")), Message("user", whole))
    judge = read_settings(Project(tmp_path)).model(JUDGE)
    key = digest_value(["ask", model_identity(judge), messages, 0])
    assert list(tmp_path.glob(f"workspaces/.store/*/{key}*"))
