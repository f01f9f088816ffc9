import json
import shutil

import pytest

from benchmarks.peer_verdicts.ours import RECORDED, our_verdicts, write_suite
from skilleval.execution.records import Environment
from skilleval.execution.sandbox.backend_choice import sandbox_name
from tests.suites.formats.helpers import findings, only_suite, passes, queries, read, skill

CHECK = [{"type": "contains", "value": "x"}]


def suite_with(tmp_path, files=None, **config):
    config = {"prompts": ["{{q}}"], "tests": [{"vars": {"q": "Go."}, "assert": CHECK}], **config}
    return only_suite(tmp_path, {"tests/promptfooconfig.yaml": config, **(files or {})})


@pytest.mark.parametrize("tool", ["promptfoo", "Vally"])
def test_saved_outputs_get_the_verdicts_that_the_tool_itself_gave(tmp_path, tool):
    """Those that start a program are left to the benchmark."""
    write_suite(tmp_path / "any", tool)
    ours = our_verdicts(
        tmp_path / "any",
        lambda case: (
            not any("language" in each.params or "command" in each.params for each in case.assertions)
        ),
    )
    theirs = json.loads(RECORDED.read_text(encoding="utf-8"))[tool]
    assert len(ours) > 400 and ours == {name: theirs[name] for name in ours}


@pytest.mark.parametrize(
    ("prompts", "files"),
    [
        (["{{skill}}\n{{q}}", "No skill: {{q}}"], {}),
        (
            ["file://chat.json"],
            {
                "tests/chat.json": (
                    '[{"role": "system", "content": {{skill | dump}}}, {"role": "user", "content": "{{q}}"}]'
                )
            },
        ),
        (["file://../SKILL.md"], {}),
        (["file://build.js:make"], {}),
    ],
)
def test_a_pasted_skill_never_reaches_the_prompt(tmp_path, prompts, files):
    (case,) = suite_with(
        tmp_path, files, prompts=prompts, defaultTest={"vars": {"skill": "file://../SKILL.md"}}
    ).cases
    assert (case.prompt, case.world.system_prompt) == ("Go.", None)


def test_one_configuration_is_shared_out_among_skills(tmp_path):
    def test(q, **more):
        return {"vars": {"q": q, **more.pop("vars", {})}, "assert": CHECK, **more}

    files = {
        "skills/pdf/SKILL.md": skill("pdf"),
        "skills/sql/SKILL.md": skill("sql"),
        "evals/promptfooconfig.yaml": {
            "prompts": ["{{q}}"],
            "tests": ["file://cases/*.yaml", "file://cases/sql.csv"],
        },
        "evals/cases/all.yaml": [
            test("By path", vars={"skill_path": "pdf/SKILL.md"}),
            test(["By", "metadata"], metadata={"skill": "sql"}),
            {
                "vars": {"q": "Used"},
                "assert": [
                    *CHECK,
                    {"type": "skill-used", "value": "kit:pdf"},
                    {"type": "not-skill-used", "value": ["sql"]},
                ],
            },
        ],
        "evals/cases/sql.csv": "q,__expected1,__expected2\nBy name,icontains: A,yes\n",
    }
    found = {slug: suite for slug, (_, suite) in read(tmp_path, files).items()}
    assert [case.prompt for case in found["pdf"].cases] == ["By path", "Used"]
    assert [case.prompt for case in found["sql"].cases] == ["By", "metadata", "By name"]
    assert (queries(found["pdf"]), queries(found["sql"])) == ([("Used", True)], [("Used", False)])
    assert passes(found["sql"].cases[2], "a") == [True, False]


def test_judged_assertions_keep_their_thresholds_and_negation(tmp_path):
    asserts = [
        {"type": "g-eval", "value": "About {{q}}"},
        {"type": "not-llm-rubric", "value": "Rude"},
        {"$ref": "#/assertionTemplates/t"},
    ]
    suite = suite_with(
        tmp_path,
        tests=[{"vars": {"q": "tea"}, "assert": asserts}],
        assertionTemplates={"t": {"type": "cost", "threshold": 1}},
    )
    scored, negated, cost = suite.cases[0].assertions
    assert (scored.text, scored.params["threshold"], scored.params["scale"]) == ("About tea", 7, 10)
    assert (negated.text, negated.params, cost.kind) == ("Rude", {"negate": True}, "unsupported")


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_a_script_runs_in_the_sandbox_with_what_it_imports(tmp_path, language):
    if not sandbox_name(Environment()) or (
        language == "javascript" and not shutil.which("node", path="/usr/bin:/usr/local/bin")
    ):
        pytest.skip("no sandbox, or no Node in it")
    files = {
        "tests/check.py": "from words import WORD\ndef get_assert(text, context):\n    return WORD in text",
        "tests/words.py": "WORD = 'tea'",
        "tests/check.js": "module.exports = (output) => output.includes(require('./words'));",
        "tests/words.js": "module.exports = 'tea';",
    }
    asserts = [{"type": language, "value": f"file://check.{'py' if language == 'python' else 'js'}"}]
    (case,) = suite_with(tmp_path, files, tests=[{"vars": {"q": "Go."}, "assert": asserts}]).cases
    assert (passes(case, "tea"), passes(case, "coffee")) == ([True], [False])


@pytest.mark.parametrize(
    "template",
    [
        "{{ range(10**9) | list }}",
        "{{ q.__class__() }}",
        "{{ env.KEY }}",
        "{% for a in q %}{% for b in q %}{% endfor %}{% endfor %}",
        "{% if",
    ],
)
def test_a_template_runs_no_code_and_reads_no_environment(tmp_path, template):
    suite = suite_with(tmp_path, prompts=[template])
    assert not suite.cases and "template" in findings(suite, "case-skipped")[0][2]


def test_a_setting_is_not_taken_for_the_message_of_a_prompt_that_a_program_builds(tmp_path):
    tests = [{"vars": {"auto_fix": "false"}, "assert": CHECK}]
    suite = suite_with(tmp_path, prompts=["file://build.js"], tests=tests)
    assert not suite.cases and "a program builds its prompt" in suite.skipped[0].reason
