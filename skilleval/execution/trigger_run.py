"""One trigger run: given only names and descriptions, which skills does the model load for a query?"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from skilleval.execution.agents.clis.executor import ProgramExecutor
from skilleval.execution.records import Environment
from skilleval.execution.run_job import executor_for
from skilleval.execution.skill_menu import Listing
from skilleval.execution.tools.skill_loader import LOAD_SKILL
from skilleval.execution.tools.source import ToolError, arguments_of, texts_for
from skilleval.models.chat import ChatRequest, Message, ToolCall, Usage, model_identity
from skilleval.models.providers import model_for
from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.project.tokens import estimate_tokens
from skilleval.scheduling.jobs import Estimate, JobError, JobKind, Meter

# In the key of every trigger run. Raise it when the prompt or the tool changes.
TRIGGER_VERSION = "trigger/1"
_MAX_TURNS = 4
_LIKELY_PROMPT_TOKENS = 150
_LIKELY_ANSWER_TOKENS = 150


class Choice(Struct, frozen=True):
    loaded: tuple[str, ...]
    """The names of the skills that the model loaded, if any."""
    usage: Usage = Usage()


@dataclass(frozen=True)
class TriggerJob:
    model: ModelSettings
    listings: tuple[Listing, ...]
    """In the order shown. The job is not told which of them is under test."""
    query: str
    repeat: int
    environment: Environment
    """For agent CLIs, which need a sandbox even to choose."""

    @property
    def kind(self) -> JobKind:
        return "trigger"

    @cached_property
    def keys(self) -> Sequence[str]:
        seen = {
            "executor": TRIGGER_VERSION,
            "program": executor_for(self.model).version(self.model) if self.model.is_program else None,
            "model": model_identity(self.model),
            "tools": self.model.tools,
            "skills": [(listing.name, listing.description) for listing in self.listings],
            "query": self.query,
            "repeat": self.repeat,
        }
        return (digest_value(seen),)

    def estimate(self) -> Estimate:
        texts = [self.query, *(listing.name + listing.description for listing in self.listings)]
        return Estimate(_LIKELY_PROMPT_TOKENS + sum(map(estimate_tokens, texts)), _LIKELY_ANSWER_TOKENS)

    def perform(self, keys: Sequence[str], meter: Meter) -> Mapping[str, Choice]:
        if isinstance(executor := executor_for(self.model), ProgramExecutor):
            stream = executor.offer(self.model, self.listings, self.query, self.environment, meter)
            return {keys[0]: Choice(stream.loaded, stream.usage)}
        return {keys[0]: self._choose_by_tool(meter) if self.model.tools else self._choose_by_name(meter)}

    def opening_messages(self) -> list[Message]:
        system = render_prompt(__package__, "trigger.md.j2", listings=self.listings, tools=self.model.tools)
        return [Message("system", system), Message("user", self.query)]

    def _choose_by_tool(self, meter: Meter) -> Choice:
        """A call to another tool, or a garbled one, is no decision yet: the model is told, and goes on."""
        messages, usage = self.opening_messages(), Usage(0, 0, 0.0)
        correction = f"The only tool is load_skill, and its name is one of: {', '.join(self._names)}"
        for _ in range(_MAX_TURNS):
            reply = model_for(self.model).complete(ChatRequest(tuple(messages), (LOAD_SKILL,)), meter)
            usage += reply.usage
            calls = reply.message.tool_calls
            if (loaded := tuple(filter(None, map(self._loaded_by, calls)))) or not calls:
                self._require_a_decision(bool(loaded or reply.message.text) or reply.finish != "length")
                return Choice(loaded, usage)
            messages += [reply.message, *(Message("tool", correction, (), call.id, True) for call in calls)]
        return Choice((), usage)

    def _choose_by_name(self, meter: Meter) -> Choice:
        reply = model_for(self.model).complete(ChatRequest(tuple(self.opening_messages())), meter)
        self._require_a_decision(bool(reply.message.text) or reply.finish != "length")
        names = {name.casefold(): name for name in sorted(self._names, key=len, reverse=True)}
        choices = "|".join(map(re.escape, [*names, "none"]))
        text = reply.message.text.casefold()
        # A name on a line of its own is the choice, whatever the lines around it discuss.
        alone = [
            line
            for line in (line.strip(" *`'\".-") for line in text.splitlines())
            if line in {*names, "none"}
        ]
        named = alone or re.findall(rf"(?a)(?<![\w-])(?:{choices})(?![\w-])", text)
        return Choice((names[named[0]],) if named and named[0] in names else (), reply.usage)

    @property
    def _names(self) -> list[str]:
        return [listing.name for listing in self.listings]

    def _loaded_by(self, call: ToolCall) -> str | None:
        try:
            asked = texts_for(LOAD_SKILL, arguments_of(call))[0] if call.name == LOAD_SKILL.name else ""
        except ToolError:
            return None
        return next((name for name in self._names if name.casefold() == asked.strip().casefold()), None)

    def _require_a_decision(self, decided: bool) -> None:
        if not decided:
            cure = 'raise its "max_tokens" in evals/models.json'
            raise JobError("unreadable", f"{self.model.name} ran out of tokens before it chose; {cure}")
