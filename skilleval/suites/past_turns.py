"""Reading a case's earlier messages, with their tool calls."""

from collections.abc import Iterator
from typing import Any

from skilleval.suites.place import Place
from skilleval.suites.suite import PastCall, Turn
from skilleval.suites.values import as_list, as_text, excerpt, first_text


def read_history(written: Any, place: Place) -> tuple[Turn, ...]:
    """A call's result is its `result`, or a later message of the role `tool`."""
    turns: list[Turn] = []
    unanswered: list[str] = []
    for item in as_list(written):
        for turn in _turns(item, len(turns), place):
            if turn.role == "tool":
                turn = _as_result(turn, unanswered, place)
            elif unanswered:
                break
            unanswered += [call.id for call in turn.tool_calls]
            turns.append(turn)
    if unanswered:
        raise place.error(
            f'in "history", the tool call "{unanswered[0]}" needs a "result" before the next message'
        )
    return tuple(turns)


def _turns(written: Any, number: int, place: Place) -> Iterator[Turn]:
    role = written.get("role") if isinstance(written, dict) else None
    calls = as_list(written.get("tool_calls")) if role == "assistant" else []
    if role == "tool":
        yield Turn(
            "tool", as_text(written.get("content")), tool_call_id=as_text(written.get("tool_call_id")) or None
        )
    elif role in ("user", "assistant") and (calls or first_text(written, ["content"])):
        past = tuple(_call(call, f"call_{number}_{index}", place) for index, call in enumerate(calls))
        yield Turn(written["role"], first_text(written, ["content"]), past)
        for call, item in zip(past, calls, strict=True):
            if "result" in item:
                yield Turn("tool", as_text(item["result"]), tool_call_id=call.id)
    else:
        form = '{"role": "user", "assistant" or "tool", "content": text}'
        raise place.error(f'each item of "history" is {form}, not {excerpt(written)}')


def _call(written: Any, fallback_id: str, place: Place) -> PastCall:
    call = written.get("function", written) if isinstance(written, dict) else None
    if not (isinstance(call, dict) and first_text(call, ["name"])):
        raise place.error(f'a tool call is {{"name", "arguments", "result"}}, not {excerpt(written)}')
    return PastCall(
        as_text(written.get("id")) or fallback_id, call["name"], as_text(call.get("arguments")) or "{}"
    )


def _as_result(turn: Turn, unanswered: list[str], place: Place) -> Turn:
    call_id = turn.tool_call_id or next(iter(unanswered), "")
    if call_id not in unanswered:
        raise place.error(
            f'in "history", the result "{excerpt(turn.content)}" follows no call that awaits it'
        )
    unanswered.remove(call_id)
    return Turn("tool", turn.content, tool_call_id=call_id)
