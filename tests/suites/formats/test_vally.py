import pytest

from skilleval.execution.records import Environment
from skilleval.execution.sandbox.backend_choice import sandbox_name
from tests.suites.formats.helpers import findings, only_suite, passes, paths, queries


def test_a_stimulus_keeps_its_environment_judge_and_weights(tmp_path):
    files = {
        ".vally.yaml": "environments:\n  base: {commands: [git init], env: {A: '1'}}",
        "evals/data.txt": "1",
        "evals/eval.yaml": """
            environment: base
            defaults: {timeout: 2m}
            scoring: {threshold: 0.80, weights: {prompt: 0.6, output-contains: 0.4}}
            stimuli:
              - name: one
                turns: [Start., Go on.]
                environment: {files: [{src: data.txt, dest: in/data.txt}], commands: [touch a]}
                rubric: [It is right., It is short.]
                graders:
                  - {type: skill-invocation, config: {required: [notes]}}
                  - {type: prompt, config: {threshold: 0.6}}
                  - {type: output-contains, config: {substring: a}}
                  - {type: output-contains, config: {substring: b}}
                  - {type: custom-metrics}
              - name: cloned
                prompt: Go.
                environment: {git: {type: clone, url: x}}
                graders: [{type: completed}]
            """,
    }
    suite = only_suite(tmp_path, files)
    (case,) = suite.cases
    assert (case.prompt, case.world.turns, case.world.limits.max_seconds) == ("Start.", ("Go on.",), 120)
    assert paths(case.world.workspace) == ["in/data.txt"] and case.world.environment.variables == {"A": "1"}
    assert case.setup == "(git init\n) && (touch a\n)" and case.pass_rule.threshold == 0.8
    assert [each.weight for each in case.assertions] == [0.6, 0.2, 0.2, 0]
    # Of 1 to 5, a 3 is a half and a 4 three quarters.
    assert case.assertions[0].params == {"scale": 5, "threshold": 4, "low": 1, "fractional": True}
    assert case.assertions[0].text == "- It is right.\n- It is short."
    assert queries(suite) == [("Start.", True)]
    assert [line for _, line, _ in findings(suite, "check-ungraded")] == [14]
    assert [(each.id, each.reason) for each in suite.skipped] == [("cloned", "it needs a git checkout")]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, [True, False, True]),
        ({"files": {"a.txt": "one\ntwo\n"}}, [True, False, True]),
        ({"files": {"a.txt": "one\ntwo\nthree\n"}}, [False, True, True]),
        ({"files": {"new.txt": ""}}, [False, False, True]),
        ({"deleted": ("a.txt",)}, [False, False, False]),
    ],
)
def test_diff_graders_see_what_the_run_changed(tmp_path, change, expected):
    suite = """
        stimuli:
          - prompt: Go.
            environment: {files: [{src: a.txt, dest: a.txt}]}
            graders:
              - {type: diff-empty}
              - {type: diff-contains, config: {value: +three}}
              - {type: diff-not-contains, config: {pattern: "(?m)^-two$"}}
        """
    (case,) = only_suite(tmp_path, {"evals/eval.yaml": suite, "evals/a.txt": "one\ntwo\n"}).cases
    assert passes(case, **change) == expected


def test_file_graders_see_what_the_set_up_made_and_the_run_left_alone(tmp_path):
    if not sandbox_name(Environment()):
        pytest.skip("no sandbox")
    suite = """
        stimuli:
          - prompt: Go.
            environment: {commands: ["mkdir src && echo kept > src/a.py"]}
            graders:
              - {type: file-exists, config: {path: src/a.py}}
              - {type: file-contains, config: {path: "**/*.py", value: kept}}
              - {type: file-not-exists, config: {path: "other/*"}}
        """
    (case,) = only_suite(tmp_path, {"evals/eval.yaml": suite}).cases
    assert passes(case) == [True, True, True]
    assert passes(case, files={"other/b": ""}, deleted=("src/a.py",)) == [False, False, False]
