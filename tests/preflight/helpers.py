from skilleval.preflight.inspect import run_preflight
from skilleval.project.files import File
from skilleval.skills.reader import parse_skill
from skilleval.suites.reader import parse_suite
from skilleval.suites.suite import Suite

DESCRIPTION = "Turns meeting notes into a list of actions. Use when the user shares notes."


def skill_text(body="Do the work.", name="tidy-notes", description=DESCRIPTION, more=""):
    """Without `more`, the body starts on line 5."""
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"


def inspect(body="Do the work.", *, files=(), cases=None, grants=None, **frontmatter):
    shipped = [File(path, b"text") for path in files]
    skill = parse_skill(skill_text(body, **frontmatter), "tidy-notes", shipped)
    suite = parse_suite(cases, "evals/evals.json") if cases else Suite()
    return run_preflight("skills/tidy-notes", skill, suite, grants)


def rules(report):
    return {finding.rule for finding in report.findings} - {"no-cases"}


def findings(report, rule):
    return [finding for finding in report.findings if finding.rule == rule]


def write_skill(folder, body="Do the work.", files=None, **frontmatter):
    contents = {"SKILL.md": skill_text(body, **{"name": folder.name, **frontmatter}), **(files or {})}
    for path, text in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return folder
