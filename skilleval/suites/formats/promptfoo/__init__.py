"""promptfoo: prompts that are templates, and tests that fill them in and assert."""
