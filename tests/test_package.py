"""The package works outside the checkout, installed from a wheel or from git."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import MADE_UP_KEY
from tests.support.git import commit_all
from tests.support.project import MODEL, ScriptedProject

REPOSITORY = Path(__file__).parents[1]


def run(*command, folder, **options):
    finished = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def copy_source(folder):
    shutil.copytree(
        REPOSITORY / "skilleval", folder / "skilleval", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    return folder


def as_wheel(source):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", folder=source)
    return str(next(source.glob("dist/*.whl")))


def as_git_url(source):
    commit_all(source)
    return f"git+file://{source}"


def install(requirement, environment):
    """Into a new environment that borrows this one's dependencies, so that no download is needed."""
    run(sys.executable, "-m", "venv", "--without-pip", environment, folder=environment.parent)
    packages = next(environment.glob("lib/python*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()), encoding="utf-8")
    flags = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(environment / "bin/python", "-m", "pip", "install", *flags, requirement, folder=environment)
    return packages / "skilleval"


def file_names(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


@pytest.mark.parametrize("packaged", [as_wheel, as_git_url])
def test_an_installed_package_inits_builds_and_evaluates(packaged, tmp_path, server):
    programs, source = tmp_path / "environment/bin", copy_source(tmp_path / "source")
    package = install(packaged(source), programs.parent)
    assert file_names(package) == file_names(source / "skilleval")
    project = ScriptedProject(tmp_path / "project", server)
    project.add_skill("alpha")
    for name in ("dodo.py", "evals/models.json"):
        (project.root / name).unlink()
    variables = os.environ | {"OPENAI_API_KEY": MADE_UP_KEY, "OPENAI_BASE_URL": server.url}
    where = {"folder": project.root, "env": variables}
    assert str(package) in run(programs / "python", "-c", "import skilleval; print(skilleval)", **where)
    run(programs / "skilleval", "init", "--model", MODEL, **where)
    assert project.text("knowledge/SKILL-EVAL.md")
    run(programs / "python", "-m", "doit", **where)
    assert project.rows()["alpha"]["evidence"] == "helps"
    (project.root / "skill-cards/alpha-v0.1.0.md").unlink()
    assert "Recommended" in run(programs / "skilleval", "eval", "skills/alpha", **where)
    assert project.text("skill-cards/alpha-v0.1.0.md")
    assert len(server.take()) == 18
