"""Telling a program's poor run, which is a result, from one in which the model had no fair chance."""

import re

from skilleval.execution.agents.clis.agent_cli import Fault, Stream
from skilleval.execution.agents.clis.subscription import UsageLimitError
from skilleval.execution.records import StopReason
from skilleval.execution.sandbox.processes import CommandResult
from skilleval.models.retries import TransientError
from skilleval.scheduling.jobs import JobError

_NO_CONNECTION = re.compile(r"\bconnect|error sending request", re.IGNORECASE)
_LONGEST_MESSAGE = 400


def ending_of(name: str, stream: Stream, result: CommandResult, errors: str) -> StopReason:
    """Why a run that hit none of our limits but time ended. Raises JobError if it is no result."""
    if stream.fault and stream.messages and stream.fault.cause == "context":
        return "context"
    if stream.fault:
        raise _as_error(name, stream.fault)
    if result.timed_out:
        if stream.messages and not stream.awaits_model:
            return "max_seconds"
        # opencode, for one, waits out an outage in silence.
        raise TransientError(f"{name}: the time ran out with no word from the model", "timeout")
    if stream.stop_reason not in (None, "answered"):
        return stream.stop_reason
    if result.exit_code or not (stream.stop_reason and stream.messages):
        said = " ".join(errors.split())[-_LONGEST_MESSAGE:]
        raise TransientError(f"{name}: no answer, and exit code {result.exit_code}. {said}".strip())
    return "answered"


def _as_error(name: str, fault: Fault) -> JobError:
    status, message = fault.status, f"{name}: {' '.join(fault.message.split())[:_LONGEST_MESSAGE]}"
    if fault.cause == "usage_limit":
        return UsageLimitError(message, fault.resets_at)
    if status in (401, 402, 403, 404, 424) or fault.cause == "credit":
        return JobError("unavailable", message)
    if status == 429 or fault.cause == "rate_limit":
        return TransientError(message, "rate_limit")
    if status == 413 or fault.cause == "context":
        return JobError("context", message)
    if status and status < 500 and status not in (408, 409):
        return JobError("rejected", message)
    if status in (503, 529):
        return TransientError(message, "overloaded")
    return TransientError(
        message, "connection" if not status and _NO_CONNECTION.search(message) else "server"
    )
