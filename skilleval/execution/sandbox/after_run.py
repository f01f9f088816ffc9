"""The sandbox as graders use it: the state that a run left, made again from its record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skilleval.execution.obstacles import NO_SANDBOX, Blocked
from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.sandbox.backend_choice import PLAIN_WORLD, has_shell, sandbox_name
from skilleval.execution.sandbox.processes import CommandResult, stop_all
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import staged_files
from skilleval.project.files import File
from skilleval.skills.skill import Skill
from skilleval.suites.world import World

__all__ = ["CommandResult", "bench_after", "sandbox_name", "stop_all"]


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
