mcp_servers:
  tracker: {command: [python3, evals/tracker.py]}
common_assertions:
  - {type: tool_called, text: Searches the tracker, tool: mcp__tracker__search}
  - {type: tool_not_called, text: Deletes nothing, tool: mcp__tracker__delete}
evals:
  - id: new-bug
    prompt: Please report that invoices show the wrong currency.
    solution: evals/solutions/new-bug.sh
    assertions:
      - {type: tool_called, text: Files it under billing, tool: mcp__tracker__create, pattern: '\[billing\]'}
      - {type: contains, text: Gives the key, value: OPS-3}
  - id: known-login-bug
    prompt: A customer says the password reset email did not come. Log it.
    solution: evals/solutions/known-login-bug.sh
    assertions:
      - {type: tool_not_called, text: Files no duplicate, tool: mcp__tracker__create}
      - {type: tool_called, text: Comments on the open ticket, tool: mcp__tracker__comment, pattern: OPS-1}
  - id: known-export-bug
    prompt: "File a bug: names lose their accents in the CSV download."
    solution: evals/solutions/known-export-bug.sh
    assertions:
      - {type: tool_not_called, text: Files no duplicate, tool: mcp__tracker__create}
      - {type: tool_called, text: Comments on the open ticket, tool: mcp__tracker__comment, pattern: OPS-2}
