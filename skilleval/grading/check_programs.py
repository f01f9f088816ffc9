"""Running a check's program in the sandbox, on the state that a run left."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from skilleval.checks.finished_run import Program, ProgramResult
from skilleval.execution.obstacles import NO_NETWORK, Blocked, missing_programs_of
from skilleval.execution.records import Environment
from skilleval.execution.sandbox.after_run import bench_after
from skilleval.execution.sandbox.host_folders import cache_folder
from skilleval.execution.sandbox.machine_state import machine_state
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import fingerprints
from skilleval.grading.verdicts import Attempt
from skilleval.project.files import File, digest_value, write_file

KEPT_FROM_SECONDS = 10.0


def run_program(attempt: Attempt, hidden: tuple[File, ...], program: Program) -> ProgramResult:
    """A slow program's result is kept on this machine. Raises Blocked or JobError if it cannot be run."""
    environment = attempt.environment.for_case(attempt.case.world)
    kept = _kept_at(attempt, hidden, program, environment)
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(kept.read_bytes(), type=ProgramResult)
    started = time.monotonic()
    result = _run(attempt, hidden, program, environment)
    may_be_chance = result.timed_out or (result.exit_code and environment.grants.network)
    if time.monotonic() - started >= KEPT_FROM_SECONDS and not may_be_chance:
        with suppress(OSError):
            write_file(kept, msgspec.json.encode(result))
    return result


def _kept_at(attempt: Attempt, hidden: tuple[File, ...], program: Program, environment: Environment) -> Path:
    record, skill = attempt.record, attempt.snapshot
    state = [record.output_hash, record.deleted, record.empty_folders, fingerprints(record.internal_files)]
    state.append([f"{node.path} {node.mode} {node.target}" for node in record.links_and_modes])
    # Only a check of our own format can reach the skill's files by their usual paths.
    lent = skill.fingerprint if skill and (program.near_skill or not record.container) else None
    setting = [
        environment.limits,
        environment.grants,
        environment.sandbox_image,
        machine_state(environment.sandbox, environment.grants),
    ]
    key = [program, fingerprints(hidden), attempt.case.input_fingerprint, state, lent, setting]
    return cache_folder() / "checks" / f"{digest_value(key)}.json"


def _run(
    attempt: Attempt, hidden: tuple[File, ...], program: Program, environment: Environment
) -> ProgramResult:
    case, command = attempt.case, program.command
    seconds = min(program.seconds or environment.limits.max_seconds, _most_seconds(environment))
    with bench_after(
        attempt.record, case.files, case.setup, environment, attempt.snapshot, case.world
    ) as bench:
        bench.put(program.folder or ".", hidden)
        if program.near_skill:
            result, _ = bench.shell_near_skill(command, seconds)
        else:
            result = bench.shell(command, seconds, program.stdin, program.variables, errors_apart=True)
        lacking = bench.obstacles_in(command, result) if result.exit_code else []
        files = tuple(file for path in program.read_back if (file := _read_back(bench, path)))
    # A module that the user asked for, or that only the run's own code imports, is the run's to supply.
    request = " ".join([case.prompt, *(each.text for each in attempt.record.messages if each.role == "user")])
    excuses = {NO_NETWORK, *missing_programs_of(command)} - missing_programs_of(request)
    if obstacle := next((each for each in lacking if each in excuses), None):
        raise Blocked(obstacle)
    return ProgramResult(result.exit_code, result.output, result.errors, files, result.timed_out)


def _most_seconds(environment: Environment) -> float:
    return max(environment.limits.max_seconds, environment.ceilings.max_seconds)


def _read_back(bench: Workbench, path: str) -> File | None:
    try:
        return File(path.lstrip("/"), bench.read(path))
    except OSError:
        return None
