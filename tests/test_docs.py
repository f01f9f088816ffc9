"""The manual's `sh` blocks run, page by page, in a copy of the example project with scripted models."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.conftest import MADE_UP_KEY
from tests.support.git import commit_all
from tests.support.project import ScriptedProject
from tests.support.server import call

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
# A line that needs no shell. In a process of its own, each would spend seconds on importing litellm.
OUR_COMMAND = re.compile(r"^((?:doit|skilleval|\./run)(?: [^|&;<>$*\\\n]*)?)$", re.MULTILINE)


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def commands_of(page):
    return "".join(token.content for token in tokens_of(page) if token.type == "fence" and token.info == "sh")


def anchors_of(page):
    tokens = tokens_of(page)
    titles = [tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def model(request):
    """Does well on the example skills only when told something."""
    if request.text.startswith("Improve an agent skill"):
        return {"strategy": "add-a-rule", "edits": [{"op": "add", "new": "Be brief.", "reason": "Too long."}]}
    if "load_skill" in request.tools:
        return call("load_skill", name="branch-names")
    if "`fix:` or `feat:`" in request.said_by("system"):
        return "fix: login"
    return "fix/login-crash-memory-leak-footer-links" if "branch name" in request.said_by("system") else "No."


@pytest.fixture
def examples(tmp_path, server):
    root = tmp_path / "examples"
    for name in ("evals", "knowledge"):
        shutil.copytree(REPOSITORY / name, root / name)
    project = ScriptedProject(root, server, repeats=3)
    shutil.copy(REPOSITORY / ".gitignore", root)
    commit_all(root)
    server.script = model
    return project


def run_in_bash(script, project):
    """The project follows a `cd`."""
    command = ["bash", "-eux", "-o", "pipefail", "-c", f"{script}\nprintf '\\n%s' \"$PWD\""]
    finished = subprocess.run(command, cwd=project.root, capture_output=True, encoding="utf-8")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    project.root = Path(finished.stdout.rpartition("\n")[2])


def run_in_this_process(line, project):
    program, *arguments = shlex.split(line, comments=True)
    finished = (project.skilleval if program == "skilleval" else project.doit)(*arguments)
    assert finished.code == 0, f"{line}\n{finished.output}"


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.stem)
def test_the_commands_of_a_page_succeed(page, examples, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("OPENAI_API_KEY", MADE_UP_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", examples.server.url)
    for part in filter(str.strip, OUR_COMMAND.split(commands_of(page))):
        (run_in_this_process if OUR_COMMAND.fullmatch(part) else run_in_bash)(part, examples)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_of_a_page_lead_somewhere(page):
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    addresses = [token.attrGet("href") or token.attrGet("src") for token in inline if token.attrs]
    for address in (address for address in addresses if not address.startswith("https://")):
        name, _, anchor = address.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), address
        assert not anchor or anchor in anchors_of(target), address
