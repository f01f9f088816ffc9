import json
import os

import pytest

from skilleval.project.document_limits import MEGABYTE
from skilleval.project.errors import UserError
from skilleval.skills.folder import list_files
from skilleval.skills.reader import parse_skill, read_skill
from skilleval.skills.skill import Requirements
from tests.project.test_documents import ALIAS_BOMB
from tests.support.folders import SKILL_TEXT, write_skill, write_tree


def parse(frontmatter):
    return parse_skill(f"---\n{frontmatter}\n---\nBody\n", "folder")


def rules(skill):
    return [(finding.rule, finding.line) for finding in skill.findings]


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_bom_and_line_endings_change_nothing(tmp_path, newline):
    saved = write_skill(tmp_path / "é f", {"SKILL.md": "\ufeff" + SKILL_TEXT.replace("\n", newline)})
    skill = read_skill(saved)
    assert skill == read_skill(write_skill(tmp_path, {}))
    assert (skill.name, skill.body, skill.text) == ("notes", "Be brief.\n", SKILL_TEXT)


@pytest.mark.parametrize(
    ("written", "description", "found"),
    [
        (">\n  Two\n  lines", "Two lines", []),
        ("|-\n  One\n  ---\n  two", "One\n---\ntwo", []),
        ("整理发布说明。", "整理发布说明。", []),
        ("[Say what it does]", "[Say what it does]", []),
        ("2024", "2024", []),
        ("", "", []),
        ("Use when: asked", "Use when: asked", [("frontmatter-yaml", 3)]),
        ("First\n  then: more", "First then: more", [("frontmatter-yaml", 4)]),
        ('"Say "hello" twice"', 'Say "hello" twice', [("frontmatter-yaml", 3)]),
        ("@team's notes", "@team's notes", [("frontmatter-yaml", 3)]),
    ],
)
def test_the_description_is_read_however_it_is_written(written, description, found):
    skill = parse(f"name: notes\ndescription: {written}\nlicense: MIT")
    assert (skill.name, skill.description, skill.frontmatter["license"]) == ("notes", description, "MIT")
    assert rules(skill) == found


@pytest.mark.parametrize("text", ["# Title\n\n---\nname: x\n---\n", "---\nname: x\n\n# Title\n"])
def test_with_no_frontmatter_the_folder_gives_the_name(text):
    skill = parse_skill(text, "folder")
    assert (skill.name, skill.body, rules(skill)) == ("folder", text, [("no-frontmatter", 1)])


def test_frontmatter_under_a_comment_is_read_with_a_finding():
    skill = parse_skill(f"<!-- generated -->\n{SKILL_TEXT}", "folder")
    assert (skill.name, rules(skill)) == ("notes", [("frontmatter-position", 2)])


def test_a_lower_case_file_name_is_read_with_a_finding(tmp_path):
    skill = read_skill(write_tree(tmp_path, {"skill.md": SKILL_TEXT}))
    assert (skill.file_name, skill.files, rules(skill)) == ("skill.md", (), [("file-name", None)])


NEEDS = {"bins": ["jq"], "anyBins": ["curl", "wget"], "env": ["A_KEY"], "optionalEnv": ["A_HOME"]}


@pytest.mark.parametrize(
    "metadata",
    [
        json.dumps({"nanobot": {"requires": NEEDS}}),
        f"'{json.dumps({'clawdbot': {'requires': NEEDS}})}'",
        f"\n  any-vendor:\n    requires: {json.dumps(NEEDS)}",
        f"\n  tags: [@broken]\n  openclaw:\n    emoji: @\n    requires: {json.dumps(NEEDS)}",
        "\n  openclaw:\n    requires:\n      bins: jq\n      anyBins: curl, wget\n"
        "      env: [{name: A_KEY}, {name: A_HOME, required: no}]",
    ],
)
def test_requirements_are_found_under_any_vendor(metadata):
    requires = parse(f"name: notes\nmetadata: {metadata}").requires
    assert requires == Requirements(("jq",), ("curl", "wget"), ("A_KEY",), ("A_HOME",))


def test_a_run_sees_no_exam_no_keys_and_no_links_to_them(tmp_path):
    hidden = ["evals.json", "activation-matrix.md", "evals/files/.env", "notes-workspace/grading.json"]
    dropped = [".env", ".git/config", "env/pyvenv.cfg", "node_modules/a.js", "SKILL-improved.md"]
    shown = [".env.example", "knowledge/a.md", "scripts/a.py"]
    folder = write_skill(tmp_path, dict.fromkeys([*hidden, *dropped, *shown], "x"))
    write_tree(tmp_path, {"private.txt": "x"})
    links = {
        "out": "../private.txt",
        "exam": "evals.json",
        "keys": ".env",
        "loop": ".",
        "tool": "scripts/a.py",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    (folder / "scripts/a.py").chmod(0o755)
    assert list_files(folder) == sorted(["SKILL.md", "tool", *hidden, *shown])
    files = {file.path: file.executable for file in read_skill(folder).files}
    assert files == {".env.example": False, "knowledge/a.md": False, "scripts/a.py": True, "tool": True}


def test_a_skill_at_a_projects_root_leaves_out_the_project(tmp_path):
    own = ["dodo.py", ".doit.db", "evals/models.json", "workspaces/a", "knowledge/VERSION", "leaderboard/a"]
    folder = write_skill(tmp_path, dict.fromkeys([*own, "evals/evals.json"], "x"))
    assert list_files(folder) == ["SKILL.md", "evals/evals.json"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("x" * (2 * MEGABYTE + 1), "SKILL.md: larger than the limit of 2 MB", id="large"),
        pytest.param(f"---\n{ALIAS_BOMB}---\n", "aliases expand past the limit of 2 MB", id="aliases"),
        pytest.param(f"---\na: {'[' * 5000}\n---\n", "limit of 100 levels", id="deep"),
        pytest.param(SKILL_TEXT.encode("utf-16"), "SKILL.md: not UTF-8", id="utf-16"),
        pytest.param("\n", "SKILL.md: the file is empty", id="empty"),
    ],
)
def test_an_unreadable_skill_says_why(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_skill(write_skill(tmp_path, {"SKILL.md": content}))


def test_a_folder_over_200_megabytes_is_refused(tmp_path):
    folder = write_skill(tmp_path, {"sparse.bin": ""})
    os.truncate(folder / "sparse.bin", 200 * MEGABYTE)
    with pytest.raises(UserError, match="notes: larger than the limit of 200 MB"):
        read_skill(folder)


def test_a_folder_over_20000_files_is_refused(tmp_path):
    folder = write_skill(tmp_path, {})
    for number in range(20_000):
        os.link(folder / "SKILL.md", folder / str(number))
    with pytest.raises(UserError, match="limit of 20,000 files"):
        read_skill(folder)
