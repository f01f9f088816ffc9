"""The workflow that `skilleval init --github` writes."""

from importlib.resources import files


def github_workflow() -> str:
    return (files("skilleval.reports") / "templates" / "github_workflow.yml").read_text(encoding="utf-8")
