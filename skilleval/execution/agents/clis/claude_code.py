"""Claude Code, as `claude-code/<model>`."""

import json
from base64 import b64encode
from typing import Any

from skilleval.execution.agents.clis.agent_cli import (
    NO_EXTRAS,
    Extras,
    Fault,
    Invocation,
    Program,
    Stream,
    events_in,
    model_name,
)
from skilleval.execution.records import Environment, StopReason
from skilleval.models.chat import Usage
from skilleval.project.model_settings import ModelSettings
from skilleval.project.paths import safe_name
from skilleval.skills.skill import Skill

_TOOL_NAMES = {
    "Bash": "bash",
    "Read": "read_file",
    "Write": "write_file",
    "Edit": "write_file",
    "Glob": "list_files",
    "Skill": "load_skill",
}
_STOP_REASONS: dict[str, StopReason] = {"max_tokens": "max_tokens", "refusal": "refusal"}
_SWITCHED_OFF = ("NONESSENTIAL_TRAFFIC", "BUNDLED_SKILLS", "POLICY_SKILLS", "AUTO_MEMORY")


class ClaudeCode(Program):
    executable = "claude"
    skills_folder = ".claude/skills"
    tools = (*dict.fromkeys(_TOOL_NAMES.values()), "Grep", "Agent")
    counts_whole_conversation = True

    def address(self, prompt: str, skill: Skill | None) -> tuple[str, bool]:
        if not skill:
            return prompt, False
        first, names = prompt.split()[0], [safe_name(each.name) for each in skill.skills]
        # A plugin's skills are installed one by one, under their own names.
        if first.startswith("/") and (name := first[1:].rpartition(":")[2]) in names:
            return prompt.replace(first, f"/{name}", 1), True
        # A skill that the model may not load is started as its user would start it.
        return (prompt, False) if skill.model_may_invoke else (f"/{names[0]} {prompt}", True)

    def key_variable(self, model: ModelSettings) -> str | None:
        return "CLAUDE_CODE_OAUTH_TOKEN" if model.login else "ANTHROPIC_API_KEY"

    def invocation(
        self, model: ModelSettings, environment: Environment, key: str, extras: Extras = NO_EXTRAS
    ) -> Invocation:
        arguments = [
            *("--print", "--output-format", "stream-json", "--verbose", "--model", model_name(model)),
            *("--setting-sources", "project", "--strict-mcp-config"),
            *["--no-session-persistence"] * (not extras.is_conversation),
            *(_answering(extras) if extras.only_answers else _working(environment, extras)),
        ]
        variables = {f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in _SWITCHED_OFF}
        variables |= {str(self.key_variable(model)): key, "CLAUDE_CODE_MAX_RETRIES": "0"}
        if model.api_base:
            variables["ANTHROPIC_BASE_URL"] = model.api_base
        if extras.only_answers:
            # An @ before a path in what it is shown would have that file read and sent.
            variables["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
        if extras.state_folder:
            variables["CLAUDE_CONFIG_DIR"] = f"{extras.state_folder}/.claude"
        return Invocation(arguments, variables)

    def standard_input(self, prompt: str, extras: Extras) -> str:
        if not extras.only_answers:
            return prompt
        sources = [
            {"type": "base64", "media_type": image.media_type, "data": b64encode(image.data).decode()}
            for image in extras.images
        ]
        content = [
            *({"type": "image", "source": source} for source in sources),
            {"type": "text", "text": prompt},
        ]
        return json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n"

    def read(self, output: str) -> Stream:
        stream, calls = Stream(), {}
        said: dict[str, Any] = {}
        for event in events_in(output):
            said |= event.get("rate_limit_info", {}) | {"error": event.get("error", said.get("error"))}
            if event.get("type") == "result":
                _read_result(event, stream, said)
            for block in _blocks(event):
                if block["type"] == "tool_use":
                    calls[block["id"]] = block
                elif block["type"] == "tool_result" and block["tool_use_id"] in calls:
                    _read_step(calls.pop(block["tool_use_id"]), block, stream)
                elif block["type"] == "text" and _is_said_to_the_user(event):
                    stream.add_text(block["text"])
        return stream


def _working(environment: Environment, extras: Extras) -> list[str]:
    allowed = [*_TOOL_NAMES, "Grep", *(("WebFetch", "WebSearch") if environment.grants.network else ())]
    allowed += [f"mcp__{name}" for name in extras.servers]
    servers = {
        name: {"command": argv[0], "args": argv[1:], "alwaysLoad": True}
        for name, argv in extras.servers.items()
    }
    return [
        *("--permission-mode", "dontAsk", "--allowedTools", ",".join(allowed)),
        *("--settings", '{"skillOverrides":{"plugin-authoring":"off"}}'),
        *("--max-turns", str(environment.limits.max_turns)),
        *([f"--mcp-config={json.dumps({'mcpServers': servers})}"] if servers else []),
        *([f"--append-system-prompt={extras.system_prompt}"] if extras.system_prompt else []),
        *["--continue"] * extras.resumes,
    ]


def _answering(extras: Extras) -> list[str]:
    return [
        "--tools=",
        "--disable-slash-commands",
        "--input-format=stream-json",
        f"--system-prompt={extras.system_prompt}",
    ]


def _blocks(event: dict[str, Any]) -> list[dict[str, Any]]:
    content = event["message"]["content"] if event.get("type") in ("assistant", "user") else None
    return content if isinstance(content, list) else []


def _is_said_to_the_user(event: dict[str, Any]) -> bool:
    """Not a subagent's words, nor an error's, which the CLI prints as if the model had said them."""
    return event["type"] == "assistant" and not event.get("parent_tool_use_id") and not event.get("error")


def _read_step(call: dict[str, Any], result: dict[str, Any], stream: Stream) -> None:
    content, failed = result.get("content", ""), bool(result.get("is_error"))
    text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
    stream.add_step(_TOOL_NAMES.get(call["name"], call["name"]), call["input"], text, failed)
    if call["name"] == "Skill" and not failed:
        stream.loaded += (call["input"]["skill"].removeprefix("/"),)


def _read_result(event: dict[str, Any], stream: Stream, said: dict[str, Any]) -> None:
    """`said` is what earlier events told of errors and of the subscription's limits."""
    # Unlike `usage`, this covers subagents too.
    if totals := event.get("modelUsage", {}).values():
        read = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        input_tokens = sum(total.get(kind, 0) for total in totals for kind in read)
        stream.usage = Usage(input_tokens, sum(total["outputTokens"] for total in totals))
        stream.cached_tokens = sum(total.get("cacheReadInputTokens", 0) for total in totals)
    if event.get("subtype") == "error_max_turns":
        stream.stop_reason = "max_turns"
    elif event.get("stop_reason") in _STOP_REASONS:
        stream.stop_reason = _STOP_REASONS[event["stop_reason"]]
    elif event.get("is_error"):
        # The subtype says "success" even here.
        stream.fault = _fault(event, said)
    else:
        stream.stop_reason = "answered"


def _fault(event: dict[str, Any], said: dict[str, Any]) -> Fault:
    message, status = str(event.get("result") or event.get("errors")), event.get("api_error_status")
    if status == 429 and said.get("status") == "rejected" and said.get("resetsAt"):
        return Fault(message, status, "usage_limit", said["resetsAt"])
    if event.get("terminal_reason") in ("prompt_too_long", "blocking_limit"):
        return Fault(message, status, "context")
    return Fault(message, status, "credit" if said.get("error") == "billing_error" else None)
