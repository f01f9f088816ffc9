"""Checks on how a run went: its tool calls, tokens and time."""

from collections.abc import Sequence

from skilleval.execution.obstacles import NO_SANDBOX, NO_TOOLS, NO_TRACE, missing_tool
from skilleval.execution.records import UNTRACED_TOOLS, Step
from skilleval.grading.checks.base import Decided, TypedCheck, blocked, listed
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.suites.patterns import search
from skilleval.suites.values import as_keyword, excerpt

_OTHER_NAMES = {
    "bash": ("shell", "sh", "terminal", "exec", "exec_command", "command_execution", "run_shell_command"),
    "read_file": ("read", "view", "file_read"),
    "write_file": (
        "write",
        "edit",
        "multi_edit",
        "multiedit",
        "apply_patch",
        "patch",
        "file_change",
        "create_file",
    ),
    "list_files": ("glob", "ls", "list", "list_dir", "list_directory"),
    "ask_user": ("ask_user_question", "askuserquestion", "question", "request_user_input"),
    "load_skill": ("skill",),
}
_BUILT_IN_NAMES = {other: name for name, others in _OTHER_NAMES.items() for other in others}
# An agent CLI loads the skill with a tool, which must not count against the skill's arm.
_LOADING = "load_skill"


class ToolCalled(TypedCheck, frozen=True):
    tools: list[str]
    pattern: str = ""
    flags: str = ""

    def grade(self, attempt: Attempt) -> Verdict:
        steps = _trace(attempt, needs=self.tools)
        for tool in self.tools:
            if not self.calls(steps, tool):
                return Verdict(False, f"No call of {tool}{self.narrowed}. {_summary(steps)}")
        return Verdict(True, _shown(self.calls(steps, self.tools[0])[0]))

    def calls(self, steps: Sequence[Step], tool: str) -> list[Step]:
        return [step for step in _calls_of(steps, [tool]) if not self.pattern or self._matches(step)]

    @property
    def narrowed(self) -> str:
        return f" that matches {listed([self.pattern])}" if self.pattern else ""

    def _matches(self, step: Step) -> bool:
        return any(search(self.pattern, text, self.flags) for text in (*step.texts, step.arguments))


class ToolNotCalled(ToolCalled, frozen=True):
    def grade(self, attempt: Attempt) -> Verdict:
        # Keeping from a tool proves something only if one of them was on offer.
        steps = _trace(
            attempt, needs=[] if any(_has_tool(attempt, tool) for tool in self.tools) else self.tools
        )
        if found := [step for tool in self.tools for step in self.calls(steps, tool)]:
            return Verdict(False, _shown(found[0]))
        return Verdict(True, f"No call of {', '.join(self.tools)}{self.narrowed}.")


class ToolOrder(TypedCheck, frozen=True):
    """Other calls may come between."""

    tools: list[str]

    def grade(self, attempt: Attempt) -> Verdict:
        steps = _trace(attempt, needs=self.tools)
        remaining = (_canonical(step.tool) for step in steps)
        return Verdict(all(_canonical(tool) in remaining for tool in self.tools), _summary(steps))


class OnlyTools(TypedCheck, frozen=True):
    tools: list[str]

    def grade(self, attempt: Attempt) -> Verdict:
        steps = _trace(attempt)
        allowed = {*map(_canonical, self.tools), _LOADING}
        others = dict.fromkeys(step.tool for step in steps if _canonical(step.tool) not in allowed)
        return Verdict(not others, f"Also called {listed(others)}." if others else _summary(steps))


class MaxToolCalls(TypedCheck, frozen=True):
    limit: float
    tools: Sequence[str] = ()

    def grade(self, attempt: Attempt) -> Verdict:
        calls = _calls_of(_trace(attempt), self.tools)
        counted = [step for step in calls if self.tools or step.tool != _LOADING]
        return _within(len(counted), self.limit, "Tool calls")


class MaxFailedCalls(MaxToolCalls, frozen=True):
    def grade(self, attempt: Attempt) -> Verdict:
        failed = sum(step.failed for step in _calls_of(_trace(attempt), self.tools))
        lacking = [
            obstacle for obstacle in attempt.record.obstacles if obstacle.kind in ("network", "program")
        ]
        if failed > self.limit and lacking:
            return blocked(lacking[0])
        return _within(failed, self.limit, "Failed calls")


class MaxTokens(TypedCheck, frozen=True):
    limit: float

    def grade(self, attempt: Attempt) -> Verdict:
        usage = attempt.record.usage
        if usage.input_tokens is None or usage.output_tokens is None:
            return Verdict(None, "The run's tokens are not known.", "ungraded")
        return _within(usage.input_tokens + usage.output_tokens, self.limit, "Tokens in and out")


class MaxSeconds(TypedCheck, frozen=True):
    limit: float

    def grade(self, attempt: Attempt) -> Verdict:
        if not attempt.record.seconds:
            return Verdict(None, "The run's time is not known.", "ungraded")
        return _within(attempt.record.seconds, self.limit, "Seconds")


def _canonical(tool: str) -> str:
    """The built-in agent's name for a tool, whatever an author or an agent CLI calls it."""
    name = as_keyword(tool)
    return _BUILT_IN_NAMES.get(name, name).replace("web_", "web").replace("todo_", "todo")


def _has_tool(attempt: Attempt, tool: str) -> bool:
    if _canonical(tool) in map(_canonical, attempt.tools):
        return True
    return any(not step.failed for step in _calls_of(attempt.record.steps, [tool]))


def _trace(attempt: Attempt, needs: Sequence[str] = ()) -> list[Step]:
    """The run's steps. A check about a tool that the run never had is blocked, not failed."""
    if not attempt.tools:
        raise Decided(blocked(NO_TOOLS))
    if attempt.tools == UNTRACED_TOOLS:
        raise Decided(blocked(NO_TRACE))
    for tool in needs:
        if not _has_tool(attempt, tool):
            raise Decided(blocked(NO_SANDBOX if _canonical(tool) == "bash" else missing_tool(tool)))
    return attempt.record.steps


def _calls_of(steps: Sequence[Step], tools: Sequence[str]) -> list[Step]:
    names = set(map(_canonical, tools))
    return [step for step in steps if not names or _canonical(step.tool) in names]


def _within(amount: float, limit: float, label: str) -> Verdict:
    return Verdict(amount <= limit, f"{label}: {round(amount, 2):,}, with at most {limit:,} allowed.")


def _shown(step: Step) -> str:
    return f"Called {step.tool} with {excerpt(step.arguments)}"


def _summary(steps: Sequence[Step]) -> str:
    return f"Calls: {listed(step.tool for step in steps)}."
