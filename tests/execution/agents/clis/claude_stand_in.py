"""Takes Claude Code's arguments and prints its events. Once resumed, it calls each tool of each server."""

import json
import os
import subprocess
import sys


def say(role, **block):
    print(json.dumps({"type": role, "message": {"content": [block]}}))


def answer(text):
    say("assistant", type="text", text=text)
    starts = 1 + ("--continue" in sys.argv)
    totals = {"inputTokens": 100 * starts, "outputTokens": 20 * starts}
    print(json.dumps({"type": "result", "modelUsage": {"scripted": totals}}))


def use_tools(name, command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        ask("initialize")
        for tool in ask("tools/list")["tools"]:
            text = ask("tools/call", name=tool["name"], arguments={})["content"][0]["text"]
            say("assistant", type="tool_use", id="1", name=f"mcp__{name}__{tool['name']}", input={})
            say("user", type="tool_result", tool_use_id="1", content=text)
            yield text


def main():
    options = dict(word.partition("=")[::2] for word in sys.argv)
    if "--version" in options:
        print("1.2.3")
    elif until := os.environ.get("LIMITED_UNTIL"):
        print(json.dumps({"rate_limit_info": {"status": "rejected", "resetsAt": int(until)}}))
        print(json.dumps({"type": "result", "is_error": True, "api_error_status": 429, "result": "No more."}))
    elif options.get("--tools") == "":
        answer(json.dumps({"expectations": [{"text": "It is polite.", "evidence": "Seen.", "passed": True}]}))
    elif "--continue" in options:
        servers = json.loads(options["--mcp-config"])["mcpServers"].items()
        results = [
            text for name, each in servers for text in use_tools(name, [each["command"], *each["args"]])
        ]
        answer(f"Filed {' '.join(results)}.")
    else:
        answer(f"Planned, as {os.environ['CLAUDE_CODE_OAUTH_TOKEN']}.")


if __name__ == "__main__":
    main()
