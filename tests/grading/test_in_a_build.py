"""Grading through real builds."""

import gc
import json
import tracemalloc

import pytest

from skilleval.evaluation.arms import paired_arms
from skilleval.evaluation.evaluate import evaluate
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Assertion, Case
from tests.support.harness import make_harness, scripted_model
from tests.support.project import RULE, ScriptedProject, obedient, ruling
from tests.support.server import call, completion, error


@pytest.fixture
def project(tmp_path, server):
    return ScriptedProject(tmp_path, server, repeats=1)


def add(project, assertions, **changes):
    cases = [{"id": n, "prompt": f"Question {n}?", "assertions": assertions} for n in range(3)]
    project.add_skill("alpha", cases=cases, **changes)


def verdicts(project, arm="with_skill"):
    runs = project.json("workspaces/alpha/benchmark.json")["runs"]
    return next(run["expectations"] for run in runs if run["arm"] == arm)


def judging_with(server, fields):
    def script(request):
        reply = obedient(request)
        if request.model == "judge":
            for each in reply["expectations"]:
                each.update(fields(each["text"], request))
        return reply

    server.script = script


def test_the_judge_and_the_fields_decide_what_is_in_the_delta_in_any_language(project, server):
    only_use = ["Uses the skill", "Usa la habilidad", "Verwendet den Skill", "スキルを使う"]
    marked = [{"text": "Is tidy", "arm": "with_skill"}, {"text": "Opens the skill", "arm": "both"}]
    add(project, [*only_use, "Follows the skill to produce a three-column table", *marked])
    judging_with(server, lambda text, _: {"skill_only": text in (*only_use, "Opens the skill")})
    project.build("benchmark")
    assert [each["in_delta"] for each in verdicts(project)] == [False] * 4 + [True, False, True]


def test_one_slip_of_the_judge_leaves_an_assertion_in_the_delta(project, server):
    add(project, ["Names a fruit"])
    judging_with(server, lambda _, request: {"skill_only": "Question 1? BANANA" in request.text})
    project.build("benchmark")
    assert project.json("workspaces/alpha/benchmark.json")["delta"] == 1


def test_a_judge_that_asks_for_the_skills_text_gets_it_and_again_after_an_edit(project, server):
    add(project, ["Termina como pide la habilidad", "Names a fruit"])
    judging_with(
        server, lambda text, request: {"show_skill": "habilidad" in text and RULE not in request.text}
    )
    asked = [request for request in project.build("benchmark") if request.model == "judge"]
    assert sorted(RULE in request.text for request in asked) == [False] * 6 + [True] * 6
    assert [verdicts(project, arm)[0]["passed"] for arm in ("with_skill", "without_skill")] == [True, False]
    add(project, ["Termina como pide la habilidad", "Names a fruit"], body=f"{RULE} Please.")
    assert sum(request.model == "judge" for request in project.build("benchmark")) == 6


def test_weights_part_marks_and_negation_reach_the_pass_rate(project, server):
    rubric = {"type": "rubric", "text": "Is vivid", "fractional": True}
    add(
        project,
        [{"type": "contains", "value": "BANANA", "weight": 2}, rubric, {"text": "Shouts", "negate": True}],
    )
    judging_with(server, lambda text, _: {"score": 3} if "vivid" in text else {})
    project.build("benchmark")
    summary = project.json("workspaces/alpha/benchmark.json")["run_summary"]
    assert [summary[arm]["pass_rate"]["mean"] for arm in ("with_skill", "without_skill")] == [
        2.5 / 4,
        1.5 / 4,
    ]


def test_a_judge_that_is_not_found_is_named_on_the_terminal_with_its_stand_in(project, server):
    add(project, ["Names a fruit"])

    def script(request):
        if request.model == "judge":
            return error(404, "The model `judge` does not exist")
        return ruling(request, lambda text, run: True) if "<run>" in request.text else obedient(request)

    server.script = script
    output = " ".join(project.doit().output.split())
    assert "openai/judge was unavailable" in output and "its own outputs" in output


def test_an_answer_beside_the_last_call_keeps_its_form(project, server):
    add(project, [{"type": "valid_json"}])
    report = completion(
        json.dumps({"total": 42, "checked": True}), [("write_file", {"path": "log", "content": "x"})]
    )
    server.script = lambda request: "Logged." if request.messages[-1]["role"] == "tool" else report
    project.build("benchmark")
    assert verdicts(project)[0]["passed"] is True


def test_graded_runs_hold_none_of_their_files(tmp_path, server):
    size, skill = 400_000, Skill("alpha", "", RULE)

    def script(request):
        if request.model == "judge" or request.messages[-1]["role"] == "tool":
            return obedient(request)
        return call("bash", command=f"head -c {size} /dev/urandom > big.bin")

    server.script = script
    cases = [Case(str(n), f"Question {n}?", (Assertion("Names a fruit"),)) for n in range(4)]
    with make_harness(tmp_path, scripted_model(server, "judge")) as harness:
        arguments = (skill, cases, paired_arms(skill), [scripted_model(server)], 1, harness)
        if not evaluate(*arguments)[0].record.files:
            pytest.skip("no sandbox on this machine")
        tracemalloc.start()
        try:
            runs = evaluate(*arguments)
            gc.collect()
            held, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert held < size and [len(run.record.files[0].content) for run in runs] == [size] * 8
