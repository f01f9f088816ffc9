"""skilleval never ignores, overwrites or deletes what it did not make."""

import contextlib
import shutil

import pytest

import skilleval
from tests.support.git import commit_all
from tests.support.project import MODEL, ScriptedProject, make_cases

FOREIGN = ["workspaces/web/package.json", "leaderboard/index.html", "leaderboard/app.js", "skill-cards/a.png"]
FOREIGN += ["workspaces/web/benchmark.json", "skill-cards/ace-v2.md"]


@pytest.fixture
def repository(project):
    project.add_skill("alpha", cases=[])
    project.write("skills/alpha/evals/evals.json", {"evals": make_cases("alpha")})
    (project.root / "dodo.py").unlink()
    for folder in ("evals", "knowledge"):
        shutil.rmtree(project.root / folder)
    return project


@pytest.mark.parametrize("path", FOREIGN)
def test_init_stops_and_offers_a_subfolder(repository, path):
    repository.write(path, "Theirs.")
    before = repository.snapshot()
    finished = repository.skilleval("init")
    assert (finished.code, repository.snapshot()) == (2, before)
    assert "`skilleval init skill-evals`" in finished.output


@pytest.mark.parametrize("path", ["leaderboard/index.html", "leaderboard/skills/a.html", FOREIGN[0]])
@pytest.mark.parametrize("command", [["doit"], ["doit", "clean"], ["skilleval", "eval", "skills/alpha"]])
def test_a_build_stops_before_it_overwrites(project, path, command):
    project.add_skill("alpha")
    project.write(path, "Theirs.")
    finished = getattr(project, command[0])(*command[1:])
    assert (finished.code, project.text(path), project.server.take()) == (2, "Theirs.", [])


def test_a_file_beside_the_results_stays_and_stops_nothing(project):
    project.add_skill("alpha")
    project.write("leaderboard/CNAME", "skills.example")
    project.build()
    project.doit("clean")
    project.build()
    assert project.text("leaderboard/CNAME") == "skills.example"


def test_a_project_in_a_subfolder_finds_the_repositorys_skills(repository):
    for path in FOREIGN:
        repository.write(path, "Theirs.")
    commit_all(repository.root)
    assert repository.skilleval("init", "tools/skill-evals", "--model", MODEL, "--github").code == 0
    assert "tools/skill-evals" in repository.text(".github/workflows/skilleval.yml")
    inner = ScriptedProject(repository.root / "tools/skill-evals", repository.server)
    with contextlib.chdir(repository.root):
        assert len(inner.build()) == 12
    assert list(inner.rows()) == ["alpha"]
    assert inner.doit("gate", "against=HEAD").code == 0
    assert [repository.text(path) for path in FOREIGN] == ["Theirs."] * len(FOREIGN)
    assert not (repository.root / ".gitignore").exists()


def test_commands_in_the_repository_use_the_project_in_the_offered_subfolder(repository):
    commit_all(repository.root)
    assert repository.skilleval("init", "skill-evals", "--model", MODEL).code == 0
    inner = ScriptedProject(repository.root / "skill-evals", repository.server)
    assert repository.skilleval("try", "skills/alpha").code == 0
    assert skilleval.evaluate(repository.root / "skills/alpha").evidence == "helps"
    assert (len(repository.server.take()), inner.build()) == (12, [])


def test_a_project_elsewhere_is_named_and_not_taken_unasked(project):
    project.add_skill("alpha")
    project.root = project.root.parent
    assert "add --out project" in project.skilleval("try", "project/skills/alpha").output
    assert project.server.take() == []
    assert project.skilleval("try", "project/skills/alpha", "--out", "project").code == 0
