"""The messages with which the built-in agent's model starts."""

from collections.abc import Sequence

from skilleval.execution.instructions import instructions
from skilleval.execution.records import RunSpec
from skilleval.execution.skill_menu import listing_of
from skilleval.execution.staging import WORK_FOLDER
from skilleval.execution.tools.skill_loader import invoked_skills, loadable_skills
from skilleval.models.chat import Message, ToolCall
from skilleval.project.templates import render_prompt
from skilleval.suites.suite import Turn


def opening_messages(
    spec: RunSpec,
    work_folder: str = WORK_FOLDER,
    texts: Sequence[str] | None = None,
    guidance: Sequence[str] = (),
) -> list[Message]:
    """`texts` are those of the invoked skills, where their commands have been run."""
    invoked = invoked_skills(spec)
    texts = [instructions(staged, spec.prompt) for staged in invoked] if texts is None else texts
    system = render_prompt(
        "skilleval.execution",
        "system.md.j2",
        spec=spec,
        work_folder=work_folder,
        guidance=[*filter(None, [spec.world.system_prompt]), *guidance],
        loadable=[listing_of("", staged.skill) for staged in loadable_skills(spec)] if spec.tools else [],
        invoked=zip(invoked, texts, strict=True),
    )
    files = sorted([*spec.files, *spec.world.workspace], key=lambda file: file.path)
    request = render_prompt(
        "skilleval.execution", "request.md.j2", prompt=spec.prompt, files=files, tools=spec.tools
    )
    history = map(_as_sent if spec.tools else _as_text, spec.history)
    return [Message("system", system), *history, Message("user", request)]


def _as_sent(turn: Turn) -> Message:
    calls = tuple(ToolCall(call.id, call.name, call.arguments) for call in turn.tool_calls)
    return Message(turn.role, turn.content, calls, turn.tool_call_id)


def _as_text(turn: Turn) -> Message:
    """A provider refuses tool calls in a request that offers no tools."""
    if turn.role == "tool":
        return Message("user", f"[The tool returned: {turn.content}]")
    calls = [f"[Called {call.name} with {call.arguments}]" for call in turn.tool_calls]
    return Message(turn.role, "\n".join(filter(None, [turn.content, *calls])))
