"""What a suite hides and what it brings, through the real build."""

import pytest

from tests.support.git import git, needs_git
from tests.support.project import RULE, make_cases
from tests.support.server import call


def reading(path):
    """A model that reads one file and answers with what it got."""
    return lambda request: request.said_by("tool") or call("read_file", path=path)


@pytest.mark.parametrize(("path", "delta"), [("tests/cases.json", 0), ("tests/fruit.txt", 1)])
def test_a_model_that_echoes_a_file_of_the_skill_gains_nothing_from_a_suite(project, path, delta):
    project.configure(repeats=1)
    project.add_skill("fruit")
    project.write(f"skills/fruit/{path}", make_cases("fruit"))
    project.server.script = reading(f"/skill/{path}")
    project.build()
    assert project.rows()["fruit"]["delta"] == delta


@needs_git
def test_editing_a_linked_sibling_runs_again_and_gates_the_skill_that_uses_it(project):
    project.configure(repeats=1)
    project.add_skill("fruit", f"{RULE} First see ../plans/SKILL.md.")
    project.add_skill("other")
    project.add_skill("plans", RULE)
    project.write(".gitignore", "workspaces/\nleaderboard/\nskill-cards/\n.doit*\n")
    for command in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Add skills")):
        git(project.root, *command)
    project.build("benchmark:fruit", "benchmark:other")
    project.write("skills/plans/references/new.md", "More.")
    requests = project.build("benchmark:fruit", "benchmark:other")
    assert requests and all("about fruit" in request.said_by("user") for request in requests)
    output = project.doit("gate", "against=HEAD").output
    assert "fruit: Its companion plans changed" in output and "of 2 changed skills" in output


def test_the_terminal_names_a_suite_that_was_not_read_before_cases_are_designed(project):
    project.configure(improvement_model="openai/designer")
    project.add_skill("fruit", cases=[])
    project.write("skills/fruit/tests/cases.json", make_cases("fruit"))
    project.server.script = lambda request: {"evals": make_cases("designed")}
    assert "tests/cases.json" in project.doit("design:fruit").output
