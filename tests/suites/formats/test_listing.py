import json

import pytest

from skilleval.project.paths import Project
from skilleval.suites.formats import task_index
from skilleval.suites.formats.listing import entries_under, list_skills
from skilleval.suites.reader import read_entry
from tests.suites.formats.helpers import BODY, findings, paths, queries, read, skill, write
from tests.support.project import RULE

TWO = {"skills/pdf/SKILL.md": skill("pdf"), "skills/sql/SKILL.md": skill("sql-writer")}
SCENARIO = {
    "task.md": "Do it.",
    "criteria.json": {"checklist": [{"description": "It is done.", "max_score": 1}]},
}
PROMPTFOO = """
    prompts: ["{{q}}"]
    providers: [echo]
    tests: [{vars: {q: Hi}, assert: [{type: contains, value: x}]}]
    """


def vally(*skills, name="one"):
    grader = {"type": "output-contains", "config": {"substring": "BANANA"}}
    environment = json.dumps({"skills": skills})
    stimulus = json.dumps({"name": name, "prompt": f"Say {name}.", "graders": [grader]})
    return f"environment: {environment}\nstimuli:\n  - {stimulus}\n"


def under(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def cases(root, files):
    return {slug: [case.id for case in suite.cases] for slug, (_, suite) in read(root, files).items()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"evals/x/eval.yaml": vally("../../skills/pdf")}, {"pdf": ["one"], "sql": []}),
        ({"tests/group/sql/eval.yaml": vally()}, {"pdf": [], "sql": ["one"]}),
        ({".github/evals/sql/eval.yaml": vally()}, {"pdf": [], "sql": ["one"]}),
        ({"evals/pdf/basic.yaml": vally(), "evals/sql.yml": vally()}, {"pdf": ["one"], "sql": ["one"]}),
        ({"evals/pdf-eval/eval.yaml": vally()}, {"pdf": ["one"], "sql": []}),
        ({"promptfooconfig.sql.yaml": PROMPTFOO}, {"pdf": [], "sql": ["1"]}),
        ({"evals/pdf/config.yaml": PROMPTFOO}, {"pdf": ["1"], "sql": []}),
        ({"skills/pdf/evals/quality.yaml": PROMPTFOO}, {"pdf": ["1"], "sql": []}),
        ({"evals/pdf.eval.yaml": vally()}, {"pdf": ["one"], "sql": []}),
        ({"evals/x/eval.yaml": "tags: {skill: sql-writer}\n" + vally()}, {"pdf": [], "sql": ["one"]}),
        (
            {".vally.yaml": "paths: {evalFilenames: ['*.spec.yaml']}", "t/sql/a.spec.yaml": vally()},
            {"pdf": [], "sql": ["one"]},
        ),
        ({"evals/x/eval.yaml": vally()}, {"pdf": [], "sql": []}),
        ({"evals/pdf/fixtures/eval.yaml": vally()}, {"pdf": [], "sql": []}),
        ({"skills/pdf/assets/eval.yaml": vally()}, {"pdf": [], "sql": []}),
        (under("evals/sql/s1", SCENARIO), {"pdf": [], "sql": ["s1"]}),
        ({"tile.json": {}, **under("evals/s1", SCENARIO)}, {"pdf": [], "sql": [], "repo": ["s1"]}),
        ({"plugin.json": {}, "evals/eval.yaml": vally("../skills")}, {"pdf": [], "sql": [], "repo": ["one"]}),
        ({"evals/eval.yaml": vally("../skills")}, {"pdf": [], "sql": [], "pdf-and-sql": ["one"]}),
    ],
)
def test_a_task_goes_to_the_skill_that_it_names_or_else_to_the_bundle_around_it(tmp_path, files, expected):
    assert cases(tmp_path / "repo", TWO | files) == expected


def test_the_only_skill_gets_a_suite_unless_it_is_only_installed_there(tmp_path):
    config = {
        "prompts": ["{{q}}"],
        "tests": [{"vars": {"q": "Hi"}, "assert": [{"type": "contains", "value": "x"}]}],
    }
    files = {"promptfooconfig.json": config, **under("evals/s1", SCENARIO)}
    assert cases(tmp_path / "a", files | {"skills/pdf/SKILL.md": skill("pdf")}) == {"pdf": ["s1", "1"]}
    assert cases(tmp_path / "b", files | {".claude/skills/pdf/SKILL.md": skill("pdf")}) == {"pdf": ["s1"]}


def test_other_skills_in_a_task_are_companions_of_the_one_that_it_tests(tmp_path):
    found = read(tmp_path, TWO | {"evals/pdf/eval.yaml": vally("../../skills/pdf", "../../skills/sql")})
    assert [each.skill.name for each in found["pdf"][1].cases[0].world.companions] == ["sql-writer"]
    assert not found["sql"][1].cases


def test_a_skill_named_alone_has_its_suites_from_the_whole_repository(tmp_path):
    write(tmp_path, TWO | {".git/HEAD": "", "evals/pdf/eval.yaml": vally()})
    for named in ("skills/pdf", "evals/pdf"):
        (entry,) = entries_under(tmp_path / named)
        assert [case.id for case in read_entry(entry)[1].cases] == ["one"]


def test_no_file_of_a_suite_is_staged_with_the_skill(tmp_path):
    files = {
        "SKILL.md": skill("notes"),
        "scripts/check.js": "console.log(1)",
        "graders/score.js": "console.log(1)",
        "bin/tool": "echo",
        "rubric.md": "The answer is 42.",
        "eval.yaml": """
            tasks:
              - name: one
                instruction: Go.
                workspace: [{src: bin/tool, dest: tool}]
                graders:
                  - {type: deterministic, run: node graders/score.js scripts/check.js}
                  - {type: llm_rubric, rubric: rubric.md}
            """,
    }
    ((staged, suite),) = read(tmp_path / "notes", files).values()
    assert paths(staged.files) == ["scripts/check.js"]
    assert paths(suite.cases[0].world.workspace) == ["tool"]
    assert paths(suite.cases[0].assertions[0].files) == ["graders/score.js", "scripts/check.js"]


def test_a_suite_cannot_hand_a_run_the_skill_or_what_lies_outside(tmp_path):
    def staging(source):
        return vally("../../skills/pdf").replace(
            '{"skills"', f'{{"files": [{{"src": "{source}", "dest": "x"}}], "skills"'
        )

    write(tmp_path, {"secret.txt": "hidden"})
    for number, source in enumerate(["../../skills", "../../skills/pdf", "../../skills/pdf/SKILL.md"]):
        (case,) = read(tmp_path / str(number), TWO | {"evals/x/eval.yaml": staging(source)})["pdf"][1].cases
        assert not [file for file in case.world.workspace if "name: pdf" in file.text]
    suite = read(tmp_path / "out", TWO | {"evals/x/eval.yaml": staging("../../../secret.txt")})["pdf"][1]
    assert not suite.cases and "outside the repository" in suite.skipped[0].reason
    pasted = vally("../../skills/pdf", name=f"this. {BODY} Then stop")
    assert (
        read(tmp_path / "in", TWO | {"evals/x/eval.yaml": pasted})["pdf"][1].cases[0].prompt
        == "Say this.  Then stop."
    )


def test_lint_lists_unassigned_tasks_with_a_line_that_assigns_them(project):
    write(project.root, TWO | {"checks/eval.yaml": vally()})
    (finding,) = json.loads(project.skilleval("lint", "--json", ".").output)["findings"]
    assert (finding["rule"], finding["file"]) == ("unassigned-tasks", "checks/eval.yaml")
    assert "1 Vally task is not run" in project.doit("list").output
    line = finding["message"].partition(".json: ")[2]
    project.write(
        "evals/skill-registry.json", line.replace("SKILL", "mine").replace("ITS/FOLDER", "skills/sql")
    )
    report = json.loads(project.skilleval("lint", "--json", ".").output)
    assert not report["findings"] and [row["cases"] for row in report["skills"]] == [0, 1]
    assert [entry.slug for entry in list_skills(Project(project.root))] == ["mine", "pdf"]


def test_a_project_in_a_subfolder_discovers_the_repository(tmp_path):
    files = {
        "measure/evals/skill-registry.json": {"discover": [".."]},
        "measure/workspaces/x/SKILL.md": skill("x"),
    }
    write(tmp_path, TWO | files | {"evals/pdf/eval.yaml": vally()})
    project = Project(tmp_path / "measure")
    pdf, sql = list_skills(project)
    assert (pdf.slug, pdf.source, sql.slug) == ("pdf", "../skills/pdf", "sql")
    assert read_entry(pdf, project)[1].outside_inputs == ("../evals/pdf/eval.yaml",)


def test_a_broken_suite_is_an_error_with_its_line_and_the_others_run(project):
    broken = vally().replace("stimuli:", "stimuli:\n  - name: half\n    graders: []")
    write(
        project.root,
        TWO | {"evals/pdf/a.eval.yaml": "stimuli:\n  - name: [x\n", "evals/pdf/b.eval.yaml": broken},
    )
    finished = project.skilleval("lint", "--json", ".")
    row = json.loads(finished.output)["skills"][0]
    errors = [(each["file"], each["line"]) for each in row["findings"] if each["level"] == "error"]
    assert finished.code == 1 and errors == [("evals/pdf/a.eval.yaml", 3), ("evals/pdf/b.eval.yaml", 3)]
    project.build("card:pdf")
    assert [case["id"] for case in project.json("workspaces/pdf/benchmark.json")["cases"]] == ["one"]


def test_a_build_follows_a_suite_and_parses_it_only_when_it_changes(project, monkeypatch):
    with_no_say = vally().replace('"graders": [', '"graders": [{"type": "pairwise"}, ')
    write(project.root, {"skills/pdf/SKILL.md": skill("pdf", RULE), "evals/pdf/eval.yaml": with_no_say})
    assert len(project.build()) == 4
    benchmark = project.json("workspaces/pdf/benchmark.json")
    assert [(each["tool"], each["with_skill"], each["without_skill"]) for each in benchmark["own_rules"]] == [
        ("Vally", 1, 0)
    ]
    assert "Vally" in next(project.root.glob("skill-cards/pdf-*.md")).read_text(encoding="utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(task_index, "_read", None)
        assert not project.build()
    write(project.root, {"evals/pdf/more.eval.yaml": vally(name="two")})
    assert {request.said_by("user") for request in project.build()} == {"Say two."}


def test_a_routing_test_is_a_trigger_query_of_the_skill_that_it_names(tmp_path):
    tests = [{"vars": {"q": "Join two tables"}, "assert": [{"type": "equals", "value": "sql"}]}]
    found = read(tmp_path, TWO | {"evals/promptfoo-routing.json": {"prompts": ["{{q}}"], "tests": tests}})
    assert queries(found["sql"][1]) == [("Join two tables", True)] and not found["sql"][1].written_cases


@pytest.mark.parametrize("in_a_project", [True, False])
def test_check_grades_samples_by_a_suite_that_lies_outside_the_skill(project, in_a_project):
    files = {".git/HEAD": "", "evals/pdf/eval.yaml": vally(), "skills/pdf/evals/samples/one.md": "A banana."}
    write(project.root, TWO | files)
    if not in_a_project:
        (project.root / "dodo.py").unlink()
        (project.root / "evals/models.json").unlink()
    report = json.loads(project.skilleval("check", "--json", "skills/pdf").output)
    assert [(check["case"], check["passed"]) for check in report["checks"]] == [("one", True)]


@pytest.mark.parametrize(
    ("name", "text", "line", "key"),
    [
        ("promptfooconfig.yaml", "description: To do\n", 1, "tests"),
        ("eval.yaml", "name: pdf\ntype: capability\nstimulus: []\n", 1, "stimuli"),
        ("eval.yaml", "defaults:\n  trials: 5\n", 1, "tasks"),
        ("eval.yaml", "defaults:\n  trials: 5\ntasks:\n", 3, "tasks"),
        ("eval.yaml", "skill: pdf\nconfig:\n  trials_per_task: 1\n", 1, "tasks"),
    ],
)
def test_a_suite_with_no_cases_yet_is_an_error_and_not_passed_over(tmp_path, name, text, line, key):
    files = {f"evals/pdf/{name}": text, "evals/pdf/good.eval.yaml": vally()}
    suite = read(tmp_path, TWO | files)["pdf"][1]
    ((file, found_line, message),) = findings(suite, "broken-suite")
    assert file.endswith(f"evals/pdf/{name}") and found_line == line and f'"{key}" is missing' in message
    assert [case.id for case in suite.cases] == ["one"]


def test_a_skill_at_a_projects_root_keeps_its_suites_and_leaves_those_of_others(project):
    table = "prompt,assertions\nHi,It greets\n"
    files = {"evals/a.eval.yaml": vally(), "evals/cases.csv": table, "evals/sql.csv": table}
    files |= {"SKILL.md": skill("root"), "evals/x/eval.yaml": vally("../../skills/pdf", name="theirs")}
    write(project.root, TWO | files)
    root, _, sql = json.loads(project.skilleval("lint", "--json", ".").output)["skills"]
    assert (root["cases"], sql["cases"]) == (2, 1)
    assert [each["file"] for each in root["findings"] if each["rule"] == "unassigned-tasks"] == [
        "evals/x/eval.yaml"
    ]
