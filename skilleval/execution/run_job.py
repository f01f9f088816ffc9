"""One run as a piece of paid work, and the key that it is stored under."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property

from msgspec.structs import replace

from skilleval.execution.agents.built_in import BuiltInAgent
from skilleval.execution.agents.clis.executor import PROGRAMS, ProgramExecutor
from skilleval.execution.credential_masking import masked, secrets_of
from skilleval.execution.outdated_runs import is_outdated_run
from skilleval.execution.records import Environment, Executor, RunRecord, RunSpec
from skilleval.execution.run_bench import require_readable_inputs
from skilleval.execution.run_estimate import estimate_run
from skilleval.execution.staging import fingerprints
from skilleval.execution.user_side import USER_VERSION
from skilleval.models.chat import model_identity
from skilleval.project.errors import UserError
from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings, plugged_agents
from skilleval.scheduling.jobs import Estimate, JobError, JobKind, Meter
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case
from skilleval.suites.world import CaseLimits


def run_key(spec: RunSpec) -> str:
    """All that the model could see or that shapes its answer. A change here discards paid results."""
    return digest_value(
        {
            "executor": spec.executor,
            "model": model_identity(spec.model),
            "prompt": spec.prompt,
            "history": spec.history,
            "files": fingerprints(spec.files),
            "tools": spec.tools,
            "repeat": spec.repeat,
            **executor_for(spec.model).visible(spec),
            **_world_of(spec),
        }
    )


def _world_of(spec: RunSpec) -> dict[str, object]:
    """Only what is used, so that a case with none of it has the key that it always had."""
    # The limits that apply are in the key already, and a case that asks for more gets no more.
    world, user_model = replace(spec.world, limits=CaseLimits()), spec.environment.user_model
    used = {
        "world": world and world.fingerprint,
        "user_model": world.user and user_model and [USER_VERSION, model_identity(user_model)],
        "bundle": spec.skill and spec.skill.members and spec.skill.fingerprint,
    }
    return {name: value for name, value in used.items() if value}


def executor_for(model: ModelSettings) -> Executor:
    if not model.is_program:
        return BuiltInAgent()
    return (
        ProgramExecutor(PROGRAMS[model.provider]) if model.provider in PROGRAMS else _plugged(model.provider)
    )


@cache
def _plugged(name: str) -> Executor:
    entry = plugged_agents()[name]
    try:
        agent: Executor = entry.load()()
    except Exception as error:
        raise UserError(f'the agent "{name}" ({entry.value}) cannot be loaded: {error}') from error
    if lacking := [method for method in ("version", "tools", "visible", "run") if not hasattr(agent, method)]:
        raise UserError(f'the agent "{name}" ({entry.value}) lacks the methods {", ".join(lacking)}')
    return agent


@dataclass(frozen=True)
class RunJob:
    spec: RunSpec

    @property
    def kind(self) -> JobKind:
        return "run"

    @property
    def model(self) -> ModelSettings:
        return self.spec.model

    @cached_property
    def keys(self) -> Sequence[str]:
        return (run_key(self.spec),)

    def estimate(self) -> Estimate:
        return estimate_run(self.spec)

    def is_outdated(self, stored: bytes) -> bool:
        return is_outdated_run(self.spec, stored)

    def perform(self, keys: Sequence[str], meter: Meter) -> Mapping[str, RunRecord]:
        if self.spec.tools:
            require_readable_inputs(self.spec.files)
        secrets = secrets_of(self.spec)
        try:
            record = masked(executor_for(self.model).run(self.spec, meter), secrets)
        except JobError as error:
            # It may quote what a setup or a server printed.
            error.message = masked(error.message, secrets)
            raise
        return {keys[0]: replace(record, finished_at=datetime.now(UTC).isoformat(timespec="seconds"))}


def run_job(
    model: ModelSettings, case: Case, skill: Skill | None, repeat: int, environment: Environment
) -> RunJob:
    return RunJob(run_spec(model, case, skill, repeat, environment))


def run_spec(
    model: ModelSettings, case: Case, skill: Skill | None, repeat: int, environment: Environment
) -> RunSpec:
    """The run of a case, which is handed nothing of how it will be graded."""
    executor, environment = executor_for(model), environment.for_case(case.world)
    # A case's own container gives the built-in agent a shell where the machine has no other sandbox.
    tools = (
        executor.tools(model, environment, case.world)
        if isinstance(executor, BuiltInAgent)
        else executor.tools(model, environment)
    )
    return RunSpec(
        model=model,
        prompt=case.prompt,
        repeat=repeat,
        skill=skill,
        files=case.files,
        history=case.history,
        replies=case.replies,
        setup=case.setup,
        tools=tools,
        environment=environment,
        executor=executor.version(model),
        world=case.world,
    )
