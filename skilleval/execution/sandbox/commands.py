"""The sandbox as graders and the build use it: no network, no home, no project and no keys."""

from collections.abc import Sequence

from skilleval.execution.obstacles import NO_NETWORK, NO_SANDBOX, missing_programs_of
from skilleval.execution.records import Environment, Obstacle, RunRecord
from skilleval.execution.sandbox.backend_choice import sandbox_name
from skilleval.execution.sandbox.processes import CommandResult, stop_all
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import staged_files
from skilleval.project.files import File
from skilleval.skills.skill import Skill

__all__ = ["CommandResult", "run_check_command", "sandbox_name", "stop_all"]


def run_check_command(
    command: str,
    inputs: Sequence[File],
    record: RunRecord,
    setup: str | None,
    environment: Environment,
    skill: Skill | None = None,
) -> CommandResult | Obstacle:
    """A command's result on a copy of a run's work folder, or what kept it from running.

    `skill` is the one under test, in every arm alike: the command may name its files, such as a validator.
    Raises JobError if the case's setup fails by its own fault or the build is stopped.
    """
    if not sandbox_name(environment):
        return NO_SANDBOX
    with Workbench(inputs, staged_files(skill) if skill else (), environment) as bench:
        if setup and (obstacles := bench.set_up(setup)):
            return obstacles[0]
        bench.restore(record)
        result, _ = bench.shell_near_skill(command, environment.limits.max_seconds)
        lacking = bench.obstacles_in(command, result.output, result.exit_code) if result.exit_code else []
    # A module that the user asked for, or that only the run's own code imports, is the run's to supply.
    request = " ".join(message.content for message in record.messages if message.role == "user")
    excuses = {NO_NETWORK, *missing_programs_of(command)} - missing_programs_of(request)
    return next((obstacle for obstacle in lacking if obstacle in excuses), result)
