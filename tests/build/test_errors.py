"""Errors are never scores, and a mistake gets one line."""

import random
import socket
import time

import pytest

from tests.support.project import JUDGE, MODEL, RULE, ScriptedProject, make_cases, obedient
from tests.support.server import Raw, completion, error

SCORED = ("score", "delta", "interval", "evidence", "rank", "status")


def scores(project):
    return {slug: [row[name] for name in SCORED] for slug, row in project.rows().items()}


def with_skills(project, *slugs):
    for slug in slugs:
        project.add_skill(slug, cases=make_cases(slug, prose=True))
    return project


def test_a_flaky_server_gives_the_scores_of_a_clean_build(project, tmp_path, server):
    with_skills(project, "alpha", "beta").build()
    flaky = with_skills(ScriptedProject(tmp_path / "flaky", server, max_attempts=2), "alpha", "beta")
    no_choices = Raw(200, completion("").body | {"choices": []})
    faults, dice = (
        [error(429, headers={"Retry-After": "0"}), error(500), Raw(None), no_choices],
        random.Random(5),
    )
    server.script = lambda request: dice.choice(faults) if dice.random() < 0.3 else obedient(request)
    assert any(flaky.doit().code == 0 for _ in range(12))
    assert len(server.take()) > 36
    assert scores(flaky) == scores(project)


def test_an_outage_for_one_skill_leaves_the_others_ranked_and_only_its_calls_to_make(project):
    with_skills(project, "alpha", "beta", "gamma").configure(max_attempts=1)
    project.server.script = lambda request: error(500) if "alpha" in request.text else obedient(request)
    finished = project.doit()
    rows = project.rows()
    assert finished.code == 3
    assert (rows["alpha"]["status"], rows["alpha"]["rank"], rows["alpha"]["score"]) == (
        "incomplete",
        None,
        None,
    )
    assert rows["alpha"]["errors"] == 12
    assert rows["beta"]["rank"] and rows["gamma"]["rank"]
    project.server.script = obedient
    assert ["alpha" in request.text for request in project.build()] == [True] * 18


def test_an_outage_of_trigger_queries_alone_is_not_passed_over(project):
    project.add_skill("alpha", should_trigger=["About alpha?"])
    project.configure(max_attempts=1)
    project.server.script = lambda request: error(500) if "load_skill" in request.tools else obedient(request)
    finished = project.doit()
    assert (finished.code, project.rows()["alpha"]["rank"]) == (3, 1)
    assert "trigger:alpha: " in finished.output


def test_triggers_skip_an_unavailable_model_as_runs_do(project):
    project.add_skill("alpha", should_trigger=["About alpha?"])
    project.configure(execution_models=[MODEL, "anthropic/claude-opus-4-6"])
    project.build()
    assert project.rows()["alpha"]["trigger_accuracy"] is not None


def test_a_judges_outage_is_not_the_skills_fault_and_repeats_no_run(project):
    with_skills(project, "alpha").configure(max_attempts=1)
    project.server.script = lambda request: error(503) if request.model == "judge" else obedient(request)
    assert project.doit().code == 3
    assert project.rows()["alpha"]["status"] == "incomplete"
    project.server.script = obedient
    assert {request.model for request in project.build()} == {"judge"}
    assert project.rows()["alpha"]["delta"] == 1


def test_retry_after_is_honoured_by_the_models_whole_queue(project):
    project.add_skill("alpha")
    project.configure(concurrency=2)
    times = []

    def limit_the_start(request):
        times.append(time.monotonic())
        if len(times) == 1:
            return error(429, headers={"Retry-After": "1"})
        time.sleep(0.5 if len(times) == 2 else 0)
        return obedient(request)

    project.server.script = limit_the_start
    assert len(project.build()) == 13
    assert times[2] - times[0] >= 1


def test_a_dead_model_is_given_up_on_and_the_other_finishes(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = {"api_base": f"http://127.0.0.1:{unused.getsockname()[1]}/v1"}
        project.configure(
            execution_models=["openai/dead", MODEL], model_settings={"openai/dead": dead}, max_attempts=1
        )
        for slug in ("alpha", "beta", "gamma"):
            project.add_skill(slug)
        assert project.doit().code == 3
    assert len(project.server.take()) == 36


def test_a_model_that_always_fails_is_not_tried_for_every_run(project):
    for number in range(12):
        project.add_skill(f"skill-{number}")
    project.configure(max_attempts=1, concurrency=2)
    project.server.script = lambda request: error(500)
    assert project.doit().code == 3
    assert len(project.server.take()) < 24


@pytest.mark.parametrize("settings", [{"api_key_env": "NO_SUCH_KEY"}, {}], ids=["no key", "key refused"])
def test_an_unavailable_model_is_skipped_and_named(project, settings):
    project.add_skill("alpha")
    project.configure(execution_models=["openai/locked", MODEL], model_settings={"openai/locked": settings})
    project.server.script = lambda request: error(401) if request.model == "locked" else obedient(request)
    project.build()
    assert list(project.rows()["alpha"]["models"]) == [MODEL]
    assert "openai/locked" in project.text("skill-cards/alpha-v0.1.0.md")
    assert project.doit("model=openai/locked").code == 3


def test_an_unavailable_judge_falls_back_to_the_default_model_also_offline(project):
    with_skills(project, "alpha").configure(
        judge_model="openai/locked", default_execution_model="openai/judge"
    )
    project.server.script = lambda request: error(401) if request.model == "locked" else obedient(request)
    project.build()
    project.doit("forget", "--all")
    assert project.build("offline=1") == []
    grading = project.json("workspaces/alpha/iteration-1/case-1/openai-model/with_skill/run-1/grading.json")
    assert grading["judge_model"] == "openai/judge"
    assert grading["summary"] == {"passed": 2, "failed": 0, "total": 2, "pass_rate": 1.0}
    assert "openai/locked" in project.text("skill-cards/alpha-v0.1.0.md")


def test_a_skill_can_name_its_models_but_the_variable_wins(project):
    project.add_skill(
        "alpha",
        cases=make_cases("a", prose=True),
        models={"execution": ["openai/own"], "judge": "openai/judge-2"},
    )
    project.configure(model_settings={"openai/own": {}, "openai/judge-2": {}})
    assert {request.model for request in project.build()} == {"own", "judge-2"}
    assert {request.model for request in project.build(f"model={MODEL}")} == {"model"}


def test_offline_and_judge_off_call_nothing_that_they_promise_not_to(project):
    with_skills(project, "alpha")
    assert (project.doit("offline=1").code, project.server.take()) == (3, [])
    assert {request.model for request in project.build("judge=0", "max_cases=2")} == {"model"}
    assert project.rows()["alpha"]["case_count"] == 2


def test_an_invalid_skill_is_listed_and_the_rest_is_built(project):
    with_skills(project, "alpha", "beta").write("evals/alpha.json", '{"evals": [1,]}')
    finished = project.doit()
    assert finished.code == 2
    assert "evals/alpha.json" in finished.output
    assert (project.rows()["alpha"]["status"], project.rows()["beta"]["rank"]) == ("invalid", 1)


def test_a_crash_in_one_skills_task_keeps_only_that_skill_off_the_ranking(project):
    with_skills(project, "alpha", "beta").write("workspaces/alpha/iteration-1/case-1", "in the way")
    assert project.doit().code != 0
    assert (project.rows()["alpha"]["status"], project.rows()["beta"]["rank"]) == ("incomplete", 1)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, ["budjet=5"], 'no variable "budjet"; did you mean "budget"?'),
        ({}, ["budget=five"], "budget=five: give an amount"),
        ({}, ["repeats=0"], "repeats=0: give a whole number from 1, or auto"),
        ({}, ["shard=3/2"], "shard=3/2: give I/N"),
        ({}, ["card:nothing*"], "no task matches"),
        ({"repeets": 3}, [], 'evals/models.json: unknown key "repeets"; did you mean "repeats"?'),
        ({"concurrency": "many"}, [], 'models.json, concurrency: give a whole number from 1, not "many"'),
        ({"repeats": 3.0}, [], 'repeats: give a whole number from 1 or "auto", not 3.0'),
        ({"max_cost_usd": "$5"}, [], 'max_cost_usd: give a number from 0 or null, not "$5"'),
        ({"limits": {"max_turn": 3}}, [], 'limits: unknown key "max_turn"; did you mean "max_turns"?'),
        ({"model_settings": {MODEL: {"temprature": 1}}}, [], 'did you mean "temperature"?'),
        ({"execution_models": ["openai/a:b", "openai/a-b"]}, [], "would share a folder"),
        ({"execution_models": []}, [], "no model to run on"),
    ],
)
def test_a_mistake_gets_one_line_and_spends_nothing(project, settings, arguments, message):
    project.add_skill("alpha", RULE)
    project.configure(**settings)
    finished = project.doit(*arguments)
    assert finished.code == 2
    assert message in finished.output.splitlines()[0]
    assert "Traceback" not in finished.output
    assert project.server.take() == []


def test_a_project_with_nothing_to_measure_does_not_pass(project):
    finished = project.doit()
    assert finished.code == 3
    assert "no skill found" in finished.output


def test_doits_threads_keep_the_counts_and_the_exit_code(project):
    with_skills(project, "alpha", "beta").configure(max_attempts=1)
    project.server.script = lambda request: error(500) if "beta" in request.text else obedient(request)
    assert project.doit("-n", "3").code == 3
    project.server.script = obedient
    assert len(project.build("-n", "3")) == 18


def test_another_reporter_does_not_hide_unfinished_work(project):
    build = with_skills(project, "alpha").spawn("-r", "zero", "offline=1")
    build.communicate(timeout=60)
    assert build.returncode != 0


def test_plan_names_what_a_missing_key_keeps_from_running(project):
    with_skills(project, "alpha", "beta")
    project.configure(model_settings={MODEL: {"api_key_env": "NO_SUCH_KEY"}})
    output = project.doit("plan").output
    assert f"24 runs cannot be made. {MODEL}: no key; set NO_SUCH_KEY" in output
    assert "Nothing to buy" not in output
    project.configure(model_settings={JUDGE: {"api_key_env": "NO_SUCH_KEY"}})
    project.configure(default_execution_model=JUDGE)
    project.build("plan")
    plan = project.json("workspaces/plan.json")
    assert (plan["runs"], plan["judge_calls"]) == (24, 0)
    assert plan["unavailable"] == [f"24 judge calls cannot be made. {JUDGE}: no key; set NO_SUCH_KEY"]


def test_checks_under_a_misspelt_key_are_named_beside_the_score_and_in_the_gate(project):
    project.add_skill("alpha", common_assertion=[{"type": "contains", "value": "Answer"}])
    warning = '"common_assertion" holds a list that is not graded; did you mean "common_assertions"?'
    assert warning in project.doit().output
    assert warning in project.doit().output
    project.build("gate")
    assert warning in project.json("workspaces/gate.json")["skills"][0]["notes"][0]


@pytest.mark.parametrize("path", ["eval/evals.json", "eval/cases.yaml", "tests/evals.json", "eval.json"])
def test_cases_in_the_wrong_place_are_pointed_out(project, path):
    project.configure(execution_models=["local/any"])
    project.add_skill("alpha", cases=[])
    project.write(f"skills/alpha/{path}", {"evals": make_cases("alpha")})
    project.write("skills/alpha/assets/data.json", {})
    output = project.doit().output
    assert f"{path}: this is shaped like a suite" in output
    assert "data.json" not in output


def test_the_card_gives_the_error_of_a_case_with_no_verdict(project):
    project.add_skill("alpha")
    project.server.script = lambda request: (
        error(400, "too spicy") if "Question 2" in request.text else obedient(request)
    )
    assert project.doit().code == 3
    case = project.text("skill-cards/alpha-v0.1.0.md").partition("### Case case-2")[2].partition("###")[0]
    assert "No run of this case has a verdict: " in case and "too spicy" in case
