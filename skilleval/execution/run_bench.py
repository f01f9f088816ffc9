"""The sandbox that a run of the built-in agent, or a case's solution, works in."""

from collections.abc import Mapping, Sequence

from skilleval.documents.contents import Locked, Unreadable
from skilleval.documents.reading import is_document, read_document
from skilleval.execution.obstacles import NO_SANDBOX, NO_TOOLS
from skilleval.execution.records import Obstacle, RunSpec
from skilleval.execution.sandbox.installs import lacking_for
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import further_folders, plugin_root, staged_files
from skilleval.project.files import File
from skilleval.scheduling.jobs import JobError


def lacking_to_start(spec: RunSpec) -> Obstacle | None:
    """What the case is made of and this run cannot have, so that no call is worth paying for."""
    world = spec.world
    needs_commands = world.mcp_servers or world.mocks.commands or any(m.command for m in world.mocks.tools)
    if not spec.tools:
        return NO_TOOLS if needs_commands or world.mocks.tools or world.environment.needs_container else None
    if obstacle := lacking_for(world, spec.environment):
        return obstacle
    return NO_SANDBOX if needs_commands and "bash" not in spec.tools else None


def bench_for(spec: RunSpec, folders: Mapping[str, Sequence[File]] | None = None) -> Workbench:
    root = plugin_root(spec.skill)
    return Workbench(
        spec.files,
        staged_files(spec.skill) if spec.skill else [],
        spec.environment,
        spec.world,
        folders={**further_folders(spec.skill, spec.world), **(folders or {})},
        variables={"CLAUDE_PLUGIN_ROOT": root} if root else {},
        skill=spec.skill,
    )


def require_readable_inputs(files: Sequence[File]) -> None:
    """A skill that opens a broken document properly would lose to a baseline that guesses."""
    for file in files:
        try:
            if is_document(file.path):
                read_document(file)
        except Locked:
            continue
        except Unreadable as error:
            cure = 'mend it, or put it in the case\'s "workspace" if it is meant to be so'
            raise JobError("rejected", f"the input {file.path} {error}; {cure}") from error
