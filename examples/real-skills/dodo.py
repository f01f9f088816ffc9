"""Five skills that need more than a prompt. docs/real-skills.md explains each."""

from skilleval.build.launch import load_project

DOIT_CONFIG, task_skills = load_project()
