import json
import shutil
from pathlib import Path

import pytest

from skilleval.cli.init import DODO
from skilleval.project.settings import LOCAL_MODEL
from tests.conftest import MADE_UP_KEY
from tests.support.project import MODEL, RULE, make_cases
from tests.support.server import error


def test_this_repositorys_dodo_is_the_one_that_init_writes():
    assert (Path(__file__).parents[2] / "dodo.py").read_text(encoding="utf-8") == DODO


def test_init_names_the_local_model_whatever_keys_are_set_and_overwrites_nothing(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", MADE_UP_KEY)
    project.write("new/.gitignore", "*.log")
    project.write("new/knowledge/lessons.md", "Mine.")
    assert project.skilleval("init", "new").code == 0
    assert project.json("new/evals/models.json")["execution_models"] == [LOCAL_MODEL]
    assert project.text("new/knowledge/lessons.md") == "Mine."
    assert project.text("new/.gitignore").splitlines()[:3] == [
        "*.log",
        "# skilleval's results",
        "/workspaces/",
    ]
    before = project.snapshot()
    assert project.skilleval("init", "new", "--model", MODEL).code == 0
    assert project.snapshot() == before


@pytest.fixture
def bare_skill(project, monkeypatch):
    """A skill with its own cases, in a folder that is no project."""
    project.add_skill("alpha", cases=[])
    project.write("skills/alpha/evals/evals.json", {"evals": make_cases("alpha", prose=True)})
    (project.root / "dodo.py").unlink()
    shutil.rmtree(project.root / "evals")
    monkeypatch.setenv("OPENAI_API_KEY", MADE_UP_KEY)
    return project


def evaluate(project, *words):
    return project.skilleval(
        "eval",
        *words[:1],
        "--model",
        MODEL,
        "--judge",
        "openai/judge",
        "--api-base",
        project.server.url,
        *words[1:],
    )


def test_eval_needs_no_project_and_pays_once(bare_skill):
    finished = evaluate(bare_skill, "skills/alpha", "repeats=2")
    assert (finished.code, len(bare_skill.server.take())) == (0, 18)
    assert ".skilleval/skill-cards/alpha-v0.1.0.md" in finished.output
    assert json.dumps("helps") in bare_skill.text(".skilleval/skill-cards/alpha-v0.1.0.md")
    assert evaluate(bare_skill, bare_skill.root / "skills/alpha/SKILL.md", "--repeats", "2").code == 0
    assert bare_skill.server.take() == []


def test_eval_from_inside_the_skill_keeps_its_results_out_of_the_runs(bare_skill):
    bare_skill.root /= "skills/alpha"
    assert evaluate(bare_skill, ".").code == 0
    bare_skill.server.take()
    assert (evaluate(bare_skill, ".").code, bare_skill.server.take()) == (0, [])


def test_eval_exits_1_for_a_harmful_skill_2_for_bad_input_and_3_if_unfinished(bare_skill):
    assert evaluate(bare_skill, "skills/alpha", "offline=1").code == 3
    assert evaluate(bare_skill, "skills/absent").code == 2
    assert evaluate(bare_skill, "skills/alpha", "budjet=1").code == 2
    bare_skill.server.script = lambda request: "No." if RULE in request.text else "BANANA"
    assert evaluate(bare_skill, "skills/alpha", "judge=0").code == 1


def test_eval_in_a_project_shares_its_settings_cases_and_store(project):
    project.add_skill("alpha")
    project.add_skill("beta")
    assert project.skilleval("eval", "skills/alpha").code == 0
    assert len(project.server.take()) == 12
    assert ["beta" in request.text for request in project.build()] == [True] * 12


def test_eval_and_gc_find_the_project_from_a_folder_inside_it(project):
    project.add_skill("alpha")
    project.add_skill("beta")
    project.build()
    root, project.root = project.root, project.root / "skills/alpha"
    assert (project.skilleval("eval", ".").code, project.server.take()) == (0, [])
    assert not (project.root / ".skilleval").exists()
    for slug in ("alpha", "beta"):
        shutil.rmtree(root / "workspaces" / slug)
    assert "All 24 stored results are in use" in project.skilleval("gc", "--delete").output
    project.root = root
    assert project.build() == []


def test_init_takes_over_what_eval_bought(bare_skill, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", bare_skill.server.url)
    assert bare_skill.skilleval("eval", "skills/alpha", "--model", MODEL, "judge=0").code == 0
    assert "copied 18 stored results" in bare_skill.skilleval("init", "--model", MODEL).output
    assert bare_skill.build("judge=0") == []


@pytest.mark.parametrize(("word", "hint"), [("plan", "built with `doit`"), ("evl", 'did you mean "eval"?')])
def test_an_unknown_command_gets_a_hint(project, word, hint):
    finished = project.skilleval(word)
    assert (finished.code, hint in finished.output) == (2, True)


def test_a_server_that_wants_a_key_is_told_apart_from_a_wrong_key(bare_skill, monkeypatch):
    bare_skill.server.script = lambda request: error(401)
    assert "the key was refused" in evaluate(bare_skill, "skills/alpha").output
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "its server wants a key; set OPENAI_API_KEY" in evaluate(bare_skill, "skills/alpha").output
