"""One run as a piece of paid work, and the key that it is stored under."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import msgspec
from msgspec.structs import replace

from skilleval.execution.agents.built_in import BuiltInAgent
from skilleval.execution.agents.clis.executor import PROGRAMS, ProgramExecutor
from skilleval.execution.records import Environment, Executor, RunRecord, RunSpec
from skilleval.execution.staging import fingerprints
from skilleval.models.chat import model_identity
from skilleval.project.files import File, digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.secrets import MASK, secret_values
from skilleval.project.tokens import estimate_tokens
from skilleval.scheduling.jobs import Estimate, JobKind, Meter
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case
from skilleval.suites.world import CaseLimits

# Guesses for plans, until a project has runs of its own to go by.
_LIKELY_TOOL_TURNS = 3
_LIKELY_TOOL_TOKENS = 500
_LIKELY_ANSWER_TOKENS = 700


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
        "user_model": world.user and user_model and model_identity(user_model),
        "bundle": spec.skill and spec.skill.members and spec.skill.fingerprint,
    }
    return {name: value for name, value in used.items() if value}


def executor_for(model: ModelSettings) -> Executor:
    return ProgramExecutor(PROGRAMS[model.provider]) if model.is_program else BuiltInAgent()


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
        spec = self.spec
        texts = [spec.prompt, spec.skill.body if spec.skill else "", *(turn.content for turn in spec.history)]
        opening = sum(map(estimate_tokens, texts))
        inputs = sum(len(file.content) for file in spec.files) // 4
        if spec.tools:
            read = min(inputs, spec.environment.limits.max_tool_output_chars // 4)
            opening = (opening + _LIKELY_TOOL_TOKENS) * _LIKELY_TOOL_TURNS
            inputs = read * (_LIKELY_TOOL_TURNS - 1)
        return Estimate(opening + inputs, min(spec.model.reply_tokens, _LIKELY_ANSWER_TOKENS))

    def perform(self, keys: Sequence[str], meter: Meter) -> Mapping[str, RunRecord]:
        record = executor_for(self.model).run(self.spec, meter)
        secrets = secret_values([self.model.api_key_env, *self.spec.environment.grants.env])
        finished_at = datetime.now(UTC).isoformat(timespec="seconds")
        return {keys[0]: replace(_without(secrets, record), finished_at=finished_at)}


def run_job(
    model: ModelSettings, case: Case, skill: Skill | None, repeat: int, environment: Environment
) -> RunJob:
    """The run of a case, which is handed nothing of how it will be graded."""
    executor, environment = executor_for(model), environment.for_case(case.world)
    return RunJob(
        RunSpec(
            model=model,
            prompt=case.prompt,
            repeat=repeat,
            skill=skill,
            files=case.files,
            history=case.history,
            replies=case.replies,
            setup=case.setup,
            tools=executor.tools(model, environment),
            environment=environment,
            executor=executor.version(model),
            world=case.world,
        )
    )


def _without(secrets: Sequence[str], record: RunRecord) -> RunRecord:
    def masked(content: bytes, values: Sequence[bytes]) -> bytes:
        for value in values:
            content = content.replace(value, MASK.encode())
        return content

    def masked_files(files: Sequence[File]) -> tuple[File, ...]:
        return tuple(replace(file, content=masked(file.content, plain)) for file in files)

    if not secrets:
        return record
    plain = [secret.encode(errors="replace") for secret in secrets]
    in_json = [msgspec.json.encode(value.decode())[1:-1] for value in plain]
    record = msgspec.json.decode(masked(msgspec.json.encode(record), in_json), type=RunRecord)
    return replace(
        record, files=masked_files(record.files), internal_files=masked_files(record.internal_files)
    )
