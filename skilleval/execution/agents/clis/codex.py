"""Codex, as `codex/<model>`."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from skilleval.execution.agents.clis.agent_cli import (
    NO_EXTRAS,
    Extras,
    Fault,
    Invocation,
    Program,
    Stream,
    events_in,
    image_name,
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
_TOOLS_OFF = (
    *("features.shell_tool", "features.unified_exec", "features.sleep_tool", "features.view_image"),
    *("features.apps", "features.goals", "features.tool_suggest", "features.image_generation"),
    *("features.browser_use", "features.computer_use", "features.multi_agent", "agents.enabled"),
    "tools.experimental_request_user_input.enabled",
)
# Codex gives an error no code, so it is known by the words that Codex itself has for it.
_CAUSES: dict[str, Any] = {
    "hit your usage limit": "usage_limit",
    "Quota exceeded": "credit",
    "out of credits": "credit",
    "Rate limit reached": "rate_limit",
    "rate limit exceeded": "rate_limit",
    "ran out of room in the model's context window": "context",
}


class Codex(Program):
    executable = "codex"
    skills_folder = ".agents/skills"
    tools = ("bash", "write_file")
    turn_marker = '"type":"item.started"'
    shell_test = ("sandbox", "--", "true")
    counts_whole_conversation = True
    native_binary = "@openai/**/vendor/*/bin/codex"
    login_file = ".codex/auth.json"

    def address(self, prompt: str, skill: Skill | None) -> tuple[str, bool]:
        return prompt, any(f"${each.name}" in prompt for each in skill.skills) if skill else False

    def key_variable(self, model: ModelSettings) -> str | None:
        return None if model.login else "OPENAI_API_KEY"

    def invocation(
        self, model: ModelSettings, environment: Environment, key: str, extras: Extras = NO_EXTRAS
    ) -> Invocation:
        has_network = environment.grants.network
        settings = {
            **_FIXED_SETTINGS,
            "model": model_name(model),
            "model_providers.chosen.base_url": model.api_base or "https://api.openai.com/v1",
            "sandbox_workspace_write.network_access": has_network,
            "web_search": "live" if has_network else "disabled",
            **_settings_for(extras),
        }
        if model.login:
            del settings["model_providers.chosen.env_key"]
            settings |= {
                "model_providers.chosen.requires_openai_auth": True,
                "cli_auth_credentials_store": "file",
                # The account's connectors would be tools of every run.
                "features.apps": False,
            }
            # With a login, Codex knows its own address.
            settings = {
                name: value for name, value in settings.items() if model.api_base or "base_url" not in name
            }
        options = [f"--config={name}={_as_toml(value)}" for name, value in settings.items()]
        options += [f"--image={image_name(index, image)}" for index, image in enumerate(extras.images)]
        arguments = ["exec", "--json", "--sandbox", _walls(extras), "--strict-config"]
        arguments += ["--ephemeral"] * (not extras.is_conversation)
        arguments += ["--skip-git-repo-check"] * bool(extras.state_folder or extras.only_answers)
        arguments += [*options, *["resume", "--last"] * extras.resumes, "-"]
        home = {"CODEX_HOME": f"{extras.state_folder}/.codex"} if extras.state_folder else {}
        return Invocation(arguments, {_KEY_VARIABLE: key, **home})

    def read(self, output: str) -> Stream:
        stream = Stream()
        # Events and items of type "error" also come in runs that go well.
        for event in events_in(output):
            if event.get("type") == "item.completed":
                _read_item(event["item"], stream)
            elif event.get("type") == "turn.completed":
                stream.usage = Usage(event["usage"]["input_tokens"], event["usage"]["output_tokens"])
                stream.cached_tokens = event["usage"].get("cached_input_tokens", 0)
                stream.stop_reason = "answered"
            elif event.get("type") == "turn.failed":
                status = re.search(r"status:? (\d{3})\b", message := event["error"]["message"])
                cause = next((cause for words, cause in _CAUSES.items() if words in message), None)
                stream.fault = Fault(message, int(status[1]) if status else None, cause)
        return stream


def _walls(extras: Extras) -> str:
    if extras.only_answers:
        # Some models are offered `apply_patch` whatever the settings say.
        return "read-only"
    # A container is its sandbox, and one in which Codex's own does not start.
    return "danger-full-access" if extras.state_folder else "workspace-write"


def _settings_for(extras: Extras) -> dict[str, object]:
    settings: dict[str, object] = {}
    for name, argv in extras.servers.items():
        server = {"command": argv[0], "args": argv[1:], "required": True, "tool_timeout_sec": 3600}
        settings[f"mcp_servers.{name}"] = server | {"default_tools_approval_mode": "approve"}
    if extras.system_prompt:
        settings["developer_instructions"] = extras.system_prompt
    if extras.shell_variables:
        # A login shell's profile would set PATH anew.
        settings |= {"shell_environment_policy.set": extras.shell_variables, "allow_login_shell": False}
    return settings | dict.fromkeys(_TOOLS_OFF if extras.only_answers else (), False)


def _as_toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_as_toml(name)} = {_as_toml(held)}" for name, held in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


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
    elif item["type"] == "mcp_tool_call":
        texts = [part.get("text", "") for part in (item.get("result") or {}).get("content", [])]
        result = "\n".join(texts) or (item.get("error") or {}).get("message", "")
        stream.add_step(f"mcp__{item['server']}__{item['tool']}", item.get("arguments") or {}, result, failed)
    elif item["type"] == "web_search":
        stream.add_step("web_search", {"query": item["query"]}, "", failed)


def _as_typed(command: str) -> str:
    """Without the shell that Codex wraps it in, so that one `tool_called` pattern serves every executor."""
    with suppress(ValueError):
        _, option, typed = shlex.split(command)
        if option in ("-c", "-lc"):
            return typed
    return command
