import html
import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skilleval.project.terminal import visible
from skilleval.reports.escaping import csv_cell, embedded_json, fenced, markdown_cell, markdown_text
from skilleval.reports.rendering import render

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = st.sampled_from(
    [*"\\`*_[]()<>|~$&#!+-=.:;\"' \t\n\r\x1b\u202eaé1", "&amp;", "```", "<b>", "1. ", "---"]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)
SEEDED = settings(derandomize=True, max_examples=300, deadline=None)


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
    badge = ElementTree.fromstring(render("badge.svg.j2", name=f".{text}", message="", colour=text))
    assert badge.findtext("{*}title") == f".{visible(text)}: "
    assert json.loads(embedded_json(text)) == text


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\n=1"])
def test_a_formula_in_a_cell_becomes_text(formula):
    assert csv_cell(formula) == f"'{formula}"
