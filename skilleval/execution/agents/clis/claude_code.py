"""Claude Code, as `claude-code/<model>`."""

from typing import Any

from skilleval.execution.agents.clis.agent_cli import (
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

    def address(self, prompt: str, skill: Skill | None) -> tuple[str, bool]:
        command = f"/{safe_name(skill.name)}" if skill else None
        if prompt.split()[0] == command:
            return prompt, True
        # A skill that the model may not load is started as its user would start it.
        if skill and skill.frontmatter.get("disable-model-invocation"):
            return f"{command} {prompt}", True
        return prompt, False

    def key_variable(self, model: ModelSettings) -> str | None:
        return "ANTHROPIC_API_KEY"

    def invocation(self, model: ModelSettings, environment: Environment, key: str) -> Invocation:
        allowed = [*_TOOL_NAMES, "Grep", *(("WebFetch", "WebSearch") if environment.grants.network else ())]
        arguments = [
            *("--print", "--output-format", "stream-json", "--verbose", "--model", model_name(model)),
            *("--setting-sources", "project", "--strict-mcp-config", "--no-session-persistence"),
            *("--permission-mode", "dontAsk", "--allowedTools", ",".join(allowed)),
            *("--settings", '{"skillOverrides":{"plugin-authoring":"off"}}'),
            *("--max-turns", str(environment.limits.max_turns)),
        ]
        variables = {f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in _SWITCHED_OFF}
        variables |= {"ANTHROPIC_API_KEY": key, "CLAUDE_CODE_MAX_RETRIES": "0"}
        if model.api_base:
            variables["ANTHROPIC_BASE_URL"] = model.api_base
        return Invocation(arguments, variables)

    def read(self, output: str) -> Stream:
        stream, calls = Stream(), {}
        for event in events_in(output):
            if event.get("type") == "result":
                _read_result(event, stream)
            for block in _blocks(event):
                if block["type"] == "tool_use":
                    calls[block["id"]] = block
                elif block["type"] == "tool_result" and block["tool_use_id"] in calls:
                    _read_step(calls.pop(block["tool_use_id"]), block, stream)
                elif block["type"] == "text" and _is_said_to_the_user(event):
                    stream.add_text(block["text"])
        return stream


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


def _read_result(event: dict[str, Any], stream: Stream) -> None:
    # Unlike `usage`, this covers subagents too.
    if totals := event.get("modelUsage", {}).values():
        read = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        input_tokens = sum(total.get(kind, 0) for total in totals for kind in read)
        stream.usage = Usage(input_tokens, sum(total["outputTokens"] for total in totals))
    if event.get("subtype") == "error_max_turns":
        stream.stop_reason = "max_turns"
    elif event.get("stop_reason") in _STOP_REASONS:
        stream.stop_reason = _STOP_REASONS[event["stop_reason"]]
    elif event.get("is_error"):
        # The subtype says "success" even here.
        stream.fault = Fault(str(event.get("result") or event.get("errors")), event.get("api_error_status"))
    else:
        stream.stop_reason = "answered"
