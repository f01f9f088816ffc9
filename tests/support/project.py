"""A project on disk, built by real doit against the scripted server."""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass

from doit.doit_cmd import DoitMain

from skilleval.cli.init import DODO
from skilleval.cli.main import main

MODEL = "openai/model"
JUDGE = "openai/judge"
RULE = "Always end with the word BANANA."
_NO_WAITING = {"max_outage_seconds": 0}


@dataclass
class Finished:
    code: int
    output: str


def obedient(request):
    """Follows RULE when it is given, and as the judge passes an output that did."""
    if request.model.startswith("judge"):
        return ruling(request, lambda text, run: "BANANA" in run)
    ending = " BANANA" if RULE in request.said_by("system") else ""
    return f"Answer to: {request.said_by('user')}{ending}"


def asked_assertions(request):
    listed = request.messages[1]["content"].rpartition("Assertions:\n")[2].split("\n\n")[0]
    return [line.partition(". ")[2] for line in listed.splitlines() if line]


def ruling(request, passes):
    """A judge's reply, with `passes(assertion text, the run as shown)` deciding each assertion."""
    run = request.messages[1]["content"].partition("<run>")[2].partition("</run>")[0]
    rulings = [
        {"text": t, "evidence": "Seen.", "quote": "", "passed": passes(t, run)}
        for t in asked_assertions(request)
    ]
    return {"expectations": rulings}


def make_cases(slug, count=3, prose=False):
    assertions = [{"type": "contains", "value": "BANANA"}, *(["It names a fruit."] if prose else [])]
    return [
        {"id": f"case-{n}", "prompt": f"Question {n} about {slug}?", "assertions": list(assertions)}
        for n in range(1, count + 1)
    ]


class ScriptedProject:
    def __init__(self, root, server=None, **settings):
        self.root, self.server, self.settings = root, server, {}
        self.write("dodo.py", DODO)
        self.write("knowledge/VERSION", "0.1.0\n")
        if server:
            server.script = obedient
        self.configure(
            **{"execution_models": [MODEL], "judge_model": JUDGE, "repeats": 2, **_NO_WAITING, **settings}
        )

    def write(self, path, content):
        """Text as it is, and anything else as JSON."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            content if isinstance(content, str) else json.dumps(content, indent=1), encoding="utf-8"
        )
        return file

    def text(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def json(self, path):
        return json.loads(self.text(path))

    def configure(self, **changes):
        """Change models.json; None removes a key. Every `openai/` model is pointed at the server."""
        self.settings = {key: value for key, value in (self.settings | changes).items() if value is not None}
        roles = [
            self.settings.get(role)
            for role in ("judge_model", "improvement_model", "default_execution_model")
        ]
        given = self.settings.get("model_settings", {})
        names = [*self.settings.get("execution_models", []), *filter(None, roles), *given]
        pointed = {
            n: self.server.model_settings(**given.get(n, {})) for n in names if n.startswith("openai/")
        }
        self.write("evals/models.json", self.settings | {"model_settings": given | pointed})

    def add_skill(self, slug, body=RULE, description=None, cases=None, frontmatter="", **suite):
        """`skills/<slug>/SKILL.md`, and `evals/<slug>.json` unless `cases` is empty."""
        description = description or f"Answers questions about {slug}. Use when asked about {slug}."
        header = f"---\nname: {slug}\ndescription: {description}\n{frontmatter}---\n"
        self.write(f"skills/{slug}/SKILL.md", f"{header}{body}\n")
        cases = make_cases(slug) if cases is None else cases
        if cases:
            self.write(f"evals/{slug}.json", {"skill_slug": slug, "evals": cases, **suite})

    def doit(self, *arguments):
        """In this process, which saves importing litellm for every build."""
        sys.modules.pop("dodo", None)
        search_path = list(sys.path)
        try:
            return self._captured(lambda: DoitMain().run(list(arguments)))
        finally:
            sys.path[:] = search_path

    def skilleval(self, *arguments):
        return self._captured(lambda: main([str(argument) for argument in arguments]))

    def _captured(self, run):
        output = io.StringIO()
        with (
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
        ):
            try:
                code = run()
            except SystemExit as stop:
                code = stop.code
        return Finished(int(code or 0), output.getvalue())

    def build(self, *arguments):
        """A build that must succeed. Returns the requests that it made."""
        self.server.take()
        finished = self.doit(*arguments)
        assert finished.code == 0, finished.output
        return self.server.take()

    def spawn(self, *arguments, **options):
        """doit in a process of its own."""
        command = [sys.executable, "-m", "doit", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=self.root, **pipes, **options)

    def rows(self, variant="original"):
        skills = self.json("leaderboard/leaderboard.json")["skills"]
        return {row["slug"]: row for row in skills if row["variant"] == variant}

    def snapshot(self):
        """Every file's content and mtime, to show that a build wrote nothing."""
        files = [p for p in self.root.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
        return {str(p.relative_to(self.root)): (p.stat().st_mtime_ns, p.read_bytes()) for p in files}
