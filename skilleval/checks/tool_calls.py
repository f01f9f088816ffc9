"""Checks on how a run went: its tool calls, tokens and time."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import field

from skilleval.checks.base import Check, Flags, Limit, Pattern, Spelled, also
from skilleval.checks.finished_run import Call, FinishedRun
from skilleval.checks.patterns import choices_of, doubts_about, in_words, search
from skilleval.checks.tool_names import calls_of, has_tool, means, traced_calls
from skilleval.checks.verdict import Verdict, listed

Tools = Annotated[list[str], Spelled("tool", "tools")]
# An agent CLI loads the skill with a tool, which must not count against the skill's arm.
_LOADING = "load_skill"


class ToolCalled(Check, frozen=True):
    aliases = also("tool_use")
    value_field = "tools"
    accepts = (
        "the tool (read_file, write_file, list_files, bash, ask_user, or a mock or MCP tool by its name) was "
        'called, even if the call failed. The optional "pattern" is sought in its arguments. A mock command '
        "is a call of bash, and a question in plain words is no call of ask_user."
    )
    example = '{"tool": "bash", "pattern": "..."}'
    tools: Tools
    pattern: Pattern = ""
    flags: Flags = ""

    def grade(self, run: FinishedRun) -> Verdict:
        calls = traced_calls(run, needs=self.tools)
        for tool in self.tools:
            if not self.matching(calls, tool):
                return Verdict(False, f"No call of {tool}{self.narrowed}. {_summary(calls)}")
        return Verdict(True, _shown(self.matching(calls, self.tools[0])[0]))

    def doubts(self) -> Iterator[tuple[str, str]]:
        return doubts_about(self.pattern, self.flags)

    def demands(self) -> list[list[str]]:
        return [choices_of(self.pattern)]

    def matching(self, calls: Sequence[Call], tool: str) -> list[Call]:
        return [
            call
            for call in calls_of(calls, [tool])
            if any(search(self.pattern, text, self.flags) for text in (*call.texts, call.arguments))
        ]

    @property
    def narrowed(self) -> str:
        return f" with {in_words(self.pattern)}" if self.pattern else ""


class ToolNotCalled(ToolCalled, frozen=True):
    accepts = "there is no such call."

    def grade(self, run: FinishedRun) -> Verdict:
        # Keeping from a tool proves something only if one of them was on offer.
        calls = traced_calls(run, needs=[] if any(has_tool(run, tool) for tool in self.tools) else self.tools)
        if found := [call for tool in self.tools for call in self.matching(calls, tool)]:
            return Verdict(False, _shown(found[0]))
        return Verdict(True, f"No call of {', '.join(self.tools)}{self.narrowed}.")

    def demands(self) -> list[list[str]]:
        return []


class ToolOrder(Check, frozen=True):
    value_field = "tools"
    accepts = "the tools were called in this order. Other calls may come between."
    example = '{"tools": ["read_file", "write_file"]}'
    tools: Tools

    def grade(self, run: FinishedRun) -> Verdict:
        calls = traced_calls(run, needs=self.tools)
        remaining = iter(calls)
        return Verdict(
            all(any(means(tool, call.tool) for call in remaining) for tool in self.tools), _summary(calls)
        )


class OnlyTools(Check, frozen=True):
    value_field = "tools"
    accepts = "no other tool was called."
    example = '{"tools": ["read_file", "list_files"]}'
    tools: Tools

    def grade(self, run: FinishedRun) -> Verdict:
        calls = traced_calls(run)
        allowed = {call.tool for call in calls_of(calls, [*self.tools, _LOADING])}
        others = dict.fromkeys(call.tool for call in calls if call.tool not in allowed)
        return Verdict(not others, f"Also called {listed(others)}." if others else _summary(calls))


class MaxToolCalls(Check, frozen=True):
    accepts = 'there were at most so many calls, of "tool" if one is given. A run that does nothing passes.'
    example = '{"value": 10}'
    limit: Limit
    tools: Tools = field(default_factory=list)

    def grade(self, run: FinishedRun) -> Verdict:
        calls = calls_of(traced_calls(run), self.tools)
        return _within(
            sum(bool(self.tools) or call.tool != _LOADING for call in calls), self.limit, "Tool calls"
        )


class MaxFailedCalls(MaxToolCalls, frozen=True):
    accepts = "at most so many calls failed."
    example = '{"value": 0}'

    def grade(self, run: FinishedRun) -> Verdict:
        failed = sum(call.failed for call in calls_of(traced_calls(run), self.tools))
        return (
            run.excuse if failed > self.limit and run.excuse else _within(failed, self.limit, "Failed calls")
        )


class MaxTokens(Check, frozen=True):
    accepts = "tokens in and out over all turns, the skill's own text included, are at most this."
    example = '{"value": 50000}'
    limit: Limit

    def grade(self, run: FinishedRun) -> Verdict:
        if run.tokens is None:
            return Verdict(None, "The run's tokens are not known.", "ungraded")
        return _within(run.tokens, self.limit, "Tokens in and out")


class MaxSeconds(Check, frozen=True):
    accepts = "the run took at most this long, which depends on the provider too."
    example = '{"value": 120}'
    limit: Limit

    def grade(self, run: FinishedRun) -> Verdict:
        if not run.seconds:
            return Verdict(None, "The run's time is not known.", "ungraded")
        return _within(run.seconds, self.limit, "Seconds")


def _within(amount: float, limit: float, label: str) -> Verdict:
    return Verdict(amount <= limit, f"{label}: {round(amount, 2):,}, with at most {limit:,} allowed.")


def _shown(call: Call) -> str:
    return f"Called {call.tool} with {listed(call.texts or [call.arguments])}."


def _summary(calls: Sequence[Call]) -> str:
    return f"Calls: {listed(call.tool for call in calls)}."
