"""Which stored results each task last used, so that `gc` can tell what nothing refers to."""

from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from skilleval.build.rules import Rule
from skilleval.pipeline.iterations import current_iteration
from skilleval.pipeline.session import Session
from skilleval.project.files import write_file
from skilleval.project.paths import Project, Workspace

_FOLDER = ".keys"


def record_references(session: Session, rule: Rule, keys: Set[str]) -> None:
    if not keys:
        return
    # On a full disk the action's own error says so, and must not be replaced by this one.
    with suppress(OSError):
        folder = session.project.workspaces
        if rule.indexed:
            loaded = session.load(rule.indexed.slug)
            workspace = rule.indexed.workspace
            in_iteration = loaded.suite.cases and rule.stage != "design"
            folder = workspace.iteration(current_iteration(loaded)) if in_iteration else workspace.folder
        name = "-".join(filter(None, (rule.stage, rule.detail)))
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
    from skilleval.build.tasks import preflight, runs, trigger

    asked: set[str] = set()
    rules = [rule for module in (preflight, runs, trigger) for rule in module.rules(session) if rule.indexed]
    for rule in sorted(rules, key=lambda rule: rule.indexed.position if rule.indexed else 0):
        if rule.purchase:
            account = session.account()
            rule.purchase(account)
            asked |= account.keys
    return asked
