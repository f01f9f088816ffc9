"""Codex, as `codex/<model>`."""

import json
import re
import shlex
from contextlib import suppress
from typing import Any

from skilleval.execution.agents.clis.agent_cli import (
    Fault,
    Invocation,
    Program,
    Stream,
    events_in,
    model_name,
    with_exit_code,
)
from skilleval.execution.records import Environment
from skilleval.models.chat import Usage
from skilleval.project.model_settings import ModelSettings
from skilleval.skills.skill import Skill

_KEY_VARIABLE = "SKILLEVAL_MODEL_KEY"
_FIXED_SETTINGS = {
    "model_provider": "chosen",
    "model_providers.chosen.name": "chosen",
    "model_providers.chosen.env_key": _KEY_VARIABLE,
    "model_providers.chosen.wire_api": "responses",
    "model_providers.chosen.request_max_retries": 0,
    "model_providers.chosen.stream_max_retries": 0,
    "features.unbounded_connection_retries": False,
    "approval_policy": "never",
    "shell_environment_policy.exclude": [_KEY_VARIABLE],
    # A snapshot of the shell's variables, key included, would be a file that the shell can read.
    "features.shell_snapshot": False,
    "skills.bundled.enabled": False,
    "features.plugins": False,
    "features.skill_mcp_dependency_install": False,
    "analytics.enabled": False,
    # By default the model is shown names alone, and no description could make a skill trigger.
    "features.omit_skill_descriptions": False,
}


class Codex(Program):
    executable = "codex"
    skills_folder = ".agents/skills"
    tools = ("bash", "write_file")
    turn_marker = '"type":"item.started"'
    shell_test = ("sandbox", "--", "true")

    def address(self, prompt: str, skill: Skill | None) -> tuple[str, bool]:
        return prompt, bool(skill and f"${skill.name}" in prompt)

    def key_variable(self, model: ModelSettings) -> str | None:
        return "OPENAI_API_KEY"

    def invocation(self, model: ModelSettings, environment: Environment, key: str) -> Invocation:
        settings = {
            **_FIXED_SETTINGS,
            "model": model_name(model),
            "model_providers.chosen.base_url": model.api_base or "https://api.openai.com/v1",
            "sandbox_workspace_write.network_access": environment.grants.network,
            "web_search": "live" if environment.grants.network else "disabled",
        }
        options = [f"--config={name}={json.dumps(value)}" for name, value in settings.items()]
        arguments = [
            "exec",
            "--json",
            "--sandbox",
            "workspace-write",
            "--strict-config",
            "--ephemeral",
            *options,
            "-",
        ]
        return Invocation(arguments, {_KEY_VARIABLE: key})

    def read(self, output: str) -> Stream:
        stream = Stream()
        # Events and items of type "error" also come in runs that go well.
        for event in events_in(output):
            if event.get("type") == "item.completed":
                _read_item(event["item"], stream)
            elif event.get("type") == "turn.completed":
                stream.usage = Usage(event["usage"]["input_tokens"], event["usage"]["output_tokens"])
                stream.stop_reason = "answered"
            elif event.get("type") == "turn.failed":
                status = re.search(r"status:? (\d{3})\b", message := event["error"]["message"])
                stream.fault = Fault(message, int(status[1]) if status else None)
        return stream


def _read_item(item: dict[str, Any], stream: Stream) -> None:
    failed = item.get("status") in ("failed", "declined")
    if item["type"] == "agent_message":
        stream.add_text(item["text"])
    elif item["type"] == "command_execution":
        output = with_exit_code(item["aggregated_output"], item.get("exit_code"))
        stream.add_step("bash", {"command": _as_typed(item["command"])}, output, failed)
        # Loading has no event: the model reads the file, perhaps in a command whose other parts fail.
        named = re.findall(r"([^/\s\"']+)/SKILL\.md", item["command"])
        stream.loaded += tuple(name for name in named if not failed or f"name: {name}" in output)
    elif item["type"] == "file_change":
        stream.add_step("write_file", {"changes": item["changes"]}, item["status"], failed)
    elif item["type"] == "web_search":
        stream.add_step("web_search", {"query": item["query"]}, "", failed)


def _as_typed(command: str) -> str:
    """Without the shell that Codex wraps it in, so that one `tool_called` pattern serves every executor."""
    with suppress(ValueError):
        _, option, typed = shlex.split(command)
        if option in ("-c", "-lc"):
            return typed
    return command
