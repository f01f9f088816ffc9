"""The tools that an agent is offered."""
