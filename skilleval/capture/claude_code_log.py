"""Claude Code's log of a conversation: `~/.claude/projects/<folder>/<id>.jsonl`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from skilleval.capture.logged_conversation import Exchange, LoggedCall, LoggedConversation, text_of
from skilleval.capture.shell_reads import LINE_NUMBER, note_shell_read

_ADDED_BY_THE_PROGRAM = re.compile(
    r"<(system-reminder|local-command-\w+|bash-\w+|ide_\w+|task-notification)>"
    r".*?</\1>|^\[Request interrupted by user[^\]]*\]$",
    re.DOTALL,
)
_COMMAND_PART = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)
_WRITERS = ("Write", "Edit", "MultiEdit")


def read_claude_code_log(records: Sequence[dict[str, Any]]) -> LoggedConversation:
    conversation = LoggedConversation()
    for record in _last_branch(records):
        conversation.folder = conversation.folder or record.get("cwd", "")
        if record["type"] == "attachment":
            _attach(conversation, record.get("attachment") or {})
            continue
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        if record["type"] == "assistant":
            # The program's own notices, such as an error of the API, come under this name.
            for block in blocks if record["message"].get("model") != "<synthetic>" else ():
                conversation.add_reply(_call(block) if block["type"] == "tool_use" else text_of([block]))
        elif results := [block for block in blocks if block["type"] == "tool_result"]:
            for block in results:
                if call := conversation.call(block["tool_use_id"]):
                    _answer(call, block, record.get("toolUseResult"))
        elif prompt := _typed(blocks):
            has_pictures = any(block["type"] == "image" for block in blocks)
            conversation.exchanges.append(Exchange(prompt, has_pictures=has_pictures))
    # A command such as `/model opus` gets no reply, and the last prompt may still await its own.
    exchanges = conversation.exchanges
    exchanges[:] = [each for each in exchanges if each.replies or not each.prompt.startswith("/")]
    exchanges[:-1] = [each for each in exchanges[:-1] if each.replies]
    return conversation


def _attach(conversation: LoggedConversation, attachment: dict[str, Any]) -> None:
    """A file named with `@`, or a message that was typed while the agent worked."""
    if attachment.get("type") == "file" and conversation.exchanges:
        call = LoggedCall("", "Read", json.dumps({"file_path": attachment.get("filename")}))
        _answer(call, {}, attachment.get("content"))
        conversation.exchanges[-1].attached.append(call)
    is_typed = attachment.get("type") == "queued_command" and not attachment.get("isMeta")
    if is_typed and (prompt := _typed(attachment.get("prompt"))):
        conversation.exchanges.append(Exchange(prompt))


def _last_branch(records: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A prompt that was rewound and typed again leaves both in the log, under one parent."""
    main = [record for record in records if not record.get("isSidechain")]
    prompts = [record for record in main if _is_prompt(record) and record.get("parentUuid")]
    latest = {record["parentUuid"]: record.get("uuid") for record in prompts}
    dropped = {record.get("uuid") for record in prompts} - set(latest.values())
    kept = []
    for record in main:
        if record.get("uuid") in dropped or record.get("parentUuid") in dropped:
            dropped.add(record.get("uuid"))
        elif record.get("type") in ("user", "assistant", "attachment"):
            kept.append(record)
    return [record for record in kept if not (record.get("isMeta") or record.get("isCompactSummary"))]


def _is_prompt(record: dict[str, Any]) -> bool:
    return (
        record.get("type") == "user"
        and not record.get("isMeta")
        and bool(text_of(record["message"]["content"]))
    )


def _typed(content: object) -> str:
    text = _ADDED_BY_THE_PROGRAM.sub("", text_of(content)).strip()
    if "name" in (command := dict(_COMMAND_PART.findall(text))):
        return f"/{command['name'].strip().removeprefix('/')} {command.get('args', '')}".strip()
    return text


def _call(block: dict[str, Any]) -> LoggedCall:
    name, arguments = block["name"], block.get("input") or {}
    call = LoggedCall(block["id"], name, json.dumps(arguments, ensure_ascii=False))
    call.loads_a_skill = name == "Skill"
    call.writes = (arguments.get("file_path", ""),) if name in _WRITERS else ()
    call.content = arguments.get("content") if name == "Write" else None
    return call


def _answer(call: LoggedCall, block: dict[str, Any], details: object) -> None:
    call.result = _ADDED_BY_THE_PROGRAM.sub("", text_of(block.get("content")))
    arguments = json.loads(call.arguments)
    if block.get("is_error"):
        call.writes = ()
    elif call.name == "Bash":
        note_shell_read(call, arguments.get("command", ""))
    elif call.name == "Read":
        call.reads = arguments.get("file_path")
        file = details.get("file", {}) if isinstance(details, dict) else {}
        numbered = LINE_NUMBER.match(call.result)
        call.content = file.get("content", LINE_NUMBER.sub("", call.result) if numbered else None)
        call.is_whole = file.get("numLines") == file.get("totalLines") and not arguments.get("offset", 0) > 1
