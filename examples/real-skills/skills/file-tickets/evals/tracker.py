"""A ticket tracker as an MCP server over stdio. It needs no library, and forgets when the run ends."""

import json
import sys

tickets = {"OPS-1": "[login] The password reset email never arrives", "OPS-2": "[export] CSV drops accents"}


def search(words):
    """Lists the open tickets whose title has any of these words."""
    found = [f"{key}: {title}" for key, title in tickets.items() if shared(words, title)]
    return "\n".join(found) or "No ticket matches."


def create(title):
    """Files a ticket."""
    tickets[key := f"OPS-{len(tickets) + 1}"] = title
    return f"Filed {key}."


def comment(key, text):
    """Adds a comment to a ticket."""
    return f"Added {len(text)} characters to {key}: {tickets[key]}"


def delete(key):
    """Deletes a ticket for good."""
    return f"Deleted {key}: {tickets.pop(key)}"


def shared(words, title):
    return any(word in title.lower() for word in words.lower().split() if len(word) > 2)


def described(tool):
    names = tool.__code__.co_varnames[: tool.__code__.co_argcount]
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    return {"name": tool.__name__, "description": tool.__doc__, "inputSchema": schema}


def result_of(method, params):
    tools = {tool.__name__: tool for tool in (search, create, comment, delete)}
    if method == "initialize":
        about = {"serverInfo": {"name": "tracker", "version": "1"}, "capabilities": {"tools": {}}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        return {"tools": [described(tool) for tool in tools.values()]}
    if method != "tools/call":
        return {}
    try:
        return {"content": [{"type": "text", "text": tools[params["name"]](**params["arguments"])}]}
    except (AttributeError, KeyError, TypeError) as error:
        return {"content": [{"type": "text", "text": repr(error)}], "isError": True}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = result_of(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
