"""Starting an agent program beside a run's files, with an empty home that lasts for the run."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from msgspec import structs

from skilleval.execution.agents.clis.agent_cli import Extras, Stream
from skilleval.execution.agents.clis.cli_faults import ending_of
from skilleval.execution.agents.clis.cli_setup import HOME, CliSetup
from skilleval.execution.agents.clis.subscription import login_file
from skilleval.execution.agents.clis.tool_bridge import PIPES_FOLDER
from skilleval.execution.records import StopReason
from skilleval.execution.sandbox.command_setting import Cell, Mount
from skilleval.execution.sandbox.folders import temporary_folder
from skilleval.execution.sandbox.processes import CommandResult
from skilleval.execution.sandbox.runner import LocalRunner, Runner
from skilleval.execution.sandbox.snapshots import Snapshot
from skilleval.execution.sandbox.unconfined import as_mounted
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.models.chat import Usage
from skilleval.models.prices import price_of
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings
from skilleval.project.sandbox_settings import Limits
from skilleval.scheduling.jobs import Meter

_STATE_IN_CONTAINER = "/opt/skilleval/state"
_MAX_STREAM_BYTES = 64 * 1024 * 1024
_SHORT_SECONDS = 60
# A program makes its own calls, so what a budget sets aside for a turn can only be a generous guess.
_TURN_TOKENS = (40_000, 1_000)
# What Anthropic and OpenAI charge for it. A long run reads most of its input from the cache.
_CACHED_SHARE_OF_PRICE = 0.1


class CliProcess:
    """Make it before the bench is first used, since a container has all its mounts from its start."""

    def __init__(self, setup: CliSetup, bench: Workbench) -> None:
        assert setup.installation
        self.setup, self.bench, program = setup, bench, setup.program
        self.installation, self._earlier = setup.installation, Stream()
        # Apart from the run's folders, so that the program's own state does not count as bytes written.
        outside = bench.enter_context(temporary_folder())
        self.pipes, home = outside / "pipes", outside / "home"
        for folder in (self.pipes, home, (home / program.login_file).parent):
            folder.mkdir(parents=True, exist_ok=True)
        self.mounts = [Mount(self.pipes, PIPES_FOLDER, writable=True)]
        self.mounts += [] if bench.is_container else [Mount(home, HOME, writable=True)]
        if login := login_file(setup.model):
            # The file itself: the program renews its tokens there, and those of a copy would then be void.
            place = _STATE_IN_CONTAINER if bench.is_container else HOME
            self.mounts.append(Mount(login, f"{place}/{program.login_file}", writable=True))
            if not (bench.is_container or setup.is_confined):
                (home / program.login_file).symlink_to(login)
        if bench.is_container:
            self.installation = self.installation.for_a_container(program.native_binary)
            bench.guest = self._cell({})

    def fault_in_container(self, stack: ExitStack) -> str | None:
        """Make room for the program's own files until the stack is closed, and say why it does not start."""
        self.bench.put("/opt/skilleval", [File("state/.codex/.keep", b"")])
        stack.callback(self.bench.files.apply, Snapshot(deleted=(_STATE_IN_CONTAINER[1:],)))
        if not self.setup.program.executable:
            return None
        result = self._ask([*self.installation.command, "--version"], 300)
        return " ".join(result.output.split()) if result.exit_code else None

    def start(
        self, prompt: str, extras: Extras, left: Limits, meter: Meter, is_broken: Callable[[], object] = bool
    ) -> Stream:
        """One start. Raises JobError, a transient one where that could help, if it is no result."""
        model, program = self.setup.model, self.setup.program
        price = price_of(model)
        meter.turn_to(model)
        with meter.call(price.cost(*_TURN_TOKENS) * left.max_turns if price else None) as receipt:
            started = time.monotonic()
            result = self._run(prompt, extras, left, is_broken)
            stream = self._with_own_tokens(program.read(result.output))
            stream.seconds, stream.usage = time.monotonic() - started, _priced(stream, model)
            was_answered = stream.messages or stream.usage.input_tokens
            receipt.cost_usd = stream.usage.cost_usd if was_answered else 0.0
        limit = self._limit_reached("" if stream.stop_reason else result.output, left)
        if not is_broken():
            stream.stop_reason = limit or ending_of(model.name, stream, result, result.errors)
        return stream

    def _with_own_tokens(self, stream: Stream) -> Stream:
        """Without those of the conversation's earlier starts."""
        now, before = stream.usage, self._earlier.usage
        if not (self.setup.program.counts_whole_conversation and now.input_tokens):
            return stream
        cached = stream.cached_tokens - self._earlier.cached_tokens
        own = Usage(
            now.input_tokens - (before.input_tokens or 0),
            (now.output_tokens or 0) - (before.output_tokens or 0),
        )
        self._earlier = stream
        return replace(stream, usage=own, cached_tokens=cached)

    def _run(
        self, prompt: str, extras: Extras, left: Limits, is_broken: Callable[[], object]
    ) -> CommandResult:
        setup, bench = self.setup, self.bench
        # A case's variables and mocks would otherwise act on a program that holds the key.
        keeps_shell_apart = bool(setup.program.shell_test)
        extras = replace(
            extras,
            shell_variables=self._shell_variables() if keeps_shell_apart else {},
            state_folder=_STATE_IN_CONTAINER if bench.is_container else None,
        )
        environment = structs.replace(setup.environment, limits=left)
        invocation = setup.program.invocation(setup.model, environment, setup.key, extras)
        slots = {"{prompt}": prompt, "{folder}": bench.work_folder}
        argv = [*(slots.get(word, word) for word in self.installation.command), *invocation.arguments]
        runner = self._runner()
        result = bench.run(
            runner,
            runner.launch(bench.prepared(argv, of_case=not keeps_shell_apart), invocation.variables),
            left.max_seconds,
            _MAX_STREAM_BYTES,
            stdin=setup.program.standard_input(prompt, extras),
            errors_apart=True,
            should_stop=lambda output: bool(is_broken() or self._limit_reached(output, left)),
        )
        cell = self._cell({})
        return structs.replace(
            result, output=as_mounted(result.output, cell), errors=as_mounted(result.errors, cell)
        )

    def _ask(self, argv: Sequence[str], max_output: int) -> CommandResult:
        """A short command of our own, where the program runs."""
        runner = self._runner()
        launch = runner.launch(self.bench.prepared(argv, of_case=False), {})
        return self.bench.run(runner, launch, _SHORT_SECONDS, max_output)

    def _runner(self) -> Runner:
        if self.bench.is_container:
            return self.bench.runner
        cell = self.bench.cell.joined_by(self._cell({"HOME": HOME, "SHELL": "/bin/bash"}))
        return LocalRunner(cell, self.bench.environment.limits, self.setup.is_confined)

    def _cell(self, variables: Mapping[str, str]) -> Cell:
        return Cell(self.mounts, variables, self.setup.is_connected, self.installation.paths)

    def _shell_variables(self) -> dict[str, str]:
        variables, first = self.bench.command_variables, self.bench.first_on_path
        if not first:
            return variables
        usual = self._ask(["/bin/sh", "-c", 'printf %s "$PATH"'], 1 << 16)
        return variables | {"PATH": first + variables.get("PATH", usual.output)}

    def _limit_reached(self, output: str, left: Limits) -> StopReason | None:
        marker = self.setup.program.turn_marker
        return "max_turns" if marker and output.count(marker) > left.max_turns else self.bench.watch.reached


def _priced(stream: Stream, model: ModelSettings) -> Usage:
    """By the prices in models.json alone: a program reports a cost even for a model that it does not know."""
    usage, price = stream.usage, price_of(model)
    if not usage.input_tokens or usage.output_tokens is None:
        return Usage()
    charged = usage.input_tokens - stream.cached_tokens * (1 - _CACHED_SHARE_OF_PRICE)
    return Usage(
        usage.input_tokens, usage.output_tokens, price.cost(charged, usage.output_tokens) if price else None
    )
