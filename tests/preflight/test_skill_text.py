import pytest

from skilleval.preflight.inspect import run_preflight
from skilleval.preflight.report import TokenBudget
from skilleval.project.files import File
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Suite
from tests.preflight.helpers import findings, inspect, rules


def test_a_sound_skill_has_no_findings_or_flags():
    report = inspect("1. Read [the guide](references/guide.md).", files=["references/guide.md"])
    assert (rules(report), report.flags) == (set(), ())


@pytest.mark.parametrize(
    ("frontmatter", "expected"),
    [
        ({"name": "Tidy Notes"}, {"name-format", "name-mismatch"}),
        ({"name": "tidy--notes"}, {"name-format", "name-mismatch"}),
        ({"name": "a" * 64}, {"name-mismatch"}),
        ({"name": "a" * 65}, {"name-length", "name-mismatch"}),
        ({"name": "整理笔记"}, {"name-mismatch"}),
        ({"name": ""}, {"name-missing"}),
        ({"description": ""}, {"description-missing"}),
        ({"description": "Notes."}, {"description-what", "description-when"}),
        ({"description": "Use this skill when needed."}, {"description-what"}),
        ({"description": "Turns meeting notes into a list of actions."}, {"description-when"}),
        ({"description": "整理会议记录。当用户提供笔记时使用。"}, set()),
        ({"description": "Zamienia notatki ze spotkań na listę zadań, gdy trzeba."}, set()),
        ({"description": "Tidies. Use when " + "x" * 1008}, {"description-length"}),
        ({"description": "Use when asked, as in <example>tidy this</example>"}, {"description-markup"}),
        ({"more": f"compatibility: {'x' * 501}\n"}, {"compatibility-length"}),
    ],
)
def test_frontmatter_rules(frontmatter, expected):
    assert rules(inspect(**frontmatter)) == expected


def test_a_finding_about_a_field_points_at_its_line():
    [finding] = findings(inspect(description=""), "description-missing")
    assert (finding.level, finding.file, finding.line) == ("error", "SKILL.md", 3)


@pytest.mark.parametrize(("lines", "expected"), [(0, {"empty-body"}), (500, set()), (501, {"long-body"})])
def test_body_length(lines, expected):
    assert rules(inspect("Check the next item.\n" * lines)) == expected


@pytest.mark.parametrize(
    "body",
    [
        "See [the guide](references/gone.md#start).",
        "![chart](./references/gone.md 'title')",
        "[guide]: references/gone.md",
        "Read `references/gone.md` first.",
        "[guide]({baseDir}/references/gone.md)",
    ],
)
def test_a_broken_link_is_found_at_its_line(body):
    [finding] = findings(inspect(f"Start here.\n\n{body}"), "broken-link")
    assert (finding.line, finding.message.split('"')[1]) == (7, "references/gone.md")


@pytest.mark.parametrize(
    "body",
    [
        "[a](https://example.com/a.md) [b](#part) [c](mailto:a@example.com) [d](url) [e](/docs/e.md)",
        "[a](references/my%20guide.md) [b](<references/my guide.md>) [c](references/) [d](evals/evals.json)",
        "Write links as `[text](page.md)`.",
        "```markdown\n[text](page.md)\n```",
        "````\n```\n[text](page.md)\n```\n````",
        "1. Step\n   ~~~\n   [text](page.md)\n   ~~~",
        "Match /a=[xy]([^xy]+)/ and read [the rules](.github/rules.md).",
        "[report](reports/{date}.md)",
        "Save the logo as `assets/logo.png`.",
    ],
)
def test_what_only_looks_like_a_broken_link(body):
    assert rules(inspect(body, files=["references/my guide.md"])) == set()


def test_a_misplaced_file_is_suggested_and_outside_links_are_told_once():
    report = inspect("[a](Guide.md) [b](../b/SKILL.md) [c](../c/SKILL.md)", files=["references/guide.md"])
    assert 'did you mean "references/guide.md"?' in findings(report, "broken-link")[0].message
    assert ["and 1 more" in finding.message for finding in findings(report, "outside-link")] == [True]


@pytest.mark.parametrize(
    ("body", "flagged"),
    [
        ("This method is 7.8x faster than reading logs.", True),
        ("Teams see an **85% reduction** in bugs.", True),
        ("It cuts review time by up to 40%.", True),
        ("调试效率提升 300%。", True),
        ("It is 3x faster ([benchmark](https://example.com/b)).", False),
        ("It is 3x faster.\nSource: our March measurements.", False),
        ("Aim for 20% fewer words.", False),
        ('Write "40% faster", not "much faster".', False),
        ("Leave half of it blank (60% is better).", False),
        ("## Success metrics\n- 15% increase in traffic", False),
        ("How could it be 10x better?", False),
        ("Keep coverage at 80% and use a 2x2 grid.", False),
        ("```\n7.8x faster\n```", False),
    ],
)
def test_claims(body, flagged):
    assert inspect(body).flags == (("unsubstantiated-claims",) if flagged else ())


def test_a_flood_of_one_finding_is_abridged():
    found = findings(inspect("".join(f"[a](gone-{number}.md)\n" for number in range(40))), "broken-link")
    assert (len(found), found[-1].message) == (26, "and 15 more like these")


def test_a_claim_in_the_description_counts():
    assert inspect(description="Debug 10x faster. Use when a test fails.").flags == (
        "unsubstantiated-claims",
    )


def test_a_long_explanation_is_a_manual_and_a_long_procedure_is_not():
    assert inspect("A join combines the rows of two tables.\n" * 220).flags == ("reference-manual",)
    assert inspect("A join combines the rows of two tables.\n" * 190).flags == ()
    assert inspect("Check the join.\nIt combines rows.\nThey come from tables.\n" * 120).flags == ()


def test_a_body_of_definitions_is_a_library_and_a_few_snippets_are_not():
    code = (
        "```python\nclass Tidier:\n" + "    def step(self):\n        a = 1\n        return a\n" * 15 + "```\n"
    )
    assert inspect("Use this.\n" + code).flags == ("library-as-skill",)
    assert inspect("Check the item.\n" * 60 + code).flags == ()
    assert inspect("```bash\n" + "git status\n" * 60 + "```").flags == ()


def test_the_token_budget_leaves_out_binary_files():
    files = (File("a.md", b"x" * 800), File("logo.png", b"\0" * 9000))
    report = run_preflight("abcd", Skill("abcd", "y" * 34, "z" * 400, files=files), Suite())
    assert report.tokens == TokenBudget(always_loaded=11, on_trigger=101, on_demand=201)


def test_type_and_category_come_with_reasons():
    report = inspect(
        "Run `scripts/fill.py`.", files=["scripts/fill.py"], description="Fills PDF forms when asked."
    )
    assert (report.skill_type, report.category) == ("capability-uplift", "writing")
    assert "scripts/fill.py" in report.type_reason
    report = inspect(name="helper", description="将论文和文献整理成表。当用户需要时使用。")
    assert (report.skill_type, report.category) == ("encoded-preference", "research")
    assert "论文" in report.category_reason


def test_a_data_skill_is_asked_for_freshness_and_fallback():
    about = {"name": "stock-quotes", "description": "Fetches stock prices. Use when asked for a quote."}
    report = inspect("- Quotes are delayed by 15 minutes.\n- If the feed is down, say so.", **about)
    assert report.data_freshness == "Quotes are delayed by 15 minutes."
    assert report.data_fallback == "If the feed is down, say so."
    assert rules(inspect(**about)) - rules(report) == {"data-freshness", "data-fallback"}


def test_what_stands_under_a_step_is_no_reference_material():
    template = "### Template\n```\n" + "Owner: name\n" * 220 + "```\n"
    assert inspect(f"## Step 1: report\n{template}").flags == ()
    assert inspect(f"## Step 1: report\nDo it.\n## Background\n{template}").flags == ("reference-manual",)
