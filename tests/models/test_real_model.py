"""The default model, downloaded if need be, from SKILL.md to the leaderboard."""

import shutil
from pathlib import Path

import pytest

from skilleval.project.settings import LOCAL_MODEL
from tests.support.project import ScriptedProject

EXAMPLE = Path(__file__).parents[2] / "evals" / "skills" / "branch-names"


@pytest.fixture
def project(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "skills" / EXAMPLE.name)
    # At temperature 0 the result does not hang on luck.
    greedy = {LOCAL_MODEL: {"temperature": 0, "max_tokens": 16}}
    return ScriptedProject(
        tmp_path, execution_models=[LOCAL_MODEL], judge_model=None, repeats=1, model_settings=greedy
    )


def test_the_helpful_example_raises_the_real_models_pass_rate(project):
    built = project.doit()
    assert built.code == 0, built.output
    row = project.rows()["branch-names"]
    assert (row["status"], row["errors"]) == ("complete", 0)
    assert row["delta"] >= 0.3
    (answer,) = project.root.glob("workspaces/branch-names/iteration-1/csv-export/*/with_skill/*/outputs/*")
    assert answer.read_text(encoding="utf-8").strip() == "feature/csv-export"
    (card,) = project.root.glob("skill-cards/branch-names-*.md")
    assert "speaks for that model only" in card.read_text(encoding="utf-8")
