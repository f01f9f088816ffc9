"""Awkward text in a skill's name, a prompt, an assertion and an output stays text in every format."""

import csv
import html
import io
import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace
from playwright.sync_api import expect

from skilleval.preflight.report import Preflight
from skilleval.project.files import File
from skilleval.project.paths import Project
from skilleval.project.terminal import visible
from skilleval.reports.card import render_card
from skilleval.reports.escaping import csv_cell, embedded_json, fenced, markdown_cell, markdown_text, xml_text
from skilleval.reports.inputs import load_report_inputs
from tests.reports.made_results import VERSION, helpful_runs, publish, save_results

AWKWARD = '=1+1 </script> <img src=x onerror=alert(1)> {{7*7}} | ``` \x1b[31m "<!--'
SHOWN = AWKWARD.replace("\x1b", r"\x1b")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = st.sampled_from(
    [*"\\`*_[]()<>|~$&#!+-=.:;\"' \t\n\r\x1b\u202eaé1", "&amp;", "```", "<b>", "1. ", "---"]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)
SEEDED = settings(derandomize=True, max_examples=300, deadline=None)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("site"))
    script = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"/>'
    files = (File("a/b/drawing.svg", script.encode()), File("<i>.html", b"<script>alert(1)</script>"))
    runs = helpful_runs(checks=("Plain", AWKWARD), answer=AWKWARD, files=files)
    runs = [replace_case(run) for run in runs]
    preflight = Preflight(path=AWKWARD, name=AWKWARD, description=AWKWARD, category=AWKWARD, cases=3)
    save_results(project, "odd", runs, preflight, prompts={run.result.case: AWKWARD for run in runs})
    publish(project)
    return project


def replace_case(run):
    return type(run)(replace(run.result, case=f"{run.result.case} {AWKWARD}"), run.record)


def plain_text(rendered):
    return html.unescape(re.sub("<[^>]*>", "", rendered))


@SEEDED
@given(TEXTS)
def test_markdown_text_renders_as_typed_wherever_it_stands(text):
    typed = visible(re.sub(r"\s+", " ", text)).split()
    for before, tags in [("", {"p"}), ("# ", {"h1"}), ("- ", {"ul", "li"})]:
        rendered = MARKDOWN.render(before + markdown_text(text))
        assert set(re.findall(r"<(\w+)", rendered)) <= tags
        assert plain_text(rendered).split() == typed


@SEEDED
@given(TEXTS)
def test_text_leaves_neither_its_cell_nor_its_block_nor_its_element(text):
    table = MARKDOWN.render(f"| a | b |\n|---|---|\n| {markdown_cell(text)} | end |")
    assert re.findall("<td>(.*)</td>", table)[1:] == ["end"]
    assert [token.type for token in MARKDOWN.parse(fenced(text))] == ["fence"]
    assert (
        ElementTree.fromstring(f'<a b="{xml_text(text)}">.{xml_text(text)}</a>').text == f".{visible(text)}"
    )
    assert json.loads(embedded_json(text)) == text


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\n=1"])
def test_a_formula_in_a_cell_becomes_text(formula):
    assert csv_cell(formula) == f"'{formula}"


def test_the_card_shows_it_as_typed(awkward):
    card = render_card(load_report_inputs(awkward.workspace("odd"), VERSION))
    rendered = MARKDOWN.render(card)
    escaped = html.escape(SHOWN)
    assert "\x1b" not in card
    assert "<img" not in rendered
    assert f"<h1>{escaped}</h1>" in rendered
    assert f"<td>{escaped}</td>\n<td><strong>2/2</strong>" in rendered
    assert f'<code class="language-text">{escaped}\n</code>' in rendered
    assert json.loads(MARKDOWN.parse(card)[-1].content)["name"] == AWKWARD


def test_the_export_and_the_badge_show_it_as_typed(awkward):
    (line,) = csv.DictReader(
        io.StringIO((awkward.leaderboard / "leaderboard.csv").read_text(encoding="utf-8"))
    )
    badge = ElementTree.parse(awkward.leaderboard / "badges" / "odd.svg")
    assert line["name"] == line["category"] == f"'{SHOWN}"
    assert badge.findtext("{*}title").startswith(SHOWN)


def test_the_leaderboard_shows_it_as_typed(page, awkward):
    page.goto((awkward.leaderboard / "index.html").as_uri())
    page.select_option("[name=category]", SHOWN)
    page.click(".expand button")
    expect(page.locator(".description")).to_have_text(SHOWN)
    expect(page.locator(".about")).to_contain_text(SHOWN)
    expect(page.locator("img")).to_have_count(0)


def test_the_report_shows_it_as_typed_and_runs_nothing_that_a_model_wrote(page, awkward):
    page.goto(awkward.report("odd").as_uri())
    for place in ("h1", ".prompt", "#grid tr:last-child [scope=row]", ".answer"):
        expect(page.locator(place).first).to_have_text(SHOWN)
    summary = json.loads(page.locator("#summary").text_content())
    assert summary["evals"][0]["assertions"][1]["id"] == AWKWARD
    expect(page.locator("img[alt='a/b/drawing.svg']").first).to_have_js_property("naturalWidth", 9)
    expect(page.locator(".file").first).to_contain_text("<script>alert(1)</script>")
    expect(page.locator("script")).to_have_count(2)


def test_the_policy_stops_a_script_that_escaping_missed(browser, awkward, tmp_path):
    text = awkward.report("odd").read_text(encoding="utf-8")
    (tmp_path / "page.html").write_text(
        text.replace("<body>", "<body><script>ran = 1</script>"), encoding="utf-8"
    )
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        assert page.evaluate("[window.ran, document.scripts.length]") == [None, 3]
