import json

import pytest

from skilleval.cli.main import main
from tests.preflight.helpers import write_skill

CASES = json.dumps(
    [{"prompt": f"Tidy {n}", "assertions": ["Names an owner", "Does not guess"]} for n in "abc"]
)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lint_json(capsys, *paths):
    code = main(["lint", "--json", *map(str, paths)])
    return code, json.loads(capsys.readouterr().out)["skills"]


def rule_case(*rules):
    return json.dumps({"id": "scope", "routing": "should_trigger", "input": "tidy my notes", "rules": rules})


def test_json_lists_each_skill_once_with_its_counts(tmp_path, capsys):
    write_skill(tmp_path / "mes compétences/a", files={"evals/evals.json": CASES})
    write_skill(tmp_path / "b")
    code, skills = lint_json(capsys, tmp_path, "b/SKILL.md")
    assert code == 0
    assert [(s["path"], s["name"], s["cases"], s["assertions"], s["trigger_queries"]) for s in skills] == [
        ("b", "b", 0, 0, 0),
        ("mes compétences/a", "a", 3, 6, 0),
    ]


def test_an_invalid_skill_is_listed_with_its_cause_and_the_rest_go_on(tmp_path, capsys):
    write_skill(tmp_path / "a", files={"evals/evals.json": '[{"prompt": "x",}]'})
    write_skill(tmp_path / "b", files={"evals/evals.json": CASES})
    code, (broken, sound) = lint_json(capsys, ".")
    assert (code, sound["cases"]) == (2, 3)
    assert broken["invalid"].startswith("evals/evals.json")


def test_warnings_fail_only_when_strict_and_errors_always(tmp_path, capsys):
    write_skill(tmp_path / "a", "Run `scripts/gone.py`.")
    assert (main(["lint", "a"]), main(["lint", "a", "--strict"])) == (0, 1)
    shown = capsys.readouterr().out
    assert "a  [phantom-tooling]\n" in shown
    assert '  warning  SKILL.md:5: "scripts/gone.py" is not in the skill' in shown
    assert shown.endswith("1 skill: 0 errors, 1 warning, 1 info\n")
    write_skill(tmp_path / "a", description="")
    assert main(["lint", "a"]) == 1


def test_the_current_folder_can_be_the_skill(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(write_skill(tmp_path / "a", files={"evals/evals.json": CASES}))
    _, [skill] = lint_json(capsys, ".")
    assert (skill["path"], skill["findings"]) == (".", [])


@pytest.mark.parametrize(("path", "cause"), [("gone", "no such folder"), (".", "no SKILL.md")])
def test_finding_nothing_is_not_a_pass(path, cause, capsys):
    assert main(["lint", path]) == 2
    assert cause in capsys.readouterr().err


def test_a_skill_cannot_drive_the_terminal(tmp_path, capsys):
    write_skill(tmp_path / "a", name='"a\\e[2J\\x9b"')
    main(["lint", "a"])
    main(["lint", "a", "--json"])
    assert not {"\x1b", "\x9b"} & set(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("rule", "failure"),
    [
        ({"kind": "file_exists", "path": "references/a.md"}, None),
        ({"kind": "file_exists", "path": "evals/cases/scope.yaml"}, None),
        ({"kind": "file_exists", "path": "references/evals.md"}, None),
        ({"kind": "body_includes_any", "path": "references/evals.md", "terms": ["hidden from runs"]}, None),
        ({"kind": "file_exists", "path": "../a/references/a.md"}, "is not in the skill"),
        ({"kind": "description_includes_any", "terms": ["invoice", "MEETING"]}, None),
        ({"kind": "description_includes_any", "terms": ["invoice"]}, 'has none of "invoice"'),
        ({"kind": "description_excludes_all", "terms": ["invoice", "Notes"]}, 'has "Notes"'),
        ({"kind": "body_includes_any", "path": "SKILL.md", "terms": ["meeting"]}, 'has none of "meeting"'),
        ({"kind": "body_includes_any", "path": "references/a.md", "terms": ["owners"]}, None),
        ({"kind": "body_excludes_all", "path": "gone.md", "terms": ["x"]}, "is not a text file of the skill"),
    ],
)
def test_rule_cases(tmp_path, capsys, rule, failure):
    files = {"references/a.md": "Owners", "references/evals.md": "Hidden from runs"}
    write_skill(tmp_path / "a", files=files | {"evals/cases/scope.yaml": rule_case(rule)})
    code, [skill] = lint_json(capsys, "a")
    failed = [
        (f["file"], f["message"].endswith(failure)) for f in skill["findings"] if f["rule"] == "rule-case"
    ]
    assert (code, failed) == ((1, [("evals/cases/scope.yaml", True)]) if failure else (0, []))


def test_a_skill_in_a_project_has_the_projects_cases_and_tier(tmp_path, capsys):
    write_skill(tmp_path / "skills/a")
    registry = {
        "skills": [{"slug": "notes", "path": "skills/a", "tier": "T1"}, {"slug": "b", "archive": "b.zip"}]
    }
    (tmp_path / "evals").mkdir()
    for path, text in {"notes": CASES, "models": "{}", "skill-registry": json.dumps(registry)}.items():
        (tmp_path / f"evals/{path}.json").write_text(text, encoding="utf-8")
    (tmp_path / "dodo.py").touch()
    code, [skill] = lint_json(capsys, "skills")
    assert (code, skill["cases"]) == (1, 3)
    assert "tier T1 needs 2 rule cases" in skill["findings"][0]["message"]


def test_many_skills_come_back_in_order(tmp_path, capsys):
    names = [f"skill-{number:03}" for number in range(200)]
    for name in names:
        write_skill(tmp_path / name)
    assert [skill["name"] for skill in lint_json(capsys, ".")[1]] == names
