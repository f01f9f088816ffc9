import pytest

from skilleval.execution.records import Environment
from skilleval.execution.sandbox.backend_choice import sandbox_name
from tests.suites.formats.helpers import findings, only_suite, paths, verdicts

SUITE = """
    defaults: {timeout: 60}
    tasks:
      - name: tidy
        instruction: task.txt
        workspace:
          - {src: fixtures/app.js, dest: src/app.js}
          - {src: bin/tidy, dest: /usr/local/bin/tidy, chmod: "+x"}
        graders:
          - {type: deterministic, run: bash graders/score.sh, weight: 0.70}
          - {type: llm_rubric, rubric: It is tidy., weight: 0.3}
      - $import: more/*.yaml
        docker: {base: "python:3.12"}
    """
FILES = {
    "eval.yaml": SUITE,
    "task.txt": "Tidy it.\n",
    "fixtures/app.js": "var a",
    "bin/tidy": "echo",
    "graders/score.sh": (
        'test -f mute && exit; test -f done && s=0.75; echo "log {\\"score\\": ${s:-0.25}}"; exit 3'
    ),
    "more/a.yaml": {
        "name": "more",
        "instruction": "Go.",
        "graders": [{"type": "deterministic", "setup": "pip install x", "run": "true"}],
    },
}


def test_tasks_keep_their_files_weights_and_image(tmp_path):
    tidy, more = only_suite(tmp_path, FILES).cases
    assert (tidy.prompt, tidy.world.limits.max_seconds, tidy.pass_rule.averaged) == ("Tidy it.", 60, True)
    assert (paths(tidy.world.workspace), paths(tidy.world.mocks.commands)) == (["src/app.js"], ["tidy"])
    assert [each.weight for each in tidy.assertions] == [0.7, 0.3] and tidy.assertions[1].params["fractional"]
    assert not tidy.world.environment.needs_container
    assert (
        more.world.environment.dockerfile.text == "FROM python:3.12\nWORKDIR /workspace\nRUN pip install x\n"
    )


def test_the_printed_score_is_the_result_whatever_the_exit_code(tmp_path):
    if not sandbox_name(Environment()):
        pytest.skip("no sandbox")
    case = only_suite(tmp_path, FILES).cases[0]
    runs = [{"done": ""}, {"graders/score.sh": "echo '{\"score\": 1}'"}, {"mute": ""}]
    found = [verdict for files in runs for verdict in verdicts(case, files=files)]
    assert [(each.passed, each.score) for each in found] == [(True, 0.75), (False, 0.25), (False, 0)]


def test_what_prepares_a_trial_is_kept_or_else_named(tmp_path):
    suite = """
        defaults: {env: {A: a, B: b}, trialConfig: {setup: git init}, workspace: [{dest: a.txt, content: a}]}
        tasks:
          - name: one
            instruction: Go.
            trialConfig: {setup: more.sh, env: {B: c}}
            graders: &graders
              - {type: llm_rubric, rubric: It is tidy.}
              - {type: deterministic, run: python3 /Users/someone/graders/check.py}
          - {name: two, instruction: Go., graders: *graders, environment: {mounts: ["~/.config:/config"]}}
        """
    found = only_suite(tmp_path, {"eval.yaml": suite, "more.sh": "touch b"})
    (case,) = found.cases
    assert (case.setup, paths(case.world.workspace)) == ("(git init\n) && (touch b\n)", ["a.txt"])
    assert case.world.environment.variables == {"A": "a", "B": "c"}
    assert "outside the repository" in findings(found, "check-ungraded")[0][2]
    assert "mounts" in found.skipped[0].reason
