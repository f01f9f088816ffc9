"""The built-in agent: a tool loop over any chat model, or plain conversation for a model with no tools."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from msgspec.structs import replace

from skilleval.execution.agents.conversation import Conversation
from skilleval.execution.agents.opening import opening_messages
from skilleval.execution.credential_masking import secrets_of
from skilleval.execution.instructions import has_commands, with_arguments
from skilleval.execution.obstacles import NO_SANDBOX, NO_TOOLS, not_run
from skilleval.execution.records import Environment, RunRecord, RunSpec
from skilleval.execution.run_bench import bench_for, lacking_to_start
from skilleval.execution.sandbox.backend_choice import PLAIN_WORLD, has_shell, surroundings
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import fingerprints, staged_files, staged_skills
from skilleval.execution.step_journal import StepJournal
from skilleval.execution.tools.built_in import TOOLS, BuiltInTools
from skilleval.execution.tools.skill_loader import SkillLoader, invoked_skills
from skilleval.execution.tools.source import ToolResult
from skilleval.execution.tools.toolbox import Toolbox, case_sources
from skilleval.execution.user_side import Dialogue
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Meter
from skilleval.suites.world import World

# Each is in the key of every run of its kind. Raise one when its prompts or tools change.
ONE_TURN_VERSION = "one-turn/1"
TOOL_LOOP_VERSION = "agent/1"
# Only in the key of a run with a user, a bundle, or anything else of a case's world.
WORLD_VERSION = "world/1"


class BuiltInAgent:
    def version(self, model: ModelSettings) -> str:
        return TOOL_LOOP_VERSION if model.tools else ONE_TURN_VERSION

    def tools(
        self, model: ModelSettings, environment: Environment, world: World = PLAIN_WORLD
    ) -> tuple[str, ...]:
        if not model.tools:
            return ()
        return tuple(name for name in TOOLS if name != "bash" or has_shell(environment, world))

    def visible(self, spec: RunSpec) -> dict[str, Any]:
        skill, environment = spec.skill, spec.environment
        body = with_arguments(staged_skills(skill)[0], spec.prompt) if skill else None
        seen: dict[str, Any] = {"skill": body}
        if spec.tools:
            seen["skill_files"] = fingerprints(skill.files) if skill else None
            seen |= {"plugin_files": fingerprints(skill.plugin_files)} if skill and skill.plugin_files else {}
        if spec.tools or spec.has_user:
            seen |= {"replies": spec.replies, "limits": environment.limits.in_key}
        if "bash" in spec.tools:
            seen |= {"setup": spec.setup, **surroundings(environment, spec.world)}
            seen |= {"runs_commands": True} if has_commands(body or "") else {}
        if spec.has_user or (spec.tools and (spec.world or (skill and skill.members))):
            seen["world_version"] = WORLD_VERSION
        return seen

    def run(self, spec: RunSpec, meter: Meter) -> RunRecord:
        if obstacle := lacking_to_start(spec):
            return not_run(obstacle)
        dialogue = Dialogue(spec, meter)
        if not spec.tools:
            record = Conversation(spec, meter, dialogue).hold(opening_messages(spec), Toolbox([]))
            return replace(record, obstacles=(NO_TOOLS,), skill_loaded=True if spec.skill else None)
        with bench_for(spec) as bench, ExitStack() as servers:
            conversation = Conversation(spec, meter, dialogue, StepJournal(bench, meter, secrets_of(spec)))
            record = _work(conversation, bench, servers)
            return bench.with_changes(_with_use_of_skill(record, spec))


def _work(conversation: Conversation, bench: Workbench, servers: ExitStack) -> RunRecord:
    spec, has_bash = conversation.spec, "bash" in conversation.spec.tools
    if setup := has_bash and spec.setup:
        taken = conversation.take(
            "setup", "prepares", lambda: ToolResult("", obstacles=tuple(bench.set_up(setup)))
        )
        if lacking := taken.result.obstacles:
            # The work folder is not the one that the case describes, so no answer would mean anything.
            return replace(not_run(lacking[0]), obstacles=lacking)
        bench.mark_start()
    loader = SkillLoader(spec, bench)
    own_tools = BuiltInTools(spec, bench, conversation.dialogue)
    toolbox = Toolbox([own_tools, loader, *case_sources(spec, bench, servers)])
    texts = [
        conversation.take(
            f"invoke {staged.folder}",
            "runs" if has_bash and has_commands(staged.body) else "reads",
            partial(loader.invoke, staged, conversation.seconds_left),
        ).result.text
        for staged in invoked_skills(spec)
    ]
    record = conversation.hold(opening_messages(spec, bench.work_folder, texts, toolbox.guidance), toolbox)
    obstacles = [*([] if has_bash else [NO_SANDBOX]), *record.obstacles]
    names = tuple(tool.name for tool in toolbox.tools)
    return replace(
        record, obstacles=tuple(dict.fromkeys(obstacles)), tools=() if names == spec.tools else names
    )


def _with_use_of_skill(record: RunRecord, spec: RunSpec) -> RunRecord:
    if not spec.skill:
        return replace(record, opened=())
    opened = [file.path for file in staged_files(spec.skill) if file.path in record.opened]
    loaded = any(path.rpartition("/")[2] == "SKILL.md" for path in opened)
    return replace(record, opened=tuple(path for path in opened if path != "SKILL.md"), skill_loaded=loaded)
