"""One attempt of an agent program at a case or at a trigger query."""

import re
from collections.abc import Sequence
from contextlib import ExitStack

import msgspec
from msgspec.structs import replace

from skilleval.execution.agents.clis.agent_cli import NO_EXTRAS, Stream
from skilleval.execution.agents.clis.cli_process import CliProcess
from skilleval.execution.agents.clis.cli_setup import ON_THE_BUILT_IN_AGENT, CliSetup
from skilleval.execution.agents.clis.cli_turns import hold_turns
from skilleval.execution.agents.clis.installed_skills import (
    install,
    plugin_folders,
    root_of,
    skill_file,
    skills_to_install,
)
from skilleval.execution.agents.clis.tool_bridge import ToolBridge
from skilleval.execution.obstacles import NO_SANDBOX, SETUP_FAILED, not_run
from skilleval.execution.records import Obstacle, RunRecord, RunSpec, ToolStep
from skilleval.execution.sandbox.backend_choice import around_a_program
from skilleval.execution.sandbox.folders import remove_repositories
from skilleval.execution.sandbox.processes import CommandResult
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.skill_menu import Listing
from skilleval.execution.staging import WORK_FOLDER, tool_folders
from skilleval.execution.tools.toolbox import Toolbox, case_sources
from skilleval.execution.user_side import Dialogue
from skilleval.project.paths import safe_name
from skilleval.scheduling.jobs import JobError, Meter
from skilleval.skills.skill import Skill

_STUB_BODY = "Reply with the one word: loaded"
_REPOSITORY_REMOVED = Obstacle(
    "sandbox",
    f"{SETUP_FAILED}: an agent CLI is not given a git repository that a fetched skill made",
    f"{ON_THE_BUILT_IN_AGENT}, or read the skill and register a copy by path",
)


def attempt_case(setup: CliSetup, spec: RunSpec, meter: Meter) -> RunRecord:
    skill, world, dialogue = spec.skill, spec.world, Dialogue(spec, meter)
    skills = [*(companion.skill for companion in world.companions), *filter(None, [skill])]
    folders = plugin_folders(skills) | tool_folders(world)
    with Workbench(spec.files, (), spec.environment, world, folders, skill=skill) as bench:
        process, folder = CliProcess(setup, bench), bench.absolute(setup.program.skills_folder)
        if root := skill and root_of(skill, folder):
            bench.variables["CLAUDE_PLUGIN_ROOT"] = root
        if spec.setup and bench.back_end and (lacking := bench.set_up(spec.setup)):
            return replace(not_run(lacking[0]), obstacles=tuple(lacking))
        obstacles = [NO_SANDBOX] if spec.setup and not bench.back_end else []
        obstacles += (
            [_REPOSITORY_REMOVED] if setup.distrusts_repositories and _lose_repositories(bench) else []
        )
        installed = skills_to_install(skill, world.companions, folder)
        install(process, installed)
        with ExitStack() as stack:
            if fault := bench.is_container and process.fault_in_container(stack):
                detail = f"{spec.model.name} does not start in the case's container: {fault}"
                return not_run(Obstacle("sandbox", detail, ON_THE_BUILT_IN_AGENT))
            bridge = ToolBridge(Toolbox(case_sources(spec, bench, stack)), process.pipes)
            record, loaded = hold_turns(process, spec, dialogue, bridge, meter)
        record = bench.with_changes(record, leaving_out=setup.program.litter)
        bench.lent += [file for files in installed.values() for file in files]
        obstacles += [*bridge.obstacles, *_obstacles_in(record, bench)]
    added = tuple(tool.name for tool in bridge.tools.values())
    record = replace(record, obstacles=tuple(dict.fromkeys(obstacles)), tools=added and (*spec.tools, *added))
    return _with_use_of(skill, record, loaded) if skill and setup.program.executable else record


def attempt_query(setup: CliSetup, listings: Sequence[Listing], query: str, meter: Meter) -> Stream:
    """Put a query to the program with only these names and descriptions installed."""
    by_folder = {safe_name(listing.name): listing for listing in listings}
    stubs = {name: [skill_file(name, listing.description, _STUB_BODY)] for name, listing in by_folder.items()}
    with Workbench((), (), setup.environment) as bench:
        process = CliProcess(setup, bench)
        install(process, stubs)
        stream = process.start(query, NO_EXTRAS, setup.environment.limits, meter)
    stream.loaded = tuple(by_folder[name].name for name in stream.loaded if name in by_folder)
    return stream


def _lose_repositories(bench: Workbench) -> bool:
    bench.lay_out()
    try:
        return remove_repositories(bench.root / WORK_FOLDER[1:])
    except OSError as error:
        raise JobError("rejected", f"the case's repository cannot be removed: {error.strerror}") from error


def _with_use_of(skill: Skill, record: RunRecord, loaded: Sequence[str]) -> RunRecord:
    opened, was_loaded = [], False
    for member, folder in [(each.skill, f"{each.folder}/") for each in skill.members] or [(skill, "")]:
        name = safe_name(member.name)
        calls = [step for step in record.steps if f"skills/{name}" in step.arguments]
        named = " ".join(step.arguments for step in calls)
        was_read = any(f"{name}/SKILL.md" in step.arguments and not step.failed for step in calls)
        is_loaded = was_read or name in loaded or member.name in loaded
        opened += [f"{folder}SKILL.md"] if is_loaded and folder else []
        opened += [folder + f.path for f in member.files if re.search(rf"[/ ]{re.escape(f.path)}\b", named)]
        was_loaded |= is_loaded
    return replace(record, skill_loaded=was_loaded or skill.name in loaded, opened=tuple(opened))


def _obstacles_in(record: RunRecord, bench: Workbench) -> list[Obstacle]:
    obstacles, ran_in = [], around_a_program(bench.environment, bench.world)
    for step in record.steps:
        if step.tool == "bash":
            result = CommandResult(_exit_code(step), step.result)
            obstacles += bench.obstacles_in(_command_of(step), result, ran_in)
        elif step.tool == "write_file":
            bench.typed += step.texts
    return obstacles


def _command_of(step: ToolStep) -> str:
    """Without the description that some programs send beside it."""
    return str(msgspec.json.decode(step.arguments, type=dict[str, object]).get("command", ""))


def _exit_code(step: ToolStep) -> int:
    """Claude Code puts it first, and `with_exit_code` last."""
    said = re.search(r"\AExit code (\d{1,3})\b|\[exit code (\d{1,3})\]\Z", step.result)
    return int(said[1] or said[2]) if said and step.failed else int(step.failed)
