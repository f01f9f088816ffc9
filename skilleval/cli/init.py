"""`skilleval init`."""

import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from skilleval.analysis.numbers import counted
from skilleval.knowledge.pages import starter_files
from skilleval.project.errors import ExitCode
from skilleval.project.files import write_file
from skilleval.project.overwrite_guard import refuse_to_ignore
from skilleval.project.paths import GENERATED_FOLDERS, RESULTS_FOLDER, SUBFOLDER, Project
from skilleval.project.records import FORMAT
from skilleval.project.settings import LOCAL_MODEL
from skilleval.project.terminal import say
from skilleval.reports.ci_workflow import github_workflow, install_source
from skilleval.skills.discovery import find_skills
from skilleval.store.entries import Store

DODO = '''\
"""`doit` evaluates this project's skills. `doit list` shows the other targets."""

from skilleval.build.launch import load_project

DOIT_CONFIG, task_skills = load_project()
'''
_WORKFLOW = ".github/workflows/skilleval.yml"
_IGNORED = [*(f"/{folder}/" for folder in GENERATED_FOLDERS), "__pycache__/"]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    parser.add_argument(
        "--model", default=LOCAL_MODEL, help="the model to run on (default: a small local one)"
    )
    parser.add_argument("--github", action="store_true", help="also write a GitHub Actions workflow")


def run(arguments: Namespace) -> ExitCode:
    project = Project(arguments.folder)
    repository = _repository_around(project.root)
    if not project.exists():
        refuse_to_ignore(project)
    settings = {"format": FORMAT, "execution_models": [arguments.model], "repeats": 3}
    settings["trigger_neighbours"] = "similar"
    files = {"dodo.py": DODO, "evals/models.json": _as_json(settings)}
    files |= {f"knowledge/{name}": text for name, text in starter_files().items()}
    around = Project(Path(os.path.normpath(project.root / repository)))
    if not (project.exists() or _holds_skills(project)) and _holds_skills(around):
        files["evals/skill-registry.json"] = _as_json({"format": FORMAT, "discover": [repository.as_posix()]})
    workflow = (repository / _WORKFLOW).as_posix()
    if arguments.github:
        files[workflow] = github_workflow(Path(os.path.relpath(project.root, around.root)).as_posix())
    project.root.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if (arguments.folder / name).exists():
            say(f"kept   {name}")
        else:
            write_file(arguments.folder / name, text)
            say(f"wrote  {name}")
    _ignore_results(arguments.folder / ".gitignore")
    _take_over_results(Project(arguments.folder / RESULTS_FOLDER), project)
    if arguments.github and not install_source():
        say(f"Set SKILLEVAL_SOURCE in {workflow} to where pip can get skilleval. It is not on PyPI.")
    if b"skilleval" not in (project.root / "dodo.py").read_bytes():
        say(f"dodo.py is another build's, so use `skilleval init {project.root / SUBFOLDER}`.")
    there = "" if project.root.resolve() == Path.cwd() else f" in {project.root}"
    say(f"Each folder with a SKILL.md is a skill. `doit plan`{there} prices a build, and `doit` runs it.")
    return ExitCode.PASSED


def _as_json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def _repository_around(folder: Path) -> Path:
    """As seen from the folder. Outside git, the current folder stands for it, if that holds the folder."""
    start = folder.resolve()
    outward = [start, *start.parents]
    top = next((each for each in outward if (each / ".git").exists()), Path.cwd())
    return Path(*[".."] * outward.index(top)) if top in outward else Path()


def _holds_skills(project: Project) -> bool:
    return project.root.is_dir() and bool(find_skills(project.root, is_project=True))


def _take_over_results(loose: Project, project: Project) -> None:
    """What `skilleval eval` bought here before must not be bought again."""
    if count := Store(project.store).copy_from(Store(loose.store)):
        say(f"copied {counted(count, 'stored result')} from {RESULTS_FOLDER}")


def _ignore_results(path: Path) -> None:
    """Appends, and leaves every line that is there as it is."""
    present = path.read_bytes() if path.exists() else b""
    known = {line.strip().rstrip(b"*").strip(b"/") for line in present.splitlines()}
    if missing := [rule for rule in _IGNORED if rule.strip("/").encode() not in known]:
        with path.open("ab") as file:
            file.write("\n".join([*[""] * bool(present), "# skilleval's results", *missing, ""]).encode())
        say("added  ignore rules to .gitignore")
