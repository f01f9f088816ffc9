"""One attempt of an agent program at a case or at a trigger query."""

import json
import re
from collections.abc import Sequence

from msgspec.structs import replace

from skilleval.execution.agents.clis.agent_cli import Stream
from skilleval.execution.agents.clis.cli_process import Session
from skilleval.execution.obstacles import (
    NO_SANDBOX,
    SETUP_FAILED,
    missing_tool,
)
from skilleval.execution.records import Obstacle, RunRecord, RunSpec, Step
from skilleval.execution.sandbox.backend_choice import sandbox_name
from skilleval.execution.sandbox.folders import remove_repositories
from skilleval.execution.sandbox.processes import CommandResult
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.skill_menu import Listing
from skilleval.models.chat import Message
from skilleval.project.files import File
from skilleval.project.paths import safe_name
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import JobError, Meter
from skilleval.skills.skill import Skill

_STUB_BODY = "Reply with the one word: loaded"
_REPOSITORY_REMOVED = Obstacle(
    "sandbox",
    f"{SETUP_FAILED}: an agent CLI is not given a git repository that a fetched skill made",
    "run it on the built-in agent, or read the skill and register a copy by path",
)


def attempt_case(session: Session, spec: RunSpec, meter: Meter) -> RunRecord:
    skill, program = spec.skill, session.program
    prompt, invoked = program.address(render_prompt("skilleval.execution", "program.md.j2", spec=spec), skill)
    skill_files = _installed_files(skill) if skill else []
    with Workbench(spec.files, (), spec.environment) as bench:
        obstacles = _prepare(bench, spec, session)
        mounts = session.install(bench, {safe_name(skill.name): skill_files} if skill else {})
        stream = session.start(bench, mounts, prompt, meter)
        messages = (Message("user", prompt), *stream.messages)
        record = RunRecord(
            stream.answer, messages, stream.stop_reason or "answered", stream.usage, stream.seconds
        )
        record = bench.with_changes(record, leaving_out=program.litter)
        obstacles += _obstacles_in(record, bench)
    record = replace(record, obstacles=tuple(dict.fromkeys(obstacles)))
    return _with_use_of(skill, record, stream, invoked) if skill and program.executable else record


def attempt_query(session: Session, listings: Sequence[Listing], query: str, meter: Meter) -> Stream:
    """Put a query to the program with only these names and descriptions installed."""
    by_folder = {safe_name(listing.name): listing for listing in listings}
    stubs = {
        name: [_skill_file(name, listing.description, _STUB_BODY)] for name, listing in by_folder.items()
    }
    with Workbench((), (), session.environment) as bench:
        stream = session.start(bench, session.install(bench, stubs), query, meter)
    stream.loaded = tuple(by_folder[name].name for name in stream.loaded if name in by_folder)
    return stream


def _prepare(bench: Workbench, spec: RunSpec, session: Session) -> list[Obstacle]:
    obstacles = [missing_tool("ask_user")] if spec.replies else []
    if spec.setup:
        obstacles += bench.set_up(spec.setup) if sandbox_name(spec.environment) else [NO_SANDBOX]
    if session.distrusts_repositories:
        try:
            obstacles += [_REPOSITORY_REMOVED] if remove_repositories(bench.work) else []
        except OSError as error:
            raise JobError(
                "rejected", f"the case's repository cannot be removed: {error.strerror}"
            ) from error
    return obstacles


def _installed_files(skill: Skill) -> list[File]:
    if skill.header:
        return [File("SKILL.md", skill.text.encode(errors="replace")), *skill.files]
    # With no frontmatter, no program would list it.
    return [_skill_file(safe_name(skill.name), skill.description, skill.body), *skill.files]


def _skill_file(name: str, description: str, body: str) -> File:
    quoted = json.dumps(description or name, ensure_ascii=False)
    return File("SKILL.md", f"---\nname: {name}\ndescription: {quoted}\n---\n{body}".encode(errors="replace"))


def _with_use_of(skill: Skill, record: RunRecord, stream: Stream, invoked: bool) -> RunRecord:
    name = safe_name(skill.name)
    calls = [step for step in record.steps if f"skills/{name}" in step.arguments]
    named = " ".join(step.arguments for step in calls)
    opened = [file.path for file in skill.files if re.search(rf"[/ ]{re.escape(file.path)}\b", named)]
    was_read = any(f"{name}/SKILL.md" in step.arguments and not step.failed for step in calls)
    loaded = invoked or was_read or name in stream.loaded or skill.name in stream.loaded
    return replace(record, skill_loaded=loaded, opened=tuple(opened))


def _obstacles_in(record: RunRecord, bench: Workbench) -> list[Obstacle]:
    return [
        obstacle
        for step in record.steps
        if step.tool == "bash"
        for obstacle in bench.obstacles_in(";".join(step.texts), CommandResult(_exit_code(step), step.result))
    ]


def _exit_code(step: Step) -> int:
    said = re.search(r"exit code (\d{1,3})\b", step.result, re.IGNORECASE)
    return int(said[1]) if said and step.failed else int(step.failed)
