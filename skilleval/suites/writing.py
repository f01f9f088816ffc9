"""A Suite's cases and queries in skilleval's own format, which `suite.schema.json` describes."""

from collections.abc import Sequence
from typing import Any

from skilleval.project.files import File
from skilleval.suites.assertions import default_label
from skilleval.suites.suite import Assertion, Case, Suite, Turn
from skilleval.suites.world import World


def suite_document(suite: Suite) -> dict[str, Any]:
    """Files and scripts are written inline, so they have to be text."""
    queries = [
        _filled({"query": query.query, "should_trigger": query.should_trigger, "split": query.split})
        for query in suite.trigger_queries
    ]
    return _filled({"evals": [_case(case) for case in suite.cases], "trigger_queries": queries})


def _case(case: Case) -> dict[str, Any]:
    return _filled(
        {
            "id": case.id,
            "prompt": case.prompt,
            "expected_output": case.expected_output,
            "files": _inline(case.files),
            "assertions": [_assertion(assertion) for assertion in case.assertions],
            "split": case.split,
            "history": [_turn(turn) for turn in case.history],
            "replies": list(case.replies),
            "setup": case.setup,
            **_world(case.world),
            "solution": case.solution and case.solution.files[0].text,
        }
    )


def _world(world: World) -> dict[str, Any]:
    environment = world.environment
    tools = [
        _filled({"name": tool.name, "description": tool.description, "parameters": tool.parameters})
        | (_filled({"command": tool.command, "files": _inline(tool.files)}) or {"returns": tool.returns})
        for tool in world.mocks.tools
    ]
    servers = {
        server.name: _filled(
            {"command": list(server.command), "files": _inline(server.files), "variables": server.variables}
        )
        for server in world.mcp_servers
    }
    return {
        "workspace": _inline(world.workspace),
        "environment": _filled(
            {
                "python": list(environment.python),
                "npm": list(environment.npm),
                "image": environment.image,
                "dockerfile": environment.dockerfile and f"{environment.dockerfile.text.rstrip()}\n",
                "workdir": environment.workdir,
                "variables": environment.variables,
            }
        ),
        "limits": _filled({"turns": world.limits.max_turns, "seconds": world.limits.max_seconds}),
        "companions": [companion.skill.name for companion in world.companions if not companion.linked_at],
        "turns": list(world.turns),
        "user": world.user,
        "mocks": _filled(
            {"commands": {file.path: file.text for file in world.mocks.commands}, "tools": tools}
        ),
        "mcp_servers": servers,
    }


def _inline(files: Sequence[File]) -> list[dict[str, str]]:
    return [{"path": file.path, "content": file.content.decode()} for file in files]


def _turn(turn: Turn) -> dict[str, Any]:
    calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in turn.tool_calls]
    return _filled(
        {"role": turn.role, "content": turn.content, "tool_calls": calls, "tool_call_id": turn.tool_call_id}
    )


def _assertion(assertion: Assertion) -> str | dict[str, Any]:
    weight = None if assertion.weight == 1 else assertion.weight
    common = _filled({"weight": weight, "arm": assertion.arm, "files": _inline(assertion.files)})
    if assertion.kind == "prose":
        more = assertion.params | common
        return {"text": assertion.text, **more} if more else assertion.text
    fields = dict(assertion.params)
    if "limit" in fields:
        fields["value"] = fields.pop("limit")
    if assertion.kind != "contains_any" and (values := fields.pop("values", None)):
        fields = {"value": values[0] if len(values) == 1 else values, **fields}
    is_labelled = assertion.judged or assertion.text != default_label(assertion.kind, assertion.params)
    return {"type": assertion.kind, **fields, **({"text": assertion.text} if is_labelled else {}), **common}


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}
