from types import SimpleNamespace

import pytest

from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.foreign.agent_calls import CallCount
from tests.suites.formats.helpers import findings, only_suite, passes, paths, queries, read, skill

PLUGIN = {
    ".claude-plugin/plugin.json": {"name": "kit", "mcpServers": {"jira": {}}},
    "skills/pdf/SKILL.md": skill("pdf"),
    "skills/sql/SKILL.md": skill("sql"),
}


def case_with(tmp_path, *graders):
    case = {"schema_version": "1.1", "execution": {"prompt": "Go."}, "graders": graders}
    text = "\n".join(
        f"{key}: {value}".replace("False", "false")
        for key, value in {**case, "graders": list(graders)}.items()
    )
    (found,) = only_suite(tmp_path, {"evals/deep/one/case.yaml": text}).cases
    return found


def test_both_files_make_one_case_of_the_plugin(tmp_path):
    files = {
        "evals/one/case.yaml": """
            schema_version: "1.1"
            runs: 3
            execution: {prompt: Lost., max_turns: 4, timeout_seconds: 20}
            context: {scaffold_script: make.sh}
            graders:
              - {type: llm, name: polite, criteria: It is polite., weight: 2}
            """,
        "evals/one/make.sh": "touch made",
        "evals/one/prompt.md": "---\nmax_turns: 6\nappend_system_prompt: Be brief.\n---\nWrite a note.",
        "evals/one/graders/short.md": (
            "---\ntype: llm\narm: with-only\nfocus: {source: file, path: a.md}\n---\nIt is short."
        ),
        "evals/one/graders/like.md": "---\ntype: baseline\nbaseline_file: x.jsonl\n---\nAs good.",
        "evals/mocks/jira/search.md": "No tickets.",
        "evals/results/old/case.yaml": "schema_version: '1.1'",
    }
    found = read(tmp_path / "kit", PLUGIN | files)
    bundle, suite = found["kit"]
    (case,) = suite.cases
    assert [each.name for each in bundle.skills] == ["pdf", "sql"] and not found["pdf"][1].cases
    assert (case.prompt, case.world.system_prompt) == ("Write a note.", "Be brief.")
    assert (case.world.limits.max_turns, case.world.limits.max_seconds) == (6, 20)
    assert [(each.text, each.kind, each.weight, each.arm) for each in case.assertions] == [
        ("It is polite.", "prose", 2, "both"),
        ("like", "unsupported", 1, "both"),
        ("Of the file a.md: It is short.", "prose", 1, "with_skill"),
    ]
    assert [(tool.name, tool.returns) for tool in case.world.mocks.tools] == [
        ("mcp__plugin_kit_jira__search", "No tickets.")
    ]
    assert paths(case.world.workspace) == [".skilleval-setup/make.sh"] and "make.sh" in case.setup
    assert [file for file, _, _ in findings(suite, "check-ungraded")] == ["evals/one/graders/like.md"]


def test_a_check_that_a_skill_loads_is_that_skills_trigger_query(tmp_path):
    case = """
        execution: {prompt: Join them.}
        graders:
          - {type: tool_used, tool: Skill, input_match: '"skill"\\s*:\\s*"(?:[\\w-]+:)?sql"'}
          - {type: tool_used, tool: Skill, input_match: "kit:pdf", max: 0}
        """
    found = read(tmp_path, PLUGIN | {"evals/route/case.yaml": case})
    assert {slug: queries(suite) for slug, (_, suite) in found.items()} == {
        "pdf": [("Join them.", False)],
        "sql": [("Join them.", True)],
    }


WRITE, TEST = ("write_file", {"path": "a.md", "content": "x"}), ("bash", {"command": "npm test"})


@pytest.mark.parametrize(
    ("grader", "passing", "failing"),
    [
        (
            {"type": "regex", "pattern": "team"},
            {"answer": "a team"},
            {"answer": "Team", "files": {"a": "team"}},
        ),
        (
            {"type": "regex", "pattern": "team", "flags": "i", "match": "not_contains"},
            {"answer": "x"},
            {"answer": "Team"},
        ),
        ({"type": "regex", "pattern": "a", "match": "count:2"}, {"answer": "aba"}, {"answer": "aaa"}),
        (
            {"type": "regex", "pattern": "md$", "target": "files"},
            {"files": {"a.md": ""}},
            {"files": {"a.txt": "md"}},
        ),
        (
            {
                "type": "regex",
                "pattern": "x",
                "match": "not_contains",
                "target": {"source": "file", "path": "a"},
            },
            {"files": {"a": "y"}},
            {},
        ),
        (
            {"type": "regex", "pattern": '"name":"Bash"', "target": "trace"},
            {"calls": [TEST]},
            {"calls": [WRITE]},
        ),
        (
            {"type": "file_exists", "path": "**/*.md", "exists": False},
            {"files": {"a.txt": ""}},
            {"files": {"d/a.md": ""}},
        ),
        (
            {"type": "tool_used", "tool": "Write", "input_match": '"file_path":"a.md'},
            {"calls": [WRITE]},
            {"calls": [TEST]},
        ),
        (
            {"type": "tool_used", "tool": "Bash", "min": 1, "max": 1},
            {"calls": [TEST]},
            {"calls": [TEST, TEST]},
        ),
        (
            {"type": "tool_order", "before": "Write", "after": "Bash"},
            {"calls": [WRITE, TEST]},
            {"calls": [TEST, WRITE, TEST]},
        ),
    ],
)
def test_each_grader_has_its_own_meaning(tmp_path, grader, passing, failing):
    case = case_with(tmp_path, grader)
    assert (passes(case, **passing), passes(case, **failing)) == ([True], [False])


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"prompt.md": "---\nruns: 3\n---\nGo."}, ("prompt.md", 1)),
        (
            {"prompt.md": "Go.", "graders/a.md": "---\ntype: regex\npattern: x\nmatch: often\n---\n"},
            ("graders/a.md", 4),
        ),
        ({"prompt.md": "Go.", "graders/a.md": "---\ntype: regex\npattern: a: b\n---\n"}, ("graders/a.md", 3)),
        (
            {"case.yaml": "runs: 3\nexecution:\n  max_turns: 2\ngraders: [{type: llm, criteria: x}]"},
            ("case.yaml", 2),
        ),
    ],
)
def test_a_half_written_case_is_an_error_at_its_line(tmp_path, files, place):
    suite = only_suite(tmp_path, {f"evals/one/{path}": text for path, text in files.items()})
    assert [found[:2] for found in findings(suite, "broken-suite")] == [(f"evals/one/{place[0]}", place[1])]


@pytest.mark.parametrize(("tools", "passed"), [(("Edit", "Write"), True), (("write_file",), False)])
def test_edit_and_write_are_two_tools_only_for_an_agent_that_has_both(tools, passed):
    run = FinishedRun("", calls=[SimpleNamespace(tool=tools[0], arguments="{}")], tools=tools)
    assert CallCount({"tool": "Write"}, 0, 0).grade(run).passed == passed
