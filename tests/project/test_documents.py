import os

import pytest

from skilleval.project.document_limits import MEGABYTE
from skilleval.project.documents import read_document
from skilleval.project.errors import UserError
from tests.support.folders import write_tree

ALIAS_BOMB = "a0: &a0 [lol, lol]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
ALIAS_TOWER = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 120))


def read(tmp_path, name, content):
    return read_document(write_tree(tmp_path, {name: content}) / name, name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"evals": [\n1,\n\n]}', "a.json, line 2: a trailing comma"),
        ("a.json", '{"a": 1,\n}', "a.json, line 1: a trailing comma"),
        ("a.json", '{\n// note\n"a": 1}', "line 2: JSON has no comments"),
        ("a.json", "{“a”: 1}", "straight double quotes"),
        ("a.json", r'{"a": "\d"}', "a backslash must be doubled"),
        ("a.json", "```json\n{}\n```", "line 1: a Markdown fence"),
        ("a.yaml", "```yaml\na: 1\n```", "line 1: a Markdown fence"),
        ("a.yaml", "a:\u00a01\nb: 2", "a no-break space follows a colon"),
        ("a.json", "", "the file is empty"),
        ("a.json", '{"a": [1], "a": [2]}', 'the key "a" appears twice'),
        ("a.json", '{"a": NaN}', "NaN is not a JSON number"),
        ("a.json", r'{"a": "\ud83d"}', "half of a character"),
        ("a.json", "{}".encode("utf-16"), "a.json: not UTF-8 .UTF-16"),
        ("a.json", "{}".encode("utf-16-le"), "a.json: holds NUL bytes .UTF-16"),
        ("a.yaml", "evals:\n\t- prompt: x\n", "a.yaml, line 2: a tab"),
        ("a.yaml", "evals:\n  - prompt: x\n\tid: 1\n", "a.yaml, line 3: a tab"),
        ("a.yaml", "id: 1\nprompt: Note: this\n", "line 2: a colon in unquoted text"),
        ("a.yaml", "a: 1\nb: 2\na: 3\n", 'line 3: the key "a" appears twice'),
        ("a.yaml", "a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a.yaml", "a: !!int many", "not valid YAML"),
        ("a.yaml", "a: \x07", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        pytest.param("a.json", "[" * 101 + "]" * 101, "limit of 100 levels", id="deep json"),
        pytest.param("a.json", "[" * 200_000, "limit of 100 levels", id="bottomless json"),
        pytest.param("a.yaml", "[" * 101 + "]" * 101, "limit of 100 levels", id="deep yaml"),
        pytest.param("a.yaml", "- " * 200_000, "limit of 100 levels", id="bottomless yaml"),
        pytest.param("a.yaml", ALIAS_TOWER, "limit of 100 levels", id="deep through aliases"),
        pytest.param("a.yaml", ALIAS_BOMB, "aliases expand past the limit of 10 MB", id="alias bomb"),
        pytest.param("a.yaml", "&a [*a]", "aliases expand past the limit of 10 MB", id="alias loop"),
        pytest.param("a.json", " " * (10 * MEGABYTE + 1), "limit of 10 MB", id="large"),
    ],
)
def test_a_limit_is_named(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_nesting_at_the_limit_is_read(tmp_path, name):
    assert str(read(tmp_path, name, "[" * 100 + "]" * 100)) == "[" * 100 + "]" * 100


def test_yaml_keeps_what_was_typed(tmp_path):
    data = read(tmp_path, "a.yaml", "on: [no, 010, 1.10, 2024-01-01, 12:30, =, 7, 0.5, true, ~]\n1: x")
    assert data == {"on": ["no", "010", "1.10", "2024-01-01", "12:30", "=", 7, 0.5, True, None], "1": "x"}


def test_yaml_merges_may_override(tmp_path):
    text = "base: &base {a: 1, b: 2}\nmiddle: &middle {<<: *base, b: 3}\ntop: {<<: *middle, a: 4}\n"
    assert read(tmp_path, "a.yaml", text)["top"] == {"a": 4, "b": 3}


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.json")
    with pytest.raises(UserError, match="not a regular file"):
        read_document(tmp_path / "a.json", "a.json")
