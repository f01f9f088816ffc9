"""A tiny package that adds a check, an agent and a suite format. pyproject.toml has its entry points."""

from skilleval.checks import Check, Verdict
from skilleval.execution.records import RunRecord
from skilleval.suites.reader import parse_suite


class LineCount(Check, frozen=True):
    accepts = "the answer has exactly this many lines."
    example = '{"lines": 3}'
    lines: int

    def grade(self, run):
        count = len(run.answer.splitlines())
        return Verdict(count == self.lines, f"It has {count}.")


class HouseAgent:
    """It repeats the prompt, and then the skill's text."""

    def version(self, model):
        return "house/1"

    def tools(self, model, environment):
        return ()

    def visible(self, spec):
        return {"skill": spec.skill and spec.skill.body}

    def run(self, spec, meter):
        return RunRecord("\n".join([spec.prompt, *([spec.skill.body.strip()] if spec.skill else [])]))


class QuestionFiles:
    """`*.questions`: a prompt on each line, to be answered in two lines."""

    name = "questions"
    file_names = ("*.questions",)

    def recognises(self, path):
        return True

    def parts(self, path):
        return ()

    def read(self, path, files):
        check = {"type": "line_count", "lines": 2}
        cases = [{"prompt": line, "assertions": [check]} for line in files.text(path).splitlines()]
        return parse_suite({"evals": cases}, files.shown(path))
