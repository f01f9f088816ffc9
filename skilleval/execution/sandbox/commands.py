"""The sandbox as graders use it: the state that a run left, made again from its record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skilleval.execution.obstacles import NO_NETWORK, NO_SANDBOX, Blocked, missing_programs_of
from skilleval.execution.records import Environment, Obstacle, RunRecord
from skilleval.execution.sandbox.backend_choice import PLAIN_WORLD, has_shell, sandbox_name
from skilleval.execution.sandbox.processes import CommandResult, stop_all
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import staged_files
from skilleval.project.files import File
from skilleval.skills.skill import Skill
from skilleval.suites.world import World

__all__ = ["CommandResult", "bench_after", "run_check_command", "sandbox_name", "stop_all"]


@contextmanager
def bench_after(
    record: RunRecord,
    inputs: Sequence[File],
    setup: str | None,
    environment: Environment,
    skill: Skill | None = None,
    world: World = PLAIN_WORLD,
) -> Iterator[Workbench]:
    """A new sandbox with the files that a run left, in a container all of them, and none of its processes.

    `skill` is the one under test, in every arm alike: a check may name its files, such as a validator.
    Raises Blocked for what is lacking, and JobError if the setup or an install fails or the build is stopped.
    """
    if not has_shell(environment, world):
        raise Blocked(NO_SANDBOX)
    skill_files, arms_skills = (
        staged_files(skill) if skill else (),
        record.container and record.container.skills,
    )
    with Workbench(inputs, skill_files, environment, world, skill=arms_skills or None) as bench:
        if record.container:
            bench.restore(record.container)
        elif setup and (obstacles := bench.set_up(setup)):
            raise Blocked(obstacles[0])
        else:
            bench.restore_outputs(record)
        bench.count_as_given()
        yield bench


def run_check_command(
    command: str,
    inputs: Sequence[File],
    record: RunRecord,
    setup: str | None,
    environment: Environment,
    skill: Skill | None = None,
    world: World = PLAIN_WORLD,
) -> CommandResult | Obstacle:
    try:
        with bench_after(record, inputs, setup, environment, skill, world) as bench:
            result, _ = bench.shell_near_skill(command, environment.limits.max_seconds)
            lacking = bench.obstacles_in(command, result) if result.exit_code else []
    except Blocked as error:
        return error.obstacle
    # A module that the user asked for, or that only the run's own code imports, is the run's to supply.
    request = " ".join(message.text for message in record.messages if message.role == "user")
    excuses = {NO_NETWORK, *missing_programs_of(command)} - missing_programs_of(request)
    return next((obstacle for obstacle in lacking if obstacle in excuses), result)
