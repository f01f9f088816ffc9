import json

import pytest
import yaml
from msgspec.structs import replace

from skilleval.project.errors import UserError
from skilleval.project.paths import Project
from skilleval.skills.entry import SkillEntry
from skilleval.suites.reader import read_entry
from skilleval.suites.suite import Suite, TextRule, TriggerQuery
from tests.support.folders import write_skill, write_tree

CASE = {"prompt": "Do it", "assertions": ["Is done"]}
QUERIES = [{"query": "Own", "should_trigger": True}]
RULE_CASE = """\
id: scope
routing: should_not_trigger
input: Fix a typo
rules:
  - {kind: file_exists, path: references/a.md}
  - {kind: description_excludes_all, terms: [weather, no]}
"""
MATRIX = """\
| ID | Prompt | Should Trigger | Actual Trigger | Failure Type | Notes |
|---|---|---|---|---|---|
| 1 | "Own" | yes | no | false negative | |
| 2 | a \\| b | No | pending | | |
| 3 | Unsure | maybe | | | |

| 4 | Below a gap | yes | | | |
"""


def read_suite(folder, project=None, slug="", own_cases=True):
    return read_entry(SkillEntry(slug, folder, "", designed_cases=not own_cases), project)[1]


def found(suite):
    return [(finding.rule, finding.file) for finding in suite.findings]


def with_files(*paths):
    return {"evals/evals.json": [{**CASE, "files": list(paths)}, CASE]}


def test_a_skill_with_no_eval_files_has_an_empty_suite(tmp_path):
    assert read_suite(write_skill(tmp_path, {})) == Suite()


@pytest.mark.parametrize(
    "name", ["evals/evals.json", "evals/eval.json", "evals.json", "evals/cases/1.yaml", "evals/more.yml"]
)
def test_cases_are_found_in_every_usual_place(tmp_path, name):
    suite = read_suite(write_skill(tmp_path, {name: CASE}))
    assert ([case.id for case in suite.cases], suite.case_files, suite.findings) == (["1"], (name,), ())


@pytest.mark.parametrize("ending", ["json", "yaml"])
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_how_and_where_a_suite_is_saved_changes_nothing(tmp_path, ending, bom, newline):
    checks = ["contains 'резюме'", {"type": "contains_any", "values": ["索引", "no", "1.10"]}, "يذكر التاريخ"]
    data = {
        "evals": [
            {"id": "été 1", "prompt": "整理：\n\n🙂 one\n", "files": ["dé jà.csv"], "assertions": checks}
        ]
    }
    saved = (
        json.dumps(data, indent=1, ensure_ascii=False)
        if ending == "json"
        else yaml.dump(data, allow_unicode=True)
    )
    fixture = {"evals/dé jà.csv": "a,b\n"}
    clean = read_suite(write_skill(tmp_path, {"evals/evals.json": json.dumps(data), **fixture}))
    folder = write_skill(
        tmp_path / "mes compétences", {f"evals/evals.{ending}": bom + saved.replace("\n", newline), **fixture}
    )
    assert replace(read_suite(folder), case_files=clean.case_files) == clean
    assert (clean.cases[0].prompt, clean.cases[0].files[0].path) == ("整理：\n\n🙂 one\n", "dé jà.csv")


def test_trigger_sets_rule_cases_and_a_matrix_join_up(tmp_path):
    files = {
        "evals/triggers.json": QUERIES,
        "evals/cases/scope.yaml": RULE_CASE,
        "activation-matrix.md": MATRIX,
    }
    suite = read_suite(write_skill(tmp_path, files))
    assert suite.trigger_queries == (
        TriggerQuery("Own", True, observed=False),
        TriggerQuery("a | b", False),
        TriggerQuery("Fix a typo", False),
    )
    assert suite.rule_cases[0].rules == (
        TextRule("file_exists", "references/a.md"),
        TextRule("description_excludes_all", terms=("weather", "no")),
    )
    assert (suite.written_cases, suite.written_assertions) == (0, 0)
    assert [finding.line for finding in suite.findings if finding.rule == "trigger-unreadable"] == [5, 7]


def test_only_results_samples_and_inputs_are_passed_over_in_silence(tmp_path):
    silent = {
        "evals/benchmark.json": {"cases": [CASE]},
        "evals/old.json": {"results": []},
        "evals/samples/1.md": "",
    }
    inputs = {"evals/questions.json": [{"question": "Why?"}], "evals/broken.json": "{"}
    named = {"evals/config.json": {"a": 1}, "evals/grade.py": "", "evals/half.json": "{"}
    suite = read_suite(write_skill(tmp_path, {**with_files(*inputs), **silent, **inputs, **named}))
    assert len(suite.cases) == 2
    assert sorted(found(suite)) == [("file-passed-over", name) for name in named]


def test_a_suite_shipped_twice_counts_once(tmp_path):
    suite = read_suite(write_skill(tmp_path, {"evals.json": [CASE], "evals/evals.json": [CASE]}))
    assert (suite.written_cases, found(suite)) == (1, [("file-passed-over", "evals/evals.json")])


@pytest.mark.parametrize("name", ["evals/evals.json", "evals/trigger-set.json"])
def test_a_broken_suite_is_an_error(tmp_path, name):
    with pytest.raises(UserError, match=f"{name}, line 1: a trailing comma"):
        read_suite(write_skill(tmp_path, {name: "[{},]"}))


@pytest.mark.parametrize(
    ("given", "own_cases", "prompts", "queries"),
    [
        ({"evals": [{**CASE, "prompt": "New"}]}, True, ["New"], ["Own"]),
        ({"should_trigger": ["New"]}, True, ["Do it"], ["New"]),
        ({"designed_by": "m", "evals": [CASE], "should_trigger": ["New"]}, True, ["Do it"], ["New", "Own"]),
        ({"evals": []}, False, [], []),
    ],
)
def test_the_projects_file_takes_the_place_of_the_skills(tmp_path, given, own_cases, prompts, queries):
    folder = write_skill(tmp_path, {"evals/evals.json": [CASE], "evals/triggers.json": QUERIES})
    write_tree(tmp_path, {"evals/notes.json": given})
    suite = read_suite(folder, Project(tmp_path), "notes", own_cases)
    assert [case.prompt for case in suite.cases] == prompts
    assert [query.query for query in suite.trigger_queries] == queries
    assert ("designed-instead" if "designed_by" in given else "cases-set-aside") in dict(found(suite))


def test_two_project_files_for_one_skill_are_an_error(tmp_path):
    write_tree(tmp_path, {"evals/notes.json": [CASE], "evals/notes.yaml": [CASE]})
    with pytest.raises(UserError, match="both hold this skill's cases"):
        read_suite(write_skill(tmp_path, {}), Project(tmp_path), "notes")


def test_input_files_come_from_each_root_and_keep_their_written_path(tmp_path):
    written = ["a.txt", {"path": "files\\b.txt"}, "shared/c.txt", "evals/repo/", "skills/notes/a.txt"]
    own = {"a.txt": "a", "evals/files/b.txt": "b", "evals/repo/.env": "e", "evals/repo/x/d.txt": "d"}
    folder = write_skill(tmp_path, {**with_files(*written, {"path": "f.txt", "content": "é"}), **own})
    write_tree(tmp_path, {"shared/c.txt": "c"})
    suite = read_suite(folder, Project(tmp_path), "notes")
    assert {file.path: file.text for file in suite.cases[0].files} == {
        "a.txt": "a",
        "files/b.txt": "b",
        "shared/c.txt": "c",
        "evals/repo/.env": "e",
        "evals/repo/x/d.txt": "d",
        "skills/notes/a.txt": "a",
        "f.txt": "é",
    }
    assert "shared/c.txt" in suite.outside_inputs


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("absent.csv", "is missing"),
        ("../../outside.txt", "lies outside"),
        ("link.txt", "lies outside"),
        ("/data/a.csv", "lies outside"),
        ({"path": "../a.txt", "content": "x"}, "lies outside"),
        ("evals/evals.json", "holds assertions"),
        ("evals/samples/1.md", "holds assertions"),
        (".", "the baseline must not see"),
        (".env", "may hold keys"),
        (".npmrc", "hidden file"),
        ("evals/models.json", "settings or results"),
        ("workspaces/notes/cases.json", "settings or results"),
        ("evals/other.yaml", "keeps its suites"),
    ],
)
def test_an_unusable_input_skips_that_case_alone(tmp_path, path, reason):
    private = [
        ".env",
        ".npmrc",
        "evals/models.json",
        "evals/other.yaml",
        "workspaces/notes/cases.json",
        "../outside.txt",
    ]
    root = write_tree(tmp_path / "project", dict.fromkeys(private, "private"))
    folder = write_skill(root, {**with_files(path), "evals/samples/1.md": "answer"})
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    suite = read_suite(folder, Project(root), "notes")
    assert ([case.id for case in suite.cases], suite.written_cases) == (["2"], 2)
    assert reason in suite.skipped[0].reason
    assert suite.findings[0].message.startswith('case "1" is skipped')


def test_a_folder_of_inputs_leaves_out_the_exam(tmp_path):
    files = {**with_files("evals"), "evals/a.csv": "a", "evals/more.json": [{**CASE, "id": "more"}]}
    suite = read_suite(write_skill(tmp_path, files))
    assert [file.path for file in suite.cases[0].files] == ["evals/a.csv"]
    assert ("input-withheld", "evals/evals.json") in found(suite)


def test_a_fetched_skills_case_cannot_take_the_projects_files(tmp_path):
    write_tree(tmp_path, {"plans.txt": "private"})
    folder = write_skill(
        tmp_path / "workspaces/.store/sources/abc", {**with_files("plans.txt"), "a.txt": "a"}
    )
    assert [case.id for case in read_suite(folder, Project(tmp_path), "notes").skipped] == ["1"]
    write_tree(tmp_path, {"evals/notes.json": [{**CASE, "files": ["plans.txt", "a.txt"]}]})
    assert [file.text for file in read_suite(folder, Project(tmp_path), "notes").cases[0].files] == [
        "private",
        "a",
    ]


def test_a_skill_at_the_projects_root_does_not_take_another_skills_cases(tmp_path):
    project = {"dodo.py": "", "evals/models.json": {}, "evals/other.json": [{**CASE, "prompt": "Other"}]}
    folder = write_skill(
        tmp_path, {**project, "evals/evals.json": [CASE], "inner/evals/evals.json": [CASE] * 2}
    )
    assert [case.prompt for case in read_suite(folder, Project(folder), "notes").cases] == ["Do it"]


def test_a_case_that_lists_skill_md_runs_without_it(tmp_path):
    suite = read_suite(write_skill(tmp_path, {**with_files("SKILL.md", "a.txt"), "a.txt": "a"}))
    assert [file.path for file in suite.cases[0].files] == ["a.txt"]
    assert found(suite) == [("input-withheld", "evals/evals.json")]


def test_an_input_written_under_the_skills_former_name_is_found(tmp_path):
    suite = read_suite(write_skill(tmp_path, {**with_files("old/evals/a.txt"), "evals/a.txt": "a"}))
    assert [(file.path, file.text) for file in suite.cases[0].files] == [("old/evals/a.txt", "a")]
