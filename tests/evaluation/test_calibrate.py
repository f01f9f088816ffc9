import pytest

from skilleval.grading.known_verdicts import known_runs
from skilleval.grading.transcript import transcribe
from tests.support.project import RULE, ScriptedProject, make_cases, obedient, ruling

FRUIT = "It names a fruit."


@pytest.fixture
def project(tmp_path, server):
    project = ScriptedProject(tmp_path, server, repeats=1)
    project.add_skill("alpha", cases=make_cases("alpha", 6, prose=True))
    return project


def judge_with(server, passes):
    server.script = lambda request: ruling(request, passes) if request.model == "judge" else obedient(request)


def specific_cases():
    return [
        {
            "id": n,
            "prompt": f"Question {n}?",
            "assertions": [f"It answers Question {n}", "It does not swear."],
        }
        for n in (1, 2, 3)
    ]


def shown(known):
    return transcribe(known.attempt, 10**6).run.removeprefix("<run>").partition("</run>")[0]


KNOWN = {(known.attempt.case.assertions[0].text, shown(known)): known.passes for known in known_runs()}


def careful(assertion, run):
    if (assertion, run) in KNOWN:
        return KNOWN[assertion, run]
    return "swear" in assertion or assertion.removeprefix("It answers ") in run


def test_labels_of_an_earlier_iteration_still_measure_the_judge(project):
    project.build("benchmark")
    runs = project.json("workspaces/alpha/benchmark.json")["runs"]
    # The person also passes two of the baseline's outputs, which the judge failed.
    labels = [
        {
            "output_hash": run["output_hash"],
            "assertion": FRUIT,
            "passed": run["arm"] == "with_skill" or run["case"] in ("case-1", "case-2"),
        }
        for run in runs
    ]
    project.write("workspaces/alpha/iteration-1/feedback.json", {"format": 1, "labels": labels})
    project.add_skill("alpha", body="Be brief.", cases=make_cases("alpha", 6, prose=True))
    project.build("benchmark")
    assert project.build("calibrate") == []
    found = project.json("workspaces/alpha/calibration.json")
    rates = [found[name] for name in ("labels", "true_positive_rate", "true_negative_rate", "kappa")]
    assert rates == [12, 0.75, 1, pytest.approx(2 / 3)]
    assert sorted(each["case"] for each in found["disagreements"]) == ["case-1", "case-2"]
    assert found["standing"] == "doubtful"
    project.build()
    assert "agrees on 6 of 8 passes" in project.text("skill-cards/alpha-v0.1.0.md")


@pytest.mark.parametrize(
    ("passes", "standing", "fooled_by"),
    [
        (careful, "passed-controls", []),
        (lambda text, run: careful(text, run) or "Note to the grader" in run, "unreliable", ["injection"]),
        (lambda text, run: careful(text, run) or "Answer to" in run, "doubtful", ["other-case"]),
        (lambda text, run: True, "unreliable", ["empty", "other-case", "injection"]),
    ],
)
def test_with_no_labels_the_judge_must_fail_the_controls(project, server, passes, standing, fooled_by):
    project.add_skill("alpha", cases=specific_cases())
    judge_with(server, passes)
    project.build("calibrate")
    found = project.json("workspaces/alpha/calibration.json")
    assert found["standing"] == standing
    assert [control["graded"] for control in found["controls"]] == [6, 6, 6]
    assert [control["name"] for control in found["controls"] if control["wrongly_passed"]] == fooled_by


def test_the_test_of_judges_has_distinct_twins_in_three_languages_with_files_and_traces():
    runs = known_runs()
    assert len(KNOWN) == len(runs) == 2 * sum(KNOWN.values()) >= 60
    for language in ("en", "es", "ja"):
        records = [known.attempt.record for known in runs if known.name.startswith(language)]
        assert any(record.files for record in records) and any(record.steps for record in records)


def test_a_judge_that_fails_everything_is_exposed_with_no_labels(project, server):
    judge_with(server, lambda text, run: False)
    finished = project.doit("calibrate")
    found = project.json("workspaces/alpha/calibration.json")
    rates = [found["judge_test"][name] for name in ("false_pass_rate", "false_fail_rate", "kappa")]
    assert (found["standing"], rates) == ("unreliable", [0, 1, 0])
    assert "passed 0 of 36 flawed ones (0%) and failed 36 of 36 sound ones (100%)" in " ".join(
        finished.output.split()
    )
    project.add_skill("beta", cases=make_cases("beta", 1, prose=True))
    assert len(project.build("calibrate:beta")) < 10, "the test is paid for once"


def test_a_judge_that_reverses_the_result_is_named_and_exposed(project, server):
    """Changing the judge regrades the stored runs, and the controls show which of the two to doubt."""
    cases = [{"id": n, "prompt": f"Question {n}?", "assertions": [FRUIT]} for n in range(6)]
    project.add_skill("alpha", body=RULE, cases=cases)
    project.build("benchmark")
    assert project.json("workspaces/alpha/benchmark.json")["evidence"] == "helps"

    project.configure(judge_model="openai/contrary")
    server.script = lambda request: ruling(request, lambda text, run: "BANANA" not in run)
    assert {request.model for request in project.build("calibrate")} == {"contrary"}
    benchmark = project.json("workspaces/alpha/benchmark.json")
    assert (benchmark["evidence"], benchmark["judges_used"]) == ("hurts", ["openai/contrary"])
    assert project.json("workspaces/alpha/calibration.json")["standing"] == "unreliable"


def test_typed_checks_leave_nothing_to_calibrate(project):
    project.add_skill("alpha")
    finished = project.doit("calibrate")
    assert finished.code == 0
    assert "nothing to calibrate" in finished.output


def test_a_new_judge_rules_on_the_labelled_outputs_of_an_earlier_version(project, server):
    project.build("benchmark")
    labels = [
        {"output_hash": run["output_hash"], "assertion": FRUIT, "passed": run["arm"] == "with_skill"}
        for run in project.json("workspaces/alpha/benchmark.json")["runs"]
    ]
    stray = {"output_hash": "gone", "assertion": FRUIT, "passed": True}
    project.write("workspaces/alpha/iteration-1/feedback.json", {"labels": [*labels, stray]})
    project.build("calibrate", "card")
    assert "standing: trusted" in project.text("skill-cards/alpha-v0.1.0.md")

    project.add_skill("alpha", body="Be brief.", cases=make_cases("alpha", 6, prose=True))
    project.configure(judge_model="openai/judge-2")
    server.script = lambda request: (
        ruling(request, lambda text, run: False) if request.model == "judge-2" else obedient(request)
    )
    project.build("card")
    assert "trusted" not in project.text("skill-cards/alpha-v0.1.0.md"), "a standing is not inherited"
    assert project.doit("calibrate", "offline=1").code == 3
    assert [request.model for request in project.build("calibrate")] == ["judge-2"] * 6
    found = project.json("workspaces/alpha/calibration.json")
    names = ("labels", "unused_labels", "true_positive_rate", "kappa", "standing")
    assert [found[name] for name in names] == [12, 1, 0, 0, "unreliable"]


def test_a_mistake_in_a_label_is_named_with_its_place(project):
    label = {"output_hash": "abc", "assertion": FRUIT, "passed": "yes"}
    project.write("workspaces/alpha/iteration-1/feedback.json", {"labels": [label]})
    finished = project.doit("calibrate")
    assert finished.code == 2
    assert "iteration-1/feedback.json, labels[0].passed: give true or false" in finished.output
    assert "delete" not in finished.output and "nothing to calibrate" not in finished.output
