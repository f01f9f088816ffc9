"""Codex's log of a conversation: `~/.codex/sessions/<date>/rollout-<id>.jsonl`."""

import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from skilleval.capture.logged_conversation import Exchange, LoggedCall, LoggedConversation, text_of
from skilleval.capture.shell_reads import note_shell_read

_ADDED_BY_THE_PROGRAM = re.compile(r"\s*(<(\w+)[^>]*>.*</\2>\s*$|# AGENTS\.md instructions)", re.DOTALL)
# An editor or the app puts open tabs and such before the request, and tags around a picture.
_AROUND_THE_REQUEST = re.compile(r"\A.*?^## My request(?: for Codex)?:|\A</?image\b[^>]*>\Z", re.S | re.M)
_PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Update) File: ([^\n\\]+)")
_OUTPUT_HEADER = re.compile(r"\A(?:[A-Z][^\n]*\n){1,6}?Output:\n")
_FAILED = re.compile(r"(?:Exit code:|exited with code) [1-9]")


def read_codex_log(records: Sequence[dict[str, Any]]) -> LoggedConversation:
    conversation = LoggedConversation()
    # The earliest versions wrote the items bare.
    payloads = [
        (record.get("type"), record["payload"] or {}) if "payload" in record else ("response_item", record)
        for record in records
    ]
    # Codex also speaks as the user. Where the log has events, they tell what a person typed.
    typed = {item.get("message") for _, item in payloads if item.get("type") == "user_message"}
    for kind, item in payloads:
        conversation.folder = conversation.folder or item.get("cwd", "")
        if item.get("type") == "thread_rolled_back":
            del conversation.exchanges[max(0, len(conversation.exchanges) - item["num_turns"]) :]
        match item.get("type") if kind == "response_item" else None:
            case "message" if item["role"] == "assistant":
                conversation.add_reply(text_of(item["content"]))
            case "message" if item["role"] == "user":
                texts = [text_of([block]) for block in item["content"]]
                own = [text for text in texts if text in typed or not _ADDED_BY_THE_PROGRAM.match(text)]
                if prompt := "\n".join(_AROUND_THE_REQUEST.sub("", text) for text in own).strip():
                    has_pictures = any(block.get("type") == "input_image" for block in item["content"])
                    conversation.exchanges.append(Exchange(prompt, has_pictures=has_pictures))
            case "function_call" | "custom_tool_call":
                arguments = item.get("arguments") or json.dumps({"input": item.get("input", "")})
                patched = tuple(_PATCHED_FILE.findall(arguments))
                conversation.add_reply(LoggedCall(item["call_id"], item["name"], arguments, writes=patched))
            case "function_call_output" | "custom_tool_call_output" if call := conversation.call(
                item["call_id"]
            ):
                _answer(call, text_of(item["output"]))
    return conversation


def _answer(call: LoggedCall, output: str) -> None:
    header = _OUTPUT_HEADER.match(output)
    call.result = output[header.end() :] if header else output
    failed = bool(header and _FAILED.search(header[0]))
    # Earlier versions wrap the output in JSON.
    with suppress(ValueError, KeyError, TypeError):
        wrapped = json.loads(output)
        call.result, failed = wrapped["output"], bool(wrapped["metadata"]["exit_code"])
    with suppress(ValueError, AttributeError):
        arguments = json.loads(call.arguments)
        command = arguments.get("cmd") or arguments.get("command") or ""
        if isinstance(command, list):
            command = command[-1] if command[1:2] in (["-lc"], ["-c"]) else shlex.join(command)
        if not failed:
            note_shell_read(call, command, arguments.get("workdir") or "")
