from tests.suites.formats.helpers import only_suite, paths, skill, write
from tests.support.project import RULE, obedient, ruling


def test_a_scenario_is_judged_by_its_weighted_checklist(project):
    checklist = [
        {"name": "a", "description": "It names a fruit.", "max_score": 30},
        {"description": "It is made.", "max_score": 10},
    ]
    files = {
        "notes/SKILL.md": skill("notes", RULE),
        "evals/one/task.md": "Answer.",
        "evals/one/criteria.json": {"context": "About fruit.", "checklist": checklist},
    }
    write(project.root, files)

    def script(request):
        if request.model == "judge":
            return ruling(request, lambda text, run: "made" in text or "BANANA" in run)
        return obedient(request)

    project.server.script = script
    project.build()
    assert project.rows()["notes"]["delta"] == 0.75


def test_a_scenario_brings_its_fixtures_and_none_of_its_criteria(tmp_path):
    files = {
        "evals/one/task.md": "Answer.",
        "evals/one/criteria.json": {"checklist": [{"description": "Done."}]},
        "evals/one/scenario.json": {
            "fixtures": {"code": {"type": "directory", "path": "../repo", "installPath": "."}}
        },
        "evals/one/resources/a.txt": "a",
        "evals/repo/main.py": "",
    }
    assert paths(only_suite(tmp_path, files).cases[0].world.workspace) == ["main.py", "resources/a.txt"]
