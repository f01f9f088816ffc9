"""Handing out the tasks of the suites that lie outside any skill."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from skilleval.project.errors import Finding
from skilleval.project.paths import Project
from skilleval.suites.formats.owners import Owner, Owners
from skilleval.suites.formats.task_index import IndexedSuite, TaskClaim


@dataclass
class Handed:
    """What one owner gets of one suite."""

    tasks: list[str] = field(default_factory=list)
    queries: list[tuple[str, bool]] = field(default_factory=list)


class Leftover(Struct, frozen=True):
    """The tasks of one suite that go to no skill."""

    start: Path
    tool: str
    tasks: int
    names: tuple[str, ...]
    """The skills that they name, which are not here."""
    findings: tuple[Finding, ...]


@dataclass
class Handout:
    shares: dict[Owner, dict[Path, Handed]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Handed))
    )
    leftovers: list[Leftover] = field(default_factory=list)


def hand_out(suites: Mapping[Path, IndexedSuite], owners: Owners, claimed: Mapping[Path, Owner]) -> Handout:
    """`claimed` is the registry's word: a suite's file, or any folder above it, with its owner."""
    handout = Handout()
    for start, suite in suites.items():
        claimant = (
            next((claimed[path] for path in (start, *start.parents) if path in claimed), None)
            if claimed
            else None
        )
        named = [owners.named_by(task, start, suite.tool) for task in suite.tasks]
        # Of a suite for several skills, the registry's line takes only what would be left over.
        if claimant and len(set(filter(None, named))) < 2:
            named = [claimant] * len(named)
        left = [
            task
            for task, owner in zip(suite.tasks, named, strict=True)
            if not _hand(
                task, owner or claimant or owners.around(task, start, suite.tool), start, owners, handout
            )
        ]
        if left:
            names = (
                Path(name).name
                for task in left
                for name in (*task.skills, *(each[2] or "" for each in task.routing))
            )
            findings = tuple(finding for task in left for finding in task.findings)
            handout.leftovers.append(
                Leftover(start, suite.tool, len(left), tuple(filter(None, dict.fromkeys(names))), findings)
            )
    return handout


def describe_leftover(left: Leftover, root: Path) -> list[Finding]:
    """With the line that would assign its tasks, for the project at `root`."""
    file = Path(os.path.relpath(left.start, root)).as_posix()
    line: object = {"slug": "SKILL", "path": "ITS/FOLDER", "suites": [file]}
    has_registry = Project(root).registry_file.exists()
    line = line if has_registry else {"discover": ["."], "skills": [line]}
    counted = f"1 {left.tool} task is" if left.tasks == 1 else f"{left.tasks} {left.tool} tasks are"
    cause = (
        f"no skill here is called {', '.join(left.names[:3])}" if left.names else "the suite names no skill"
    )
    cure = ('add to "skills" in' if has_registry else "write") + " evals/skill-registry.json"
    message = f"{counted} not run: {cause}; {cure}: {json.dumps(line, ensure_ascii=False)}"
    return [Finding("warning", "unassigned-tasks", message, file), *left.findings]


def _hand(task: TaskClaim, owner: Owner | None, start: Path, owners: Owners, handout: Handout) -> bool:
    """Whether the task found a place. A trigger query goes to the skill that it is about."""
    if task.router_test and (routed := owners.named(task.router_test[1], start, by_folder_only=True)):
        handout.shares[Owner(routed)][start].queries.append((task.router_test[0], True))
        return True
    asked = []
    for prompt, should_load, name in task.routing:
        skill = owners.named(name, start) if name else owner.folder if owner and not owner.members else None
        if skill:
            asked.append(Owner(skill))
            handout.shares[Owner(skill)][start].queries.append((prompt, should_load))
    # One that is no case is listed too, so that its findings are shown once.
    holder = owner if task.is_case else next(iter(asked), None)
    if holder:
        handout.shares[holder][start].tasks.append(task.key)
    return holder is not None
