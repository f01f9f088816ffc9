"""`skilleval init`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from skilleval.analysis.numbers import counted
from skilleval.knowledge.pages import starter_files
from skilleval.project.errors import ExitCode
from skilleval.project.files import write_file
from skilleval.project.paths import GENERATED_FOLDERS, RESULTS_FOLDER, Project
from skilleval.project.records import FORMAT
from skilleval.project.settings import LOCAL_MODEL
from skilleval.project.terminal import say
from skilleval.reports.ci_workflow import github_workflow, install_source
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
    settings = {"format": FORMAT, "execution_models": [arguments.model], "repeats": 3}
    files = {"dodo.py": DODO, "evals/models.json": json.dumps(settings, indent=2) + "\n"}
    files |= {f"knowledge/{name}": text for name, text in starter_files().items()}
    if arguments.github:
        files[_WORKFLOW] = github_workflow()
    for name, text in files.items():
        if (arguments.folder / name).exists():
            say(f"kept   {name}")
        else:
            write_file(arguments.folder / name, text)
            say(f"wrote  {name}")
    _ignore_results(arguments.folder / ".gitignore")
    _take_over_results(Project(arguments.folder / RESULTS_FOLDER), Project(arguments.folder))
    if arguments.github and not install_source():
        say(f"Set SKILLEVAL_SOURCE in {_WORKFLOW} to where pip can get skilleval. It is not on PyPI.")
    say("Each folder with a SKILL.md is a skill. `doit plan` prices a build, and `doit` runs it.")
    return ExitCode.PASSED


def _take_over_results(loose: Project, project: Project) -> None:
    """What `skilleval eval` bought here before must not be bought again."""
    old, new = Store(loose.store), Store(project.store)
    if keys := set(old.keys()) - set(new.keys()):
        for key in keys:
            write_file(new.path(key), old.path(key).read_bytes())
        say(f"copied {counted(len(keys), 'stored result')} from {RESULTS_FOLDER}")


def _ignore_results(path: Path) -> None:
    """Appends, and leaves every line that is there as it is."""
    present = path.read_bytes() if path.exists() else b""
    known = {line.strip().rstrip(b"*").strip(b"/") for line in present.splitlines()}
    if missing := [rule for rule in _IGNORED if rule.strip("/").encode() not in known]:
        with path.open("ab") as file:
            file.write("\n".join([*[""] * bool(present), "# skilleval's results", *missing, ""]).encode())
        say("added  ignore rules to .gitignore")
