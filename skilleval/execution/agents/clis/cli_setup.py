"""An agent program with its settings: where it would run, and whether it may."""

import os
from dataclasses import dataclass
from functools import cache

from skilleval.execution.agents.clis.agent_cli import Program
from skilleval.execution.agents.clis.installation import Installation, find_installation
from skilleval.execution.agents.clis.subscription import login_secrets
from skilleval.execution.obstacles import NO_SANDBOX
from skilleval.execution.records import Environment, Obstacle
from skilleval.execution.sandbox.backend_choice import ENGINES, has_shell, sandbox_name
from skilleval.execution.sandbox.command_setting import BASE_VARIABLES, Cell, Mount
from skilleval.execution.sandbox.folders import temporary_folder
from skilleval.execution.sandbox.processes import run_process
from skilleval.execution.sandbox.runner import LocalRunner
from skilleval.execution.staging import TEMPORARY_FOLDER, WORK_FOLDER
from skilleval.project.model_settings import ModelSettings
from skilleval.project.sandbox_settings import Limits
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import World

HOME = "/home/user"
ON_THE_BUILT_IN_AGENT = "run it on the built-in agent"
_SETTINGS = 'its "model_settings" in evals/models.json'
_SELF_TEST_SECONDS = 60


@dataclass(frozen=True)
class CliSetup:
    program: Program
    model: ModelSettings
    environment: Environment

    @property
    def installation(self) -> Installation | None:
        return find_installation(self.model.command or (self.program.executable,))

    @property
    def is_confined(self) -> bool:
        """Outside a case's own container. A project's image would not hold the program."""
        return sandbox_name(self.environment) == "bubblewrap"

    @property
    def is_connected(self) -> bool:
        """A user's own program may need no network and no key, and then gets neither."""
        return bool(self.program.executable or self.model.api_key_env or self.model.allow_unconfined)

    @property
    def distrusts_repositories(self) -> bool:
        """A CLI runs git outside its own sandbox, with the key, and git's settings can name commands."""
        return self.environment.fetched and self.is_connected

    @property
    def key(self) -> str:
        return os.environ.get(self._key_variable or "", "").strip()

    def why_unavailable(self) -> str | None:
        """Why it cannot even answer, with no tools."""
        if not self.installation:
            return f'no such program; install it, or give its "command" in {_SETTINGS}'
        if self.model.login and (fault := self._login_fault()):
            return fault
        if (variable := self._key_variable) and not self.key:
            by_login = self.program.executable in ("claude", "codex") and not self.model.login
            return f"no key; set {variable}" + f', or "login" in {_SETTINGS} for a subscription' * by_login
        return None

    def require_usable(self, in_container: bool = False) -> None:
        cause = self.installation and not in_container and self._refusal()
        cause = cause or self.why_unavailable()
        if not cause and self.installation and not in_container:
            cause = _shell_fault(self.installation, self.program.shell_test, self.is_confined)
        if cause:
            raise JobError("unavailable", f"{self.model.name}: {cause}")

    def lacking_for(self, world: World) -> Obstacle | None:
        """What a case is made of and this program cannot be given."""
        name, wanted = self.model.name, world.environment
        if not self.program.executable and (world.mocks.tools or world.mcp_servers):
            return Obstacle(
                "tool", f"{name} cannot be given mock tools or MCP servers", ON_THE_BUILT_IN_AGENT
            )
        if wanted.needs_container and self.is_connected and self.environment.fetched:
            detail = f"in a fetched skill's container, the shell of {name} could reach its key"
            return Obstacle("sandbox", detail, ON_THE_BUILT_IN_AGENT)
        if wanted.needs_container and self.is_connected and not self.model.allow_unconfined:
            detail = f"in the case's container, the shell of {name} could reach its key and the network"
            return Obstacle("sandbox", detail, f'to accept that, set "allow_unconfined" in {_SETTINGS}')
        needs_commands = world.mcp_servers or any(mock.command for mock in world.mocks.tools)
        if needs_commands and not has_shell(self.environment, world):
            return NO_SANDBOX
        if (
            (wanted.python or wanted.npm)
            and not wanted.needs_container
            and sandbox_name(self.environment) in (*ENGINES, None)
        ):
            detail = f"{name} runs outside any sandbox for which the case's packages can be installed"
            return Obstacle("sandbox", detail, f"install bubblewrap, or {ON_THE_BUILT_IN_AGENT}")
        return None

    @property
    def _key_variable(self) -> str | None:
        return self.model.api_key_env or self.program.key_variable(self.model)

    def _login_fault(self) -> str | None:
        if self.program.login_file:
            where = f'"login" in {_SETTINGS} must be the path of the auth.json that `codex login` wrote'
            return None if login_secrets(self.model) else where
        if self.program.executable != "claude":
            return 'only Claude Code and Codex take a "login"'
        return None if self.model.login is True else f'"login" in {_SETTINGS} must be true'

    def _refusal(self) -> str | None:
        """A shell that is kept from the key and the network can still read a login file."""
        if self.is_confined and not (self.is_connected and (self.model.login or not self.program.shell_test)):
            return None
        reach = "its key and the network" if self.is_confined else "this machine's files"
        reach = "its login" if self.is_confined and self.program.shell_test else reach
        if self.environment.fetched:
            return f"its shell could reach {reach}, so it never runs a fetched skill"
        cure = f'to accept that, set "allow_unconfined" in {_SETTINGS}'
        return None if self.model.allow_unconfined else f"its shell could reach {reach}; {cure}"


@cache
def _shell_fault(installation: Installation, shell_test: tuple[str, ...], confined: bool) -> str | None:
    """Where its own sandbox cannot start, a program fails every command and reports none of it."""
    if not shell_test:
        return None
    with temporary_folder() as work, temporary_folder() as home:
        mounts = [
            Mount(work, WORK_FOLDER, True),
            Mount(work, TEMPORARY_FOLDER, True),
            Mount(home, HOME, True),
        ]
        cell = Cell(mounts, BASE_VARIABLES | {"HOME": HOME}, True, installation.paths)
        launch = LocalRunner(cell, Limits(), confined).launch([*installation.command, *shell_test], {})
        result = run_process(launch, _SELF_TEST_SECONDS, 400)
    return f"its own sandbox does not start: {' '.join(result.output.split())}" if result.exit_code else None
