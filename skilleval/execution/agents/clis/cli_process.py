"""Starting an agent program in a work folder of its own, with an empty home."""

import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from msgspec.structs import replace as replace_field

from skilleval.execution.agents.clis.agent_cli import Invocation, Program, Stream
from skilleval.execution.agents.clis.cli_faults import ending_of
from skilleval.execution.agents.clis.installation import Installation, find_installation
from skilleval.execution.records import Environment, StopReason
from skilleval.execution.sandbox.backend_choice import sandbox_name
from skilleval.execution.sandbox.cell import Cell, Mount
from skilleval.execution.sandbox.folders import inside, place
from skilleval.execution.sandbox.processes import CommandResult, run_process
from skilleval.execution.sandbox.runner import LocalRunner
from skilleval.execution.sandbox.unconfined import as_mounted
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import WORK_FOLDER
from skilleval.models.chat import Usage
from skilleval.models.prices import price_of
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import JobError, Meter

_HOME = "/home/user"
_SETTINGS = 'its "model_settings" in evals/models.json'
_MAX_STREAM_BYTES = 64 * 1024 * 1024
_MAX_ERROR_BYTES = 100_000
_SELF_TEST_SECONDS = 60
# A program makes its own calls, so what a budget sets aside for a turn can only be a generous guess.
_TURN_TOKENS = (40_000, 1_000)


@dataclass(frozen=True)
class Session:
    program: Program
    model: ModelSettings
    environment: Environment

    @property
    def installation(self) -> Installation | None:
        return find_installation(self.model.command or (self.program.executable,))

    @property
    def back_end(self) -> str:
        """A container's image would not hold the program."""
        return "bubblewrap" if sandbox_name(self.environment) == "bubblewrap" else "none"

    @property
    def is_connected(self) -> bool:
        """A user's own program may need no network and no key, and then gets neither."""
        return bool(self.program.executable or self.model.api_key_env or self.model.allow_unconfined)

    @property
    def distrusts_repositories(self) -> bool:
        """A CLI runs git outside its own sandbox, with the key, and git's settings can name commands."""
        return self.environment.fetched and self.is_connected

    def require_usable(self) -> None:
        if cause := self._why_unusable():
            raise JobError("unavailable", f"{self.model.name}: {cause}")

    def install(self, bench: Workbench, skills: Mapping[str, Sequence[File]]) -> list[Mount]:
        """Put skills, by name, where the program finds them, in a repository that does not list them."""
        mounts = []
        for name, files in skills.items():
            relative = f"{self.program.skills_folder}/{name}"
            mounts.append(Mount(inside(bench.work, relative), f"{WORK_FOLDER}/{relative}"))
            place(mounts[-1].source, files)
        # A repository also stops the program from looking for skills and settings in the folders above.
        for folder in (self.program.skills_folder, ".git/objects", ".git/refs", ".git/info"):
            inside(bench.work, folder).mkdir(parents=True, exist_ok=True)
        if not inside(bench.work, ".git/HEAD").exists():
            place(bench.work, [File(".git/HEAD", b"ref: refs/heads/main\n")])
        place(bench.work, [File(".git/info/exclude", f"/{self.program.skills_folder}/\n".encode())])
        bench.mark_start()
        return mounts

    def start(self, bench: Workbench, skills: Sequence[Mount], prompt: str, meter: Meter) -> Stream:
        """One attempt. Raises JobError, a transient one where that could help, if it is no result."""
        price, key = price_of(self.model), os.environ.get(self._key_variable or "", "")
        invocation = self.program.invocation(self.model, self.environment, key)
        reserve = price.cost(*_TURN_TOKENS) * self.environment.limits.max_turns if price else None
        with meter.call(reserve) as receipt:
            started = time.monotonic()
            result, errors = self._run(bench, skills, invocation, prompt)
            stream = self.program.read(result.output)
            stream.seconds, stream.usage = time.monotonic() - started, _priced(stream.usage, self.model)
            receipt.cost_usd = 0.0 if stream.fault and not stream.messages else stream.usage.cost_usd
        limit = self._limit_reached(bench, "" if stream.stop_reason else result.output)
        stream.stop_reason = limit or ending_of(self.model.name, stream, result, errors)
        return stream

    @property
    def _key_variable(self) -> str | None:
        return self.model.api_key_env or self.program.key_variable(self.model)

    def _why_unusable(self) -> str | None:
        if not (installation := self.installation):
            return f'no such program; install it, or give its "command" in {_SETTINGS}'
        if self.back_end == "none" or (self.is_connected and not self.program.shell_test):
            reach = "this machine's files" if self.back_end == "none" else "its key and the network"
            if self.environment.fetched:
                return f"its shell could reach {reach}, so it never runs a fetched skill"
            if not self.model.allow_unconfined:
                return f'its shell could reach {reach}; to accept that, set "allow_unconfined" in {_SETTINGS}'
        if (variable := self._key_variable) and not os.environ.get(variable):
            return f"no key; set {variable}"
        return _shell_fault(installation, self.program.shell_test, self.back_end)

    def _run(
        self, bench: Workbench, skills: Sequence[Mount], invocation: Invocation, prompt: str
    ) -> tuple[CommandResult, str]:
        """How the program ended, and its standard error."""
        assert self.installation
        slots = {"{prompt}": prompt, "{folder}": WORK_FOLDER}
        argv = [*(slots.get(word, word) for word in self.installation.command), *invocation.arguments]
        cell = _cell(bench, self.installation, skills, invocation.variables, self.is_connected)
        result = bench.run(
            LocalRunner(cell, self.environment.limits, self.back_end != "none").launch(argv, {}),
            self.environment.limits.max_seconds,
            _MAX_STREAM_BYTES,
            stdin=prompt,
            errors_apart=True,
            should_stop=lambda output: bool(self._limit_reached(bench, output)),
        )
        return replace_field(result, output=as_mounted(result.output, cell)), as_mounted(result.errors, cell)

    def _limit_reached(self, bench: Workbench, output: str) -> StopReason | None:
        marker = self.program.turn_marker
        if marker and output.count(marker) > self.environment.limits.max_turns:
            return "max_turns"
        return bench.limit_reached()


def _cell(
    bench: Workbench,
    installation: Installation,
    skills: Sequence[Mount],
    variables: Mapping[str, str],
    network: bool,
) -> Cell:
    # Apart from the run's folders, so that the program's own state does not count as bytes written.
    home = bench.enter_context(tempfile.TemporaryDirectory(prefix="skilleval-", ignore_cleanup_errors=True))
    cell = bench.cell
    return replace(
        cell,
        mounts=[*cell.mounts, Mount(Path(home).resolve(), _HOME, writable=True), *skills],
        variables={**cell.variables, "HOME": _HOME, "SHELL": "/bin/bash", **variables},
        network=cell.network or network,
        paths=[*cell.paths, *installation.paths],
    )


@cache
def _shell_fault(installation: Installation, shell_test: tuple[str, ...], back_end: str) -> str | None:
    """Where its own sandbox cannot start, a program fails every command and reports none of it."""
    if not shell_test:
        return None
    with Workbench((), (), Environment()) as bench:
        cell = _cell(bench, installation, (), {}, network=True)
        launch = LocalRunner(cell, bench.environment.limits, back_end != "none").launch(
            [*installation.command, *shell_test], {}
        )
        result = run_process(launch, _SELF_TEST_SECONDS, 400)
    return f"its own sandbox does not start: {' '.join(result.output.split())}" if result.exit_code else None


def _priced(usage: Usage, model: ModelSettings) -> Usage:
    """By the prices in models.json alone: a program reports a cost even for a model that it does not know."""
    if not usage.input_tokens or usage.output_tokens is None:
        return Usage()
    price = price_of(model)
    cost = price.cost(usage.input_tokens, usage.output_tokens) if price else None
    return Usage(usage.input_tokens, usage.output_tokens, cost)
