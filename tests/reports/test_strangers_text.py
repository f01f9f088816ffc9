"""Awkward text in a skill's name, a prompt, an assertion and an output, through the real build."""

import csv
import html
import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from tests.conftest import MADE_UP_KEY
from tests.support.project import RULE, ScriptedProject, ruling
from tests.support.server import ScriptedServer, completion, error

AWKWARD = '=1+1 </script> <img src=x onerror=alert(1)> {{7*7}} | ``` \x1b[31m "<!--'
SHOWN = AWKWARD.replace("\x1b", r"\x1b")
MARKDOWN = MarkdownIt("commonmark").enable("table")
FILES = {
    "a/b/drawing.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"/>',
    "<i>.html": "<script>alert(1)</script>",
}


def awkward_models(request):
    if request.model == "judge":
        verdicts = ruling(request, lambda text, run: "BANANA" in run)["expectations"]
        return {"expectations": [verdict | {"evidence": AWKWARD} for verdict in verdicts]}
    if request.model == "improver":
        return {"strategy": AWKWARD, "edits": [{"op": "add", "old": "", "new": RULE, "reason": AWKWARD}]}
    if "Refuse" in request.text:
        return error(400, AWKWARD)
    if "Draw" in request.text and not request.said_by("tool"):
        return completion(None, [("write_file", {"path": p, "content": c}) for p, c in FILES.items()])
    return AWKWARD + (" BANANA" if RULE in request.text else "")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The project, and what each command printed."""
    with ScriptedServer() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCRIPTED_KEY", MADE_UP_KEY)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        settings = {"improvement_model": "openai/improver", "improve": {"rounds": 1}, "repeats": 1}
        project = ScriptedProject(tmp_path_factory.mktemp("project"), server, sandbox="none", **settings)
        server.script = awkward_models
        cases = [
            {"id": f"{n} {AWKWARD}", "prompt": f"{AWKWARD} {n or 'Draw'}", "assertions": [AWKWARD]}
            | {"split": "held_out" if n > 2 else "train"}
            for n in range(8)
        ]
        header = f"name: {json.dumps(AWKWARD)}\ndescription: {json.dumps(AWKWARD)}"
        project.write("skills/odd/SKILL.md", f"---\n{header}\n---\n{AWKWARD}\n")
        project.write("skills/odd/evals/evals.json", {"evals": cases})
        project.write("skills/odd/evals/triggers.json", [{"query": AWKWARD, "should_trigger": False}])
        project.add_skill("refused", cases=[{"id": AWKWARD, "prompt": "Refuse", "assertions": [AWKWARD]}])
        printed = {target: project.doit(target).output for target in ("plan", "improve:odd", "gate", "learn")}
        printed["lint"] = project.skilleval("lint", "skills").output
    return project, printed


def test_the_terminal_spells_out_an_escape(built):
    project, printed = built
    assert not any("\x1b" in text for text in [*printed.values(), project.text("workspaces/build.log")])
    assert SHOWN in printed["gate"]
    assert SHOWN[:40] in printed["lint"]


def test_no_markdown_that_is_written_holds_markup_or_an_escape(built):
    patterns = [
        "skill-cards/*.md",
        "workspaces/*.md",
        "workspaces/*/*.md",
        "knowledge/**/*.md",
        "skills/*/I*.md",
    ]
    paths = [path for pattern in patterns for path in built[0].root.glob(pattern)]
    expected = {"odd-v0.1.0-improved.md", "gate.md", "activation-matrix.md", "IMPROVEMENT-LOG.md", "odd.md"}
    assert expected <= {path.name for path in paths}
    for path in paths:
        rendered = MARKDOWN.render(path.read_text(encoding="utf-8"))
        assert not any(raw in rendered for raw in ("\x1b", "<img", "</script>")), path


def test_the_card_shows_it_as_typed(built):
    card = built[0].text("skill-cards/odd-v0.1.0.md")
    rendered, escaped = MARKDOWN.render(card), html.escape(SHOWN)
    assert f"<h1>{escaped}</h1>" in rendered
    assert f"<blockquote>\n<p>{escaped} Draw</p>" in rendered
    assert f"<li><strong>Assertion:</strong> {escaped}</li>" in rendered
    assert f"<li><strong>With skill:</strong> <strong>0/1</strong> {escaped}</li>" in rendered
    assert json.loads(MARKDOWN.parse(card)[-1].content)["name"] == AWKWARD


def test_the_export_the_badge_and_the_junit_file_show_it_as_typed(built):
    project = built[0]
    lines = {
        line["slug"]: line
        for line in csv.DictReader(project.text("leaderboard/leaderboard.csv").splitlines())
    }
    badge = ElementTree.fromstring(project.text("leaderboard/badges/odd.svg"))
    junit = ElementTree.fromstring(project.text("workspaces/gate.xml"))
    assert lines["odd"]["name"] == f"'{SHOWN}"
    assert SHOWN in lines["refused"]["cause"]
    assert badge.findtext("{*}title").startswith(SHOWN)
    assert any(SHOWN in element.get("message", "") for element in junit.iter())


def test_the_leaderboard_shows_it_as_typed(page, built):
    page.goto((built[0].root / "leaderboard/index.html").as_uri())
    page.get_by_role("searchbox").fill("</script>")
    page.locator(".expand button").first.click()
    expect(page.locator("#ranking .description")).to_have_text([SHOWN, SHOWN])
    expect(page.locator("[data-text=about]")).to_contain_text(SHOWN)
    page.click("#clear")
    expect(page.locator("#unranked")).to_contain_text(SHOWN)
    expect(page.locator("img")).to_have_count(0)


def test_the_report_shows_it_as_typed_and_runs_nothing_that_a_model_wrote(page, built):
    page.goto((built[0].root / "leaderboard/skills/odd.html").as_uri())
    places = [
        "h1",
        ".prompt",
        "#grid [scope=row]",
        ".answer",
        ".verdicts small",
        "#triggers [scope=row]",
        ".diff",
    ]
    for place in places:
        expect(page.locator(place).first).to_contain_text(SHOWN)
    summary = json.loads(page.locator("#summary").text_content())
    assert summary["evals"][0]["assertions"][0]["id"] == AWKWARD
    page.locator("#case-1").scroll_into_view_if_needed()
    expect(page.locator("img[alt='a/b/drawing.svg']").first).to_have_js_property("naturalWidth", 9)
    expect(page.locator(".file summary code").first).to_have_text("<i>.html")
    expect(page.locator("script")).to_have_count(2)


def test_the_improved_report_has_the_diff_and_leads_back_to_the_original(page, built):
    page.goto((built[0].root / "leaderboard/improved/odd.html").as_uri())
    expect(page.locator(".diff")).to_contain_text(f"+{RULE}")
    page.get_by_role("link", name="Report of the original").click()
    assert page.url.endswith("leaderboard/skills/odd.html")


def test_the_policy_stops_a_script_that_escaping_missed(browser, built, tmp_path):
    text = built[0].text("leaderboard/skills/odd.html")
    (tmp_path / "page.html").write_text(
        text.replace("<body>", "<body><script>ran = 1</script>"), encoding="utf-8"
    )
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        assert page.evaluate("[window.ran, document.scripts.length]") == [None, 3]
