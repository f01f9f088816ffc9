"""Any agent program behind the `Executor` protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from skilleval.execution.agents.clis.agent_cli import Program, Stream
from skilleval.execution.agents.clis.attempts import attempt_case, attempt_query
from skilleval.execution.agents.clis.claude_code import ClaudeCode
from skilleval.execution.agents.clis.cli_process import Session
from skilleval.execution.agents.clis.codex import Codex
from skilleval.execution.agents.clis.installation import content_version, reported_version
from skilleval.execution.agents.clis.opencode import Opencode
from skilleval.execution.agents.clis.user_command import Command
from skilleval.execution.records import Environment, RunRecord, RunSpec
from skilleval.execution.sandbox.backend_choice import surroundings
from skilleval.execution.skill_menu import Listing
from skilleval.execution.staging import fingerprints
from skilleval.models.retries import with_retries
from skilleval.project.model_settings import ModelSettings
from skilleval.project.sandbox_settings import Grants, Limits
from skilleval.scheduling.jobs import Meter

PROGRAMS: dict[str, Program] = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "opencode": Opencode(),
    "command": Command(),
}
# In the key of every program's run. Raise it when the prompt or a program's flags change.
RECIPE_VERSION = 1
# Enough for a look around before the skill is loaded, which is still a trigger.
_TRIGGER_LIMITS = Limits(max_turns=4, max_seconds=120.0)


@dataclass(frozen=True)
class ProgramExecutor:
    program: Program

    def version(self, model: ModelSettings) -> str:
        if not self.program.executable:
            return f"command/{RECIPE_VERSION} {content_version(model.command)}"
        installation = Session(self.program, model, Environment()).installation
        return f"{model.provider}/{RECIPE_VERSION} {installation and reported_version(installation)}"

    def tools(self, model: ModelSettings, environment: Environment) -> tuple[str, ...]:
        return self.program.tools

    def visible(self, spec: RunSpec) -> dict[str, Any]:
        skill, session = spec.skill, Session(self.program, spec.model, spec.environment)
        return {
            "skill": [skill.name, skill.description, skill.text, fingerprints(skill.files)]
            if skill
            else None,
            "setup": spec.setup,
            "has_replies": bool(spec.replies),
            "limits": spec.environment.limits.in_key,
            "connected": session.is_connected,
            "repositories_removed": session.distrusts_repositories,
            **surroundings(spec.environment),
        }

    def run(self, spec: RunSpec, meter: Meter) -> RunRecord:
        session = Session(self.program, spec.model, spec.environment)
        session.require_usable()
        return with_retries(lambda: attempt_case(session, spec, meter), meter)

    def offer(
        self,
        model: ModelSettings,
        listings: Sequence[Listing],
        query: str,
        environment: Environment,
        meter: Meter,
    ) -> Stream:
        """One trigger run. It has no grants and limits of its own, so neither is in its key."""
        session = Session(self.program, model, replace(environment, limits=_TRIGGER_LIMITS, grants=Grants()))
        session.require_usable()
        return with_retries(lambda: attempt_query(session, listings, query, meter), meter)
