"""Seeded property tests of the frontmatter, table and expression readers."""

import msgspec
import yaml
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from skilleval.checks.passes_when import METRICS, Condition, parse_expression
from skilleval.skills.reader import parse_skill
from skilleval.suites.activation_matrix import read_matrix
from skilleval.suites.suite import TriggerQuery

HEADER = "| ID | Prompt | Should Trigger | Actual Trigger |\n|---|---|---|---|\n"
SPACE = st.sampled_from(["", " ", "  "])
LINE = (
    st.text(st.characters(categories=["L", "N", "P", "S"]) | st.just(" "), min_size=1)
    .map(str.strip)
    .filter(bool)
)


def seeded(test):
    options = settings(
        max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    return seed(3)(options(test))


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=25).map("".join)


@seeded
@given(LINE, LINE, st.text(), st.sampled_from(['"', "'", "|", ">"]), st.booleans())
def test_frontmatter_written_by_a_yaml_library_is_read_back(name, description, body, style, unicode):
    fields = {"name": name, "description": description}
    block = yaml.safe_dump(fields, default_style=style, allow_unicode=unicode, width=30)
    skill = parse_skill(f"---\n{block}---\n{body}", "folder")
    assert (skill.name, skill.description, skill.body, skill.findings) == (name, description, body, ())


@seeded
@given(LINE.filter(lambda text: "#" not in text))
def test_a_description_with_an_unquoted_colon_is_kept_whole(rest):
    skill = parse_skill(f"---\ndescription: Use when: {rest}\nname: notes\n---\n", "folder")
    assert (skill.name, skill.description) == ("notes", f"Use when: {rest}")
    assert [(finding.rule, finding.line) for finding in skill.findings] == [("frontmatter-yaml", 2)]


@seeded
@given(
    soup(
        "name:",
        "description:",
        "metadata:",
        "requires:",
        "env:",
        "\n",
        "\n  ",
        "\t",
        "---\n",
        *" :[]{}'\"|>-?!#",
    )
)
def test_any_frontmatter_gives_a_skill_that_keeps_its_text(block):
    text = f"---\n{block}\n---\nBody"
    skill = parse_skill(text, "folder")
    assert skill.text == text and skill.name
    assert msgspec.json.decode(msgspec.json.encode(skill), type=type(skill)).text == text


@seeded
@given(
    st.lists(st.tuples(LINE.map("Do {}.".format), st.booleans(), st.none() | st.booleans()), max_size=5),
    st.permutations(range(4)),
    SPACE,
    st.sampled_from([str, str.upper, "**{}**".format, "`{}`".format]),
)
def test_a_table_is_read_back_in_any_column_order_and_dress(rows, order, space, dress):
    words = {True: dress("yes"), False: dress("no"), None: dress("pending")}
    table = [["Notes", "Prompt", dress("should trigger"), "Actual Trigger"], ["---"] * 4]
    table += [["", prompt.replace("|", "\\|"), words[should], words[seen]] for prompt, should, seen in rows]
    text = "# Title\n\n" + "".join(
        f"|{''.join(f'{space}{row[at]}{space}|' for at in order)}\n" for row in table
    )
    suite = read_matrix(text, "activation-matrix.md")
    expected = tuple(TriggerQuery(prompt, should, observed=seen) for prompt, should, seen in rows)
    assert (suite.trigger_queries, suite.findings) == (expected, ())


@seeded
@given(st.lists(soup("|", " ", "yes", "no", "`", "\\").filter(str.isprintable), max_size=5))
def test_no_row_of_a_table_is_lost_in_silence(rows):
    suite = read_matrix(HEADER + "".join(f"| id | {row}\n" for row in rows), "activation-matrix.md")
    passed_over = [finding for finding in suite.findings if "passed over" in finding.message]
    assert len(suite.trigger_queries) + len(passed_over) == len(rows)


@seeded
@given(
    st.sampled_from(METRICS),
    st.sampled_from(["<", ">", "<=", ">=", "==", "!="]),
    st.integers(0, 10**9),
    SPACE,
)
def test_a_comparison_is_read_back(metric, operator, number, space):
    text = space.join(["", metric, operator, str(number), ""])
    assert parse_expression(text) == Condition(metric, operator, number)


@seeded
@given(
    st.sampled_from(["contains", "not_contains", "matches_regex", "section_present"]),
    soup('"', '")', '("', "\\", ",", "'", "\n").filter(bool),
)
def test_a_text_argument_is_taken_as_it_stands(function, argument):
    assert parse_expression(f'{function}("{argument}")').arguments == (argument,)


@seeded
@given(soup("word_count", "contains", "json_valid", "heading_order", "__import__", "true", "1", *'()"<=> ,'))
def test_any_text_is_an_expression_or_is_refused_with_a_reason(text):
    try:
        assert text.strip().startswith(parse_expression(text).name)
    except ValueError as error:
        assert str(error).startswith("passes_when")
