"""`doit` evaluates this project's skills. `doit list` shows the other targets."""

from skilleval.build.launch import load_project

DOIT_CONFIG, task_skills = load_project()
