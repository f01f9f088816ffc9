"""Tessl: a scenario is a folder with task.md and a weighted checklist for a judge."""

from collections.abc import Iterator
from pathlib import Path

from skilleval.project.files import File
from skilleval.suites.formats.task import Task, setup_from
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Assertion, Case, PassRule
from skilleval.suites.world import World


def read_tessl(start: Path, files: TaskFiles) -> Iterator[Task]:
    folder = start.parent
    task = Task(folder.name)
    with task.reading(files.about(start)):
        criteria = files.document(folder / "criteria.json")
        if not criteria["checklist"]:
            raise criteria.error('"checklist" is missing or empty')
        for item in criteria["checklist"].items():
            task.assertions.append(
                Assertion(item["description"].text().strip(), weight=item["max_score"].number(1))
            )
        prompt = files.required_text(folder / "task.md")
        scenario = folder / "scenario.json"
        settings = files.document(scenario) if files.exists(scenario) else criteria.holding(None)
        setup, scripts = _setup(settings, folder, files)
        task.case = Case(
            task.id,
            prompt,
            expected_output=criteria["context"].text(""),
            setup=setup,
            world=World(workspace=(*_inputs(settings, folder, files), *scripts)),
            pass_rule=PassRule(averaged=True),
        )
    yield task


def _inputs(settings: Written, folder: Path, files: TaskFiles) -> Iterator[File]:
    if settings["fixture"]:
        raise Unsupported("it starts from a commit of another repository")
    for fixture in settings["fixtures"].entries().values():
        if fixture["type"].text() != "directory":
            raise Unsupported(f'its fixture of type "{fixture["type"].text()}" would have to be fetched')
        yield from files.inputs(files.locate(fixture["path"]), fixture["installPath"].text("."))
    included = [files.locate(named) for named in settings["include"].items()]
    usual = [path for name in ("resources", "inputs") if files.exists(path := folder / name)]
    for path in included or usual:
        yield from files.inputs(
            path, path.relative_to(folder).as_posix() if folder in path.parents else path.name
        )


def _setup(settings: Written, folder: Path, files: TaskFiles) -> tuple[str | None, tuple[File, ...]]:
    scripts = [files.locate(named) for named in settings["setup"].items()]
    if not scripts and files.exists(folder / "setup.sh"):
        scripts = [folder / "setup.sh"]
    if not scripts:
        return None, ()
    return setup_from(
        [path.name for path in scripts], [file for path in scripts for file in files.hidden(path)]
    )
