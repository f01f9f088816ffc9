"""Which stored results each task last used, so that `gc` can tell what nothing refers to."""

from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from skilleval.build.iterations import current_iteration
from skilleval.build.rules import Rule
from skilleval.build.session import Session
from skilleval.project.files import write_file
from skilleval.project.paths import Project, Workspace

_FOLDER = ".keys"


def record_references(session: Session, rule: Rule, keys: Set[str]) -> None:
    if not keys:
        return
    # On a full disk the action's own error says so, and must not be replaced by this one.
    with suppress(OSError):
        folder = session.project.workspaces
        if rule.outline:
            subject = session.subject(rule.outline.slug)
            workspace = rule.outline.workspace
            in_iteration = subject.suite.cases and rule.stage != "design"
            folder = workspace.iteration(current_iteration(subject)) if in_iteration else workspace.folder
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
    rules = [rule for module in (preflight, runs, trigger) for rule in module.rules(session) if rule.outline]
    for rule in sorted(rules, key=lambda rule: rule.outline.position if rule.outline else 0):
        if rule.purchase:
            account = session.account()
            rule.purchase(account)
            asked |= account.keys
    return asked
