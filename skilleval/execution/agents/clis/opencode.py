"""opencode, as `opencode/<provider>/<model>`, or `opencode/<model>` with an OpenAI-style `api_base`."""

import json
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
    with_exit_code,
)
from skilleval.execution.records import Environment, StopReason
from skilleval.models.chat import Usage
from skilleval.project.model_settings import ModelSettings

_KEY_VARIABLE = "SKILLEVAL_MODEL_KEY"
_TOOL_NAMES = {
    "bash": "bash",
    "read": "read_file",
    "write": "write_file",
    "edit": "write_file",
    "glob": "list_files",
    "skill": "load_skill",
}
_STOP_REASONS: dict[str, StopReason] = {
    "stop": "answered",
    "length": "max_tokens",
    "content-filter": "refusal",
}
_SWITCHED_OFF = ("EXTERNAL_SKILLS", "CLAUDE_CODE", "MODELS_FETCH", "AUTOUPDATE")


class Opencode(Program):
    executable = "opencode"
    skills_folder = ".opencode/skills"
    tools = (*dict.fromkeys(_TOOL_NAMES.values()), "grep", "task")
    turn_marker = '"type":"step_start"'
    litter = (".opencode/",)
    native_binary = "**/opencode-linux-*/bin/opencode"

    def key_variable(self, model: ModelSettings) -> str | None:
        return None if model.api_base else f"{model_name(model).partition('/')[0].upper()}_API_KEY"

    def invocation(
        self, model: ModelSettings, environment: Environment, key: str, extras: Extras = NO_EXTRAS
    ) -> Invocation:
        name = f"chosen/{model_name(model)}" if model.api_base else model_name(model)
        provider: dict[str, Any] = {"options": {"apiKey": f"{{env:{_KEY_VARIABLE}}}"}}
        if model.api_base:
            provider |= {"npm": "@ai-sdk/openai-compatible", "models": {model_name(model): {}}}
            provider["options"]["baseURL"] = model.api_base
        settings = {
            "model": name,
            "small_model": name,
            "provider": {name.partition("/")[0]: provider},
            "permission": {
                "skill": {"*": "allow", "customize-opencode": "deny"},
                "webfetch": "allow" if environment.grants.network else "deny",
                # Asked with nobody there, it would refuse and end the run.
                "external_directory": "allow",
            },
        }
        if extras.servers:
            settings["mcp"] = {
                name: {"type": "local", "command": argv} for name, argv in extras.servers.items()
            }
        variables = {f"OPENCODE_DISABLE_{feature}": "1" for feature in _SWITCHED_OFF}
        variables |= {_KEY_VARIABLE: key, "OPENCODE_CONFIG_CONTENT": json.dumps(settings)}
        # With no title, it spends a request on making one up.
        session = ["--continue"] if extras.resumes else ["--title", "evaluation"]
        for kind in ("CONFIG", "DATA", "STATE", "CACHE") if extras.state_folder else ():
            variables[f"XDG_{kind}_HOME"] = f"{extras.state_folder}/{kind.lower()}"
        return Invocation(["run", "--format", "json", *session], variables)

    def standard_input(self, prompt: str, extras: Extras) -> str:
        return (
            f"{extras.system_prompt}\n\n{prompt}" if extras.system_prompt and not extras.resumes else prompt
        )

    def tool_name(self, server: str, tool: str) -> str:
        return f"{server}_{tool}"

    def read(self, output: str) -> Stream:
        stream, usages = Stream(), []
        for event in events_in(output):
            part = event.get("part", {})
            stream.awaits_model = part.get("reason") == "tool-calls"
            if event.get("type") == "text":
                stream.add_text(part["text"])
            elif event.get("type") == "tool_use":
                _read_step(part["tool"], part["state"], stream)
            elif event.get("type") == "step_finish":
                usages.append(_usage(part["tokens"]))
                stream.cached_tokens += part["tokens"]["cache"].get("read", 0)
                stream.stop_reason = _STOP_REASONS.get(part["reason"])
            elif event.get("type") == "error":
                data = event["error"].get("data", {})
                kind, status = event["error"]["name"], data.get("statusCode")
                stream.fault = Fault(
                    data.get("message") or kind, status, "context" if kind == "ContextOverflowError" else None
                )
        if usages:
            stream.usage = sum(usages[1:], usages[0])
        return stream


def _usage(tokens: dict[str, Any]) -> Usage:
    return Usage(tokens["input"] + sum(tokens["cache"].values()), tokens["output"] + tokens["reasoning"])


def _read_step(tool: str, state: dict[str, Any], stream: Stream) -> None:
    exit_code = state.get("metadata", {}).get("exit")
    failed = state["status"] != "completed" or bool(exit_code)
    result = with_exit_code(state.get("output") or state.get("error", ""), exit_code)
    stream.add_step(_TOOL_NAMES.get(tool, tool), state["input"], result, failed)
    if tool != "skill":
        return
    if not failed:
        stream.loaded += (state["input"]["name"],)
    elif "ripgrep" in result:
        # It goes on without the skill's text and exits with 0, which would pass for a skill with no effect.
        stream.fault = Fault("opencode cannot load skills without ripgrep; install rg", status=424)
