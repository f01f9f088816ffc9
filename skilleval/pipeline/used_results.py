"""Which stored results each step last used, so that `gc` can tell what nothing refers to."""

from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from skilleval.pipeline.iterations import current_iteration
from skilleval.pipeline.session import Session
from skilleval.pipeline.stages import STAGES
from skilleval.pipeline.steps import Step, list_steps
from skilleval.project.files import write_file
from skilleval.project.paths import Project, Workspace, model_slug

_FOLDER = ".keys"


def record_references(session: Session, step: Step, keys: Set[str]) -> None:
    if not keys:
        return
    # On a full disk the action's own error says so, and must not be replaced by this one.
    with suppress(OSError):
        folder = session.project.workspaces
        if step.skill:
            loaded = session.load(step.skill.slug)
            workspace = step.skill.workspace
            in_iteration = loaded.suite.cases and step.stage != "design"
            folder = workspace.iteration(current_iteration(loaded)) if in_iteration else workspace.folder
        name = f"{step.stage}-{model_slug(step.model.name)}" if step.model else step.stage
        write_file(folder / _FOLDER / f"{name}.txt", "\n".join(sorted(keys)))


def recorded_references(project: Project, iterations_kept: int | None = None) -> set[str]:
    folders: list[Path] = [project.workspaces]
    for workspace in map(Workspace, project.workspaces.glob("[!.]*/")):
        numbers = workspace.iterations()[::-1][:iterations_kept]
        folders += [workspace.folder, *map(workspace.iteration, numbers)]
    lists = [path for folder in folders for path in folder.glob(f"{_FOLDER}/*.txt")]
    return {key for path in lists for key in path.read_text(encoding="utf-8").split()}


def current_references(session: Session) -> set[str]:
    """What a default build would look up now, so that a fresh clone with only a store loses nothing."""
    account = session.account()
    for step in list_steps(session):
        if step.stage in ("design", "grade", "trigger") and (purchase := STAGES[step.stage].purchase):
            step.call(purchase, session, account)
    return account.keys
