"""What runs a case: the built-in agent and the agent CLIs."""
