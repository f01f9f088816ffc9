"""The keys that set a case's world."""

import pytest
import yaml
from jsonschema import Draft202012Validator

from skilleval.project.paths import Project
from skilleval.skills.entry import SkillEntry
from skilleval.suites.reader import parse_suite, read_entry
from skilleval.suites.suite import PastCall, Turn
from skilleval.suites.world import CaseLimits
from skilleval.suites.writing import suite_document
from tests.suites.test_dialects import SCHEMA
from tests.support.folders import write_skill, write_tree

CASE = {"prompt": "Do it", "assertions": ["Is done"]}
SUITE = """\
environment: {python: [openpyxl==3.1.5, pytest], variables: {REGION: eu, DEBUG: 1}}
companions: [plans]
limits: {seconds: 60}
evals:
  - prompt: Fix the totals.
    workspace: fixtures/calc
    environment: {python: [pytest==8.0.0], variables: {REGION: us}}
    limits: {turns: 5}
    user: You run the finance team.
    turns: [Now file a ticket.]
    mocks:
      commands: {gh: mocks/gh}
      tools:
        - {name: mcp__jira__create, parameters: {type: object}, returns: {key: OPS-1}}
        - {name: search, command: python3 evals/search.py}
    mcp_servers: {wiki: {command: [python3, servers/wiki.py]}}
    solution: answers/fix.sh
    assertions:
      - {type: command, command: pytest -q, files: [hidden/test_calc.py], weight: 3}
  - {prompt: Say hello., assertions: [Greets]}
"""
NAMED = {
    "fixtures/calc/src/calc.py": "wrong",
    "mocks/gh": "\ufeffecho ok\r\n",
    "evals/search.py": "print()",
    "servers/wiki.py": "import pages",
    "servers/pages.py": "PAGES = []",
    "answers/fix.sh": "cp calc.py src",
    "answers/calc.py": "right",
    "hidden/test_calc.py": "assert",
}


def read(folder, project=None):
    return read_entry(SkillEntry(folder.name, folder, folder.name), project)


def paths(files):
    return [file.path for file in files]


def write_plans(root, files=None):
    return write_tree(root / "plans", {"SKILL.md": "---\nname: plans\n---\nPlan.", **(files or {})})


@pytest.fixture
def folder(tmp_path):
    write_plans(tmp_path)
    return write_skill(tmp_path, {"evals/evals.yaml": SUITE, "guide.md": "ours", **NAMED})


def test_every_key_is_read_and_a_case_adds_to_what_the_file_sets(folder):
    Draft202012Validator(SCHEMA).validate(yaml.safe_load(SUITE))
    suite = read(folder)[1]
    case, plain = suite.cases
    world = case.world
    assert suite.findings == ()
    assert (paths(world.workspace), case.files) == (["src/calc.py"], ())
    assert world.environment.python == ("openpyxl==3.1.5", "pytest==8.0.0")
    assert world.environment.variables == {"REGION": "us", "DEBUG": "1"}
    assert (world.limits, world.turns) == (CaseLimits(5, 60), ("Now file a ticket.",))
    assert world.user == "You run the finance team."
    [gh], (jira, search), [wiki] = world.mocks.commands, world.mocks.tools, world.mcp_servers
    assert (gh.path, gh.content, gh.executable) == ("gh", b"#!/usr/bin/env sh\necho ok\n", True)
    assert (jira.returns, paths(search.files)) == ('{"key": "OPS-1"}', ["evals/search.py"])
    assert paths(wiki.files) == ["servers/pages.py", "servers/wiki.py"]
    assert (case.solution.script, paths(case.solution.files)) == ("fix.sh", ["fix.sh", "calc.py"])
    assert (paths(case.assertions[0].files), case.assertions[0].weight) == (["test_calc.py"], 3)
    assert [companion.skill.name for companion in plain.world.companions] == ["plans"]
    assert (plain.world.environment.python, plain.world.user) == (("openpyxl==3.1.5", "pytest"), None)


def test_what_the_keys_name_is_no_part_of_the_skill(folder):
    assert paths(read(folder)[0].files) == ["guide.md"]


@pytest.mark.parametrize("path", [*NAMED, "../plans/SKILL.md"])
def test_a_run_depends_on_the_content_of_its_world_and_not_on_how_it_is_graded(folder, path):
    before = read(folder)[1].cases[0].input_fingerprint
    (folder / path).write_text((folder / path).read_text() + "\n# edited")
    is_graders = path.startswith(("answers/", "hidden/"))
    assert (read(folder)[1].cases[0].input_fingerprint == before) == is_graders


def test_a_solution_and_hidden_tests_do_not_come_with_the_folder_that_holds_them(tmp_path):
    check = {"type": "command", "command": "pytest", "files": ["evals/repo/test_all.py"]}
    cases = [
        {**CASE, "workspace": "evals/repo"},
        {**CASE, "solution": "evals/repo/fix.sh", "assertions": [check]},
    ]
    repository = {f"evals/repo/{name}": "text" for name in ("calc.py", "fix.sh", "test_all.py")}
    suite = read(write_skill(tmp_path, {"evals/evals.json": cases, **repository}))[1]
    assert paths(suite.cases[0].world.workspace) == ["calc.py"]
    assert paths(suite.cases[1].assertions[0].files) == ["test_all.py"]
    assert [finding.rule for finding in suite.findings] == ["input-withheld"] * 2


def test_a_workspace_or_a_build_context_never_holds_the_skill(tmp_path):
    folder = write_skill(tmp_path / "app", {"references/method.md": "", "Dockerfile": "FROM scratch"})
    cases = [{**CASE, "workspace": "app"}, {**CASE, "environment": {"dockerfile": "Dockerfile"}}]
    write_tree(tmp_path, {"evals/notes.json": cases, "app/main.py": ""})
    first, second = read(folder, Project(tmp_path))[1].cases
    assert (paths(first.world.workspace), second.world.environment.dockerfile.context) == (["main.py"], ())


def test_a_dockerfile_brings_its_folder(tmp_path):
    case = {**CASE, "environment": {"dockerfile": "evals/box/Dockerfile", "workdir": "/app"}}
    files = {"evals/evals.json": [case], "evals/box/Dockerfile": "FROM scratch", "evals/box/a.txt": ""}
    dockerfile = read(write_skill(tmp_path, files))[1].cases[0].world.environment.dockerfile
    assert (dockerfile.text, paths(dockerfile.context)) == ("FROM scratch", ["Dockerfile", "a.txt"])


def test_a_folder_of_code_among_the_files_gets_no_copies_by_bare_name(tmp_path):
    files = {"evals/calc/tests/test_calc.py": "", "evals/data/a.csv": ""}
    suite = {"evals/evals.json": [{**CASE, "files": ["evals/calc", "evals/data"]}]}
    [case] = read(write_skill(tmp_path, files | suite))[1].cases
    assert (paths(case.world.workspace), paths(case.files)) == (list(files)[:1], list(files)[1:])


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"workspace": "evals/absent"}, '"workspace": "evals/absent" is missing'),
        ({"workspace": "."}, "the baseline must not see"),
        ({"environment": {"python": ["--index-url=x"]}}, "lists packages by name"),
        ({"environment": {"python": "3.12"}}, "lists packages by name"),
        ({"environment": {"image": "a", "dockerfile": "b"}}, "not both"),
        ({"environment": {"image": "--privileged"}}, "not the name of an image"),
        ({"environment": {"variables": {"A=B": "c"}}}, "cannot be an environment variable"),
        ({"limits": {"turns": "many"}}, "a number above 0"),
        ({"companions": ["absent"]}, "is not a skill"),
        ({"companions": ["a\0"]}, "must be text"),
        ({"companions": ["notes"]}, "the skill under test"),
        ({"mocks": {"commands": {"../gh": "#!/bin/sh"}}}, "not the name of a program"),
        ({"mocks": {"commands": {"gh": "evals/gh"}}}, "is missing"),
        ({"mocks": {"commands": ["gh"]}}, "must be an object"),
        ({"mocks": {"tools": [{"name": "a"}]}}, 'either "returns" or "command"'),
        ({"mocks": {"tools": [{"name": "a b", "returns": ""}]}}, "letters, digits"),
        ({"mcp_servers": {"a": {"url": "http://localhost"}}}, "over stdio"),
        ({"mcp_servers": {"a": {"command": "python3 evals/absent.py"}}}, "is missing"),
        ({"assertions": [{"type": "command", "command": "true", "files": ["a.py"]}]}, "is missing"),
    ],
)
def test_a_mistake_in_a_world_skips_that_case_alone(tmp_path, keys, reason):
    suite = read(write_skill(tmp_path, {"evals/evals.json": [CASE | keys, CASE]}))[1]
    assert [case.id for case in suite.cases] == ["2"]
    assert reason in suite.skipped[0].reason


def test_a_solution_that_is_no_script_is_a_finding_and_the_case_runs(tmp_path):
    suite = read(write_skill(tmp_path, {"evals/evals.json": [{**CASE, "solution": "It is 42."}]}))[1]
    assert (suite.cases[0].solution, [each.rule for each in suite.findings]) == (None, ["solution-unusable"])


@pytest.mark.parametrize(
    "answered",
    [
        [
            {
                "role": "assistant",
                "tool_calls": [{"id": "a", "name": "bash", "arguments": {"n": 1}, "result": "ok"}],
            }
        ],
        [
            {
                "role": "assistant",
                "tool_calls": [{"id": "a", "function": {"name": "bash", "arguments": '{"n": 1}'}}],
            },
            {"role": "tool", "content": "ok"},
        ],
    ],
)
def test_history_takes_tool_calls_with_their_results(answered):
    assert parse_suite([{**CASE, "history": answered}], "evals.json").cases[0].history == (
        Turn("assistant", "", (PastCall("a", "bash", '{"n": 1}'),)),
        Turn("tool", "ok", tool_call_id="a"),
    )


def test_a_world_is_written_as_it_is_read():
    script = [{"path": "a.py", "content": "print()"}]
    case = {
        "prompt": "Do it",
        "workspace": script,
        "environment": {
            "python": ["a"],
            "npm": ["@b/c@1"],
            "dockerfile": "FROM a\n",
            "variables": {"A": "1"},
        },
        "limits": {"turns": 3, "seconds": 9},
        "turns": ["More"],
        "user": "You are busy.",
        "mocks": {
            "commands": {"gh": "#!/bin/sh\necho"},
            "tools": [
                {"name": "a", "returns": ""},
                {"name": "b", "command": "python3 a.py", "files": script},
            ],
        },
        "mcp_servers": {"c": {"command": ["python3", "a.py"], "files": script}},
        "solution": "#!/bin/sh\ntrue",
        "history": [{"role": "assistant", "tool_calls": [{"name": "bash", "result": ""}]}],
        "assertions": [
            {"text": "Is rude", "negate": True, "weight": 2, "arm": "both"},
            {"type": "command", "command": "python3 a.py", "files": script},
        ],
    }
    suite = parse_suite([case], "reply")
    document = suite_document(suite)
    Draft202012Validator(SCHEMA).validate(document)
    assert len(suite.cases) == 1
    assert parse_suite(document, "reply").cases == suite.cases


def test_a_script_in_a_folder_that_the_skill_uses_hides_only_itself(tmp_path):
    files = {"SKILL.md": "Run tools/sum.py.", "tools/sum.py": "", "tools/fix.sh": "true"}
    skill, _ = read(
        write_skill(tmp_path, {"evals/evals.json": [{**CASE, "solution": "tools/fix.sh"}], **files})
    )
    assert paths(skill.files) == ["tools/sum.py"]


def test_a_link_to_a_hidden_file_is_hidden(folder):
    (folder / "hint.txt").symlink_to("answers/calc.py")
    assert paths(read(folder)[0].files) == ["guide.md"]


def test_a_limit_may_be_quoted_or_have_a_point():
    suite = parse_suite([{**CASE, "limits": {"turns": 5.0, "seconds": "60"}}], "evals.json")
    assert suite.cases[0].world.limits == CaseLimits(5, 60)
