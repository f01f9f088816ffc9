"""A project built by `410956e` (format 1) on scripted models opens whole, with no call.

It has runs, verdicts, triggers, a label, a comment and a confirmed improvement. Never make it anew.
"""

import shutil
import tarfile
from pathlib import Path

import pytest

from tests.support.project import ScriptedProject

ARCHIVE = Path(__file__).with_name("released-format-1.tar.xz")


@pytest.fixture
def released(tmp_path, monkeypatch):
    project = ScriptedProject(tmp_path / "released", execution_models=["local/none"], judge_model=None)
    with tarfile.open(ARCHIVE) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = project.root / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    # With no key, whatever is not found in the store fails the build.
    monkeypatch.delenv("SCRIPTED_KEY")
    return project


def store_of(project):
    return {path: content for path, (_, content) in project.snapshot().items() if "/.store/" in path}


def delete_all_but_the_store(project):
    for folder in ("workspaces/fruit", "workspaces/notes", "leaderboard", "skill-cards"):
        shutil.rmtree(project.root / folder)


@pytest.mark.parametrize("prepare", [lambda project: None, delete_all_but_the_store])
def test_its_runs_verdicts_triggers_and_improvement_are_found(released, prepare):
    stored = store_of(released)
    prepare(released)
    assert "Nothing to buy" in released.doit("plan").output
    finished = released.doit()
    assert finished.code == 0, finished.output
    assert "No result was bought" in finished.output
    fruit, notes = released.rows()["fruit"], released.rows()["notes"]
    assert (fruit["delta"], fruit["trigger_accuracy"], notes["delta"]) == (1, 1, 0.2)
    assert released.json("workspaces/fruit/benchmark.json")["judges_used"] == ["openai/judge"]
    assert released.rows("improved")["notes"]["delta"] == 0.8
    assert stored.items() <= store_of(released).items()


def test_its_feedback_and_knowledge_open_and_its_rewrite_can_be_adopted(released):
    assert released.doit("learn").code == 0
    assert not (released.root / "workspaces/fruit/iteration-2").exists()
    assert "Short and right." in released.text("leaderboard/skills/fruit.html")
    assert "Against 1 label" in released.doit("calibrate:fruit").output
    assert "nothing has changed since the last attempt" in released.doit("improve:notes").output
    assert released.doit("adopt:notes").code == 0
    assert "Say apple birch cedar." in released.text("skills/notes/SKILL.md")
