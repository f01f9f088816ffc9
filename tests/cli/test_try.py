import json
import signal
import subprocess
import sys

import pytest

from tests.support.project import RULE, make_cases, obedient
from tests.support.server import call, error


@pytest.fixture
def skill(project):
    project.add_skill("alpha", cases=make_cases("alpha", prose=True))
    return project


def saving(request):
    if request.model == "model" and request.messages[-1]["role"] != "tool":
        return call("write_file", path="notes/plan.txt", content="one\ntwo")
    return obedient(request)


def test_it_shows_one_case_whole_and_the_same_again_from_the_store(skill):
    skill.server.script = saving
    first, second = (skill.skilleval("try", "skills/alpha", "--case", "case-2") for _ in range(2))
    assert first.code == second.code == 0
    assert len(skill.server.take()) == 3
    shown = first.output.splitlines()
    assert shown[0] == "alpha, case case-2, with the skill, on openai/model"
    assert shown[1:3] == ["  > write_file path=notes/plan.txt content=one", "  > two"]
    assert first.output.count("Answer to: Question 2 about alpha? BANANA") == 1
    assert "  pass     It names a fruit." in shown
    assert skill.text(next(line for line in shown if line.startswith("  wrote")).split()[1]) == "one\ntwo"
    assert second.output.splitlines()[:-1] == shown[:-1]


def test_it_leaves_cards_and_iterations_alone_and_a_build_reuses_its_run(skill):
    skill.build()
    skill.add_skill("alpha", f"{RULE} Edited.", cases=make_cases("alpha", prose=True))
    before = skill.snapshot()
    assert skill.skilleval("try", "alpha").code == 0
    changed = {path for path, file in skill.snapshot().items() if before.get(path) != file}
    assert all(path.startswith(("workspaces/.store", "workspaces/.build")) for path in changed)
    assert (len(skill.server.take()), len(skill.build())) == (1, 5)


def test_json_has_both_arms_and_only_the_skills_failure_is_exit_1(skill):
    finished = skill.skilleval("try", "alpha", "--baseline", "--json")
    runs = json.loads(finished.output[finished.output.index("{\n") :])["runs"]
    assert finished.code == 0
    assert [(run["case"], run["arm"], run["expectations"][0]["passed"]) for run in runs] == [
        ("case-1", "with_skill", True),
        ("case-1", "without_skill", False),
    ]
    assert runs[0]["answer"].endswith("BANANA")
    skill.add_skill("alpha", "Nothing of use.")
    finished = skill.skilleval("try", "alpha")
    assert (finished.code, "FAIL" in finished.output) == (1, True)


def test_a_prompt_of_the_moment_needs_no_case_and_cannot_drive_the_terminal(project):
    project.add_skill("alpha", cases=[])
    finished = project.skilleval("try", "alpha", "--prompt", "Hi \x1b[2J")
    assert (finished.code, len(project.server.take())) == (0, 1)
    assert "Hi \\x1b[2J BANANA" in finished.output


def test_a_prompt_of_the_moment_has_the_tools_that_every_case_has(project):
    cases = make_cases("alpha")
    cases[0]["mocks"] = {"tools": [{"name": "own", "returns": "1"}]}
    project.add_skill("alpha", cases=cases, mocks={"tools": [{"name": "shared", "returns": "1"}]})
    project.skilleval("try", "alpha", "--prompt", "Hi")
    [request] = project.server.take()
    assert ("shared" in request.tools, "own" in request.tools) == (True, False)


def test_a_plugins_folder_stands_for_the_plugin(project):
    project.write("kit/.claude-plugin/plugin.json", {"name": "kit"})
    project.write("kit/evals/evals.json", make_cases("kit"))
    for name in ("a", "b"):
        project.write(
            f"kit/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: Does {name}.\n---\nWork."
        )
    assert "kit, case case-1" in project.skilleval("try", "kit").output


@pytest.mark.parametrize(
    ("words", "hint"), [(["alpha", "--case", "case2"], 'did you mean "case-2"'), (["alpah"], '"alpha"')]
)
def test_a_wrong_name_gets_a_hint_and_no_call(skill, words, hint):
    finished = skill.skilleval("try", *words)
    assert (finished.code, hint in finished.output, skill.server.take()) == (2, True, [])


def test_a_refused_request_is_incomplete_and_no_failure(skill):
    skill.server.script = lambda request: error(400, "bad request")
    finished = skill.skilleval("try", "alpha")
    assert (finished.code, "FAIL" in finished.output, "bad request" in finished.output) == (3, False, True)


def test_watch_runs_again_on_each_save_and_outlives_a_broken_file(skill):
    process = subprocess.Popen(
        [sys.executable, "-m", "skilleval", "try", "alpha", "--watch"],
        cwd=skill.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )

    def next_try():
        return "".join(
            iter(lambda: process.stdout.readline() or 1 / 0, "Watching for a save. Ctrl-C stops.\n")
        )

    with process:
        try:
            assert "FAIL" not in next_try()
            suite = skill.text("evals/alpha.json")
            skill.write("evals/alpha.json", suite[:40])
            assert "error: " in next_try()
            skill.write("evals/alpha.json", suite.replace("BANANA", "CHERRY"))
            assert "FAIL" in next_try()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
