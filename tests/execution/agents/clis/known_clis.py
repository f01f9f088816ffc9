"""What the tests know of each agent CLI, and a scripted model that drives it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.execution.agents.clis.streaming_server import Call, results_in

STREAMS = Path(__file__).parent / "streams"
BODY = "Run scripts/greet.py and keep what it prints in greeting.txt."


@dataclass(frozen=True)
class Cli:
    provider: str
    executable: str
    skills_folder: str
    load: Callable[[str], Call]
    shell: Callable[[str], Call]
    use: Callable[[str, str, dict], Call]
    """Of an MCP server's tool."""

    @property
    def model(self):
        return f"{self.provider}/scripted"

    def stream(self, name):
        return STREAMS / f"{self.provider}-{name}.jsonl"

    def greeter(self, request):
        """Uses the skill `greeter` if it is listed, and otherwise runs a program that is not there."""
        if "Greets people." in json.dumps(request.body):
            script = f"{self.skills_folder}/greeter/scripts/greet.py"
            steps = [self.load("greeter"), self.shell(f"python3 {script} | tee greeting.txt"), "Ahoy."]
        else:
            steps = [self.shell("no-such-greeter"), "Hello."]
        return steps[results_in(request)]


CLIS = [
    Cli(
        "claude-code",
        "claude",
        ".claude/skills",
        lambda name: Call("Skill", {"skill": name}),
        lambda command: Call("Bash", {"command": command}),
        lambda server, tool, arguments: Call(f"mcp__{server}__{tool}", arguments),
    ),
    Cli(
        "codex",
        "codex",
        ".agents/skills",
        lambda name: Call("exec_command", {"cmd": f"cat .agents/skills/{name}/SKILL.md"}),
        lambda command: Call("exec_command", {"cmd": command}),
        lambda server, tool, arguments: Call(tool, arguments, f"mcp__{server}"),
    ),
    Cli(
        "opencode",
        "opencode",
        ".opencode/skills",
        lambda name: Call("skill", {"name": name}),
        lambda command: Call("bash", {"command": command, "description": "A step"}),
        lambda server, tool, arguments: Call(f"{server}_{tool}", arguments),
    ),
]
