"""Executors behind one protocol, their tools and the sandbox."""
