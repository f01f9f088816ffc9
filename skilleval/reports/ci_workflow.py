"""The workflow that `skilleval init --github` writes."""

import json
import re
from importlib.metadata import distributions
from importlib.resources import files
from urllib.parse import urlsplit

from skilleval.project.errors import UserError


def github_workflow(project_folder: str = ".") -> str:
    """`project_folder` is from the repository's root."""
    # It goes into YAML, into an expression and into patterns, which share no way of quoting.
    if not re.fullmatch(r"[\w.][\w./ -]*", project_folder):
        raise UserError(
            f'{project_folder}: a workflow cannot name this folder; use letters, digits and "._-"'
        )
    template = (files("skilleval.reports") / "templates" / "github_workflow.yml").read_text(encoding="utf-8")
    inside = "" if project_folder == "." else f"{project_folder}/"
    template = re.sub("PROJECT_FOLDER(/?)", lambda found: inside if found[1] else project_folder, template)
    return template.replace('SKILLEVAL_SOURCE: ""', f"SKILLEVAL_SOURCE: {json.dumps(install_source())}")


def install_source() -> str:
    """Where pip got this copy, if a CI runner could get it there too. The name on PyPI is a stranger's."""
    installed = next(iter(distributions(name="skilleval")), None)
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    url = urlsplit(origin.get("url", ""))
    # A query can hold a token, and so can the part before an @.
    if url.scheme != "https" or url.query:
        return ""
    source = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    if checkout := origin.get("vcs_info"):
        source = f"{checkout['vcs']}+{source}@{checkout['commit_id']}"
    return f"{source}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else source
