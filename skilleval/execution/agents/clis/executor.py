"""Any agent program behind the `Executor` protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from skilleval.execution.agents.clis.agent_cli import Program, Stream
from skilleval.execution.agents.clis.attempts import attempt_case, attempt_query
from skilleval.execution.agents.clis.claude_code import ClaudeCode
from skilleval.execution.agents.clis.cli_setup import CliSetup
from skilleval.execution.agents.clis.codex import Codex
from skilleval.execution.agents.clis.installation import content_version, reported_version
from skilleval.execution.agents.clis.installed_skills import root_of
from skilleval.execution.agents.clis.opencode import Opencode
from skilleval.execution.agents.clis.subscription import login_secrets, with_pauses
from skilleval.execution.agents.clis.user_command import Command
from skilleval.execution.credential_masking import masked
from skilleval.execution.obstacles import not_run
from skilleval.execution.records import Environment, RunRecord, RunSpec
from skilleval.execution.sandbox.backend_choice import surroundings
from skilleval.execution.sandbox.installs import lacking_for
from skilleval.execution.skill_menu import Listing
from skilleval.execution.staging import fingerprints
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
        installation = CliSetup(self.program, model, Environment()).installation
        return f"{model.provider}/{RECIPE_VERSION} {installation and reported_version(installation)}"

    def tools(self, model: ModelSettings, environment: Environment) -> tuple[str, ...]:
        return self.program.tools

    def visible(self, spec: RunSpec) -> dict[str, Any]:
        skill, setup = spec.skill, CliSetup(self.program, spec.model, spec.environment)
        # Only where they apply, so that a plain case has the key that it always had.
        further = {
            "replies": spec.replies,
            "plugin": skill and root_of(skill, "") and ["files", fingerprints(skill.plugin_files)],
            "unmeasurable": setup.lacking_for(spec.world),
        }
        return {
            **{name: value for name, value in further.items() if value},
            "skill": [skill.name, skill.description, skill.text, fingerprints(skill.files)]
            if skill
            else None,
            "setup": spec.setup,
            "has_replies": bool(spec.replies),
            "limits": spec.environment.limits.in_key,
            "connected": setup.is_connected,
            "repositories_removed": setup.distrusts_repositories,
            **surroundings(spec.environment, spec.world),
        }

    def run(self, spec: RunSpec, meter: Meter) -> RunRecord:
        setup = CliSetup(self.program, spec.model, spec.environment)
        setup.require_usable(spec.world.environment.needs_container)
        if obstacle := setup.lacking_for(spec.world) or lacking_for(spec.world, spec.environment):
            return not_run(obstacle)
        secrets = login_secrets(spec.model)
        record = with_pauses(lambda: attempt_case(setup, spec, meter), spec.model, meter)
        # The program may have renewed its login meanwhile.
        return masked(record, [*secrets, *login_secrets(spec.model)])

    def offer(
        self,
        model: ModelSettings,
        listings: Sequence[Listing],
        query: str,
        environment: Environment,
        meter: Meter,
    ) -> Stream:
        """One trigger run. It has no grants and limits of its own, so neither is in its key."""
        setup = CliSetup(self.program, model, replace(environment, limits=_TRIGGER_LIMITS, grants=Grants()))
        setup.require_usable()
        return with_pauses(lambda: attempt_query(setup, listings, query, meter), model, meter)
