"""An agent CLI with its tools off, as a model that judges, designs, plays the user or improves."""

from dataclasses import dataclass
from functools import cache

from skilleval.execution.agents.clis.agent_cli import Extras, Stream, image_name
from skilleval.execution.agents.clis.cli_process import CliProcess
from skilleval.execution.agents.clis.cli_setup import CliSetup
from skilleval.execution.agents.clis.executor import PROGRAMS
from skilleval.execution.agents.clis.installed_skills import install
from skilleval.execution.agents.clis.subscription import with_pauses
from skilleval.execution.records import Environment
from skilleval.execution.sandbox.backend_choice import sandbox_faults
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.models.chat import ChatReply, ChatRequest, Finish, Message
from skilleval.models.retries import TransientError
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings
from skilleval.project.sandbox_settings import Limits
from skilleval.scheduling.jobs import JobError, Meter

_FINISHES: dict[str | None, Finish] = {"answered": "stop", "max_tokens": "length", "refusal": "refusal"}
_LONGEST_ARGUMENT = 50_000
_PLAIN_SYSTEM_PROMPT = "Do as the user asks."
# Less than either CLI's models take, which leaves room for what the CLI adds.
_LIKELY_CONTEXT_TOKENS = 150_000


@dataclass(frozen=True)
class CliModel:
    settings: ModelSettings

    def complete(self, request: ChatRequest, meter: Meter) -> ChatReply:
        if cause := self.why_unavailable():
            raise JobError("unavailable", cause)
        if request.tools:
            raise JobError("rejected", f"{self.settings.name} takes no tools in this role")
        return with_pauses(lambda: self._attempt(request, meter), self.settings, meter)

    def why_unavailable(self) -> str | None:
        cause = CliSetup(PROGRAMS[self.settings.provider], self.settings, Environment()).why_unavailable()
        return cause and f"{self.settings.name}: {cause}"

    def context_size(self) -> int | None:
        return self.settings.context_tokens or _LIKELY_CONTEXT_TOKENS

    def takes_images(self) -> bool:
        return self.settings.images is not False

    def _attempt(self, request: ChatRequest, meter: Meter) -> ChatReply:
        stream = self._ask(request, meter)
        said = [message.text for message in stream.messages if message.role == "assistant" and message.text]
        if stream.stop_reason not in _FINISHES or (stream.stop_reason == "answered" and not said):
            raise TransientError(f"{self.settings.name}: no reply ({stream.stop_reason})")
        return ChatReply(
            Message("assistant", "\n\n".join(said)),
            _FINISHES[stream.stop_reason],
            stream.usage,
            stream.seconds,
        )

    def _ask(self, request: ChatRequest, meter: Meter) -> Stream:
        system = "\n\n".join(message.text for message in request.messages if message.role == "system")
        talk = [message for message in request.messages if message.role != "system"]
        # Text that opens with a slash or a dollar sign would be taken for one of the CLI's own commands.
        prompt = "\n".join(f"<{each.role}>\n{each.text}\n</{each.role}>" for each in talk)
        if len(system.encode(errors="replace")) > _LONGEST_ARGUMENT:
            system, prompt = "", f"{system}\n\n{prompt}"
        images = [image for message in talk for image in message.images]
        extras = Extras(system_prompt=system or _PLAIN_SYSTEM_PROMPT, only_answers=True, images=images)
        limits = Limits(max_turns=2, max_seconds=self.settings.timeout_seconds)
        setup = CliSetup(
            PROGRAMS[self.settings.provider], self.settings, Environment(limits, sandbox=_walls())
        )
        files = [File(image_name(index, image), image.data) for index, image in enumerate(images)]
        with Workbench(files, (), setup.environment) as bench:
            process = CliProcess(setup, bench)
            install(process, {})
            return process.start(prompt, extras, limits, meter)


@cache
def _walls() -> str:
    """With no tools it needs no sandbox, but it gets one where there is one."""
    return "none" if sandbox_faults("bubblewrap", None)["bubblewrap"] else "bubblewrap"
