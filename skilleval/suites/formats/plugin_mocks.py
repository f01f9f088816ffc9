"""The mocks of `claude plugin eval`: mocks/<server>/<tool>.md, for a case or for the whole suite."""

import shlex
from pathlib import Path

from skilleval.suites.formats.plugins import read_manifest
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.world import Mocks, MockTool

_FILL_IN = r"""
import json, re, sys
given = json.load(sys.stdin)
def value(found):
    held = given
    for key in found[1].split("."):
        held = held.get(key, "") if isinstance(held, dict) else ""
    return held if isinstance(held, str) else json.dumps(held)
print(re.sub(r"\{\{\s*input\.([\w.-]+)\s*\}\}", value, sys.argv[1]))
"""


def read_mocks(case: Path, plugin: Path | None, files: TaskFiles) -> tuple[Mocks, list[Written]]:
    """The tools, and each `expect` by which a mock guards its input. The nearest mock of a tool wins."""
    folders = [folder for folder in (case, *case.parents) if folder.is_relative_to(plugin or files.root)]
    paths = {
        (path.parent.name, path.stem): path
        for folder in reversed(folders)
        if "evals" in folder.parts or folder == case
        for path in files.matching("mocks/*/*.md", folder)
    }
    tools, guards = [], []
    for (server, tool), path in sorted(paths.items()):
        fields, body = files.markdown(path)
        if fields["type"].text("fixed") != "fixed" or "{{file:" in body:
            raise Unsupported(f"the mock {server}/{path.name} is played by a model or reads files")
        guards += [fields["expect"]] if fields["expect"] else []
        described = _description(path.with_name("_tools.json"), tool, files)
        is_fixed = "{{" not in body
        tools.append(
            MockTool(
                f"mcp__{_server_name(server, plugin, files)}__{tool}",
                described["description"].text(""),
                described["inputSchema"].value or {},
                returns=body if is_fixed else None,
                command=None if is_fixed else shlex.join(["python3", "-c", _FILL_IN, body]),
            )
        )
    return Mocks(tools=tuple(tools)), guards


def _description(listing: Path, tool: str, files: TaskFiles) -> Written:
    saved = files.document(listing) if files.exists(listing) else files.about(listing)
    tools = saved["tools"] if isinstance(saved.value, dict) else saved
    return next((each for each in tools.items() if each["name"].value == tool), saved.holding(None))


def _server_name(server: str, plugin: Path | None, files: TaskFiles) -> str:
    """Claude Code puts a plugin's name before those of the servers that it declares."""
    if plugin is None:
        return server
    manifest = read_manifest(plugin)
    declared = manifest.get("mcpServers")
    if not isinstance(declared, dict) and files.exists(plugin / ".mcp.json"):
        settings = files.document(plugin / ".mcp.json")
        declared = (settings["mcpServers"] or settings).entries()
    return (
        f"plugin_{manifest.get('name', plugin.name)}_{server}"
        if isinstance(declared, dict) and server in declared
        else server
    )
