import pytest

from tests.preflight.helpers import findings, inspect, rules

METHOD = (
    "1. Group the actions by owner and put the nearest deadline first.\n2. End with Open Questions and Risks."
)
SOUND = "Lists the three actions with their owners"


def review(**case):
    others = [
        {"id": "plain", "prompt": "Tidy: call the bank", "assertions": [SOUND]},
        {"id": "empty-notes", "prompt": "Tidy these notes:", "assertions": ["Asks for the notes"]},
    ]
    return inspect(
        METHOD, cases=[{"id": "a", "prompt": "Tidy: buy milk", "assertions": [SOUND], **case}, *others]
    )


def contains(value):
    return {"type": "contains", "value": value}


@pytest.mark.parametrize(
    ("assertions", "expected"),
    [
        ([SOUND, "Uses the correct date for Friday", contains("milk")], set()),
        (["The output is good and high quality."], {"vague-assertion"}),
        (["Uses exactly the phrase 'Total: 3'"], {"brittle-assertion"}),
        ([contains("You have to buy some milk before the shop closes")], {"brittle-assertion"}),
        ([{"passes_when": "word_count == 50"}], {"brittle-assertion"}),
        ([SOUND, SOUND], {"duplicate-assertion"}),
        ([SOUND, SOUND.lower() + "."], {"duplicate-assertion"}),
        ([contains("milk"), {**contains("milk"), "text": "Keeps the errand"}], {"duplicate-assertion"}),
        ([{"passes_when": "word_count < 50"}, {"type": "not_contains", "value": "um"}], {"upper-bound-only"}),
        (["The response is under 50 words", "Does not apologise"], {"upper-bound-only"}),
        ([{"passes_when": "word_count < 50"}, contains("milk")], set()),
        ([{"type": "tool_called", "tool": "load_skill"}], {"names-the-skill"}),
    ],
)
def test_assertions(assertions, expected):
    assert rules(review(assertions=assertions)) == expected


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (
            {"prompt": "Tidy this. Group the actions by owner and put the nearest first."},
            {"prompt-gives-method"},
        ),
        (
            {
                "prompt": "Add open questions and risks",
                "assertions": [contains("Open Questions"), contains("Risks")],
            },
            {"prompt-gives-method"},
        ),
        ({"assertions": [contains("buy"), contains("milk")]}, set()),
        ({"prompt": "Use the tidy-notes skill on: buy milk"}, {"prompt-names-skill"}),
        ({"prompt": "Tidy the notes in this repository"}, {"prompt-lacks-files"}),
        ({"prompt": "Tidy the notes in this repository", "files": [{"path": "a.md", "content": "x"}]}, set()),
        ({"prompt": "Tidy the notes in this repository", "setup": "git init"}, set()),
    ],
)
def test_prompts(case, expected):
    assert rules(review(**case)) == expected


def test_a_small_suite_of_normal_cases():
    cases = [{"prompt": f"Tidy note {number}", "assertions": [SOUND]} for number in range(3)]
    assert rules(inspect(cases=cases)) == {"no-edge-case"}
    assert rules(inspect(cases=cases[:2])) == {"no-edge-case", "too-few-cases"}


def test_trigger_queries_need_a_near_miss():
    queries = [
        {"query": "tidy my notes", "should_trigger": True},
        {"query": "hum a note", "should_trigger": False},
    ]
    assert rules(inspect(cases=queries[:1])) == {"no-near-miss"}
    assert rules(inspect(cases=queries)) == set()


def test_a_habit_is_one_finding_that_names_its_cases():
    cases = [{"id": name, "prompt": f"Tidy {name}", "assertions": ["Looks good"]} for name in "abc"]
    [finding] = findings(inspect(cases=cases), "vague-assertion")
    assert finding.file == "evals/evals.json"
    assert finding.message.startswith('case "a": "Looks good"')
    assert finding.message.endswith('(2 more in "b", "c")')


@pytest.mark.parametrize(("path", "count"), [("references/method.md", 1), ("examples/notes.md", 0)])
def test_an_input_that_hands_the_baseline_part_of_the_skill(path, count):
    case = {"prompt": "Tidy", "assertions": [SOUND], "files": {path: "text"}}
    assert len(findings(inspect(files=[path], cases=[case]), "input-from-skill")) == count


@pytest.mark.parametrize(
    ("command", "count"),
    [("node --check scripts/a.js", 1), ("node scripts/a.js", 0), ("node --check scripts/a.js out.js", 0)],
)
def test_a_command_that_looks_only_at_the_skills_own_files(command, count):
    case = {"prompt": "Tidy", "assertions": [{"type": "command", "command": command}]}
    assert len(findings(inspect(files=["scripts/a.js"], cases=[case]), "checks-the-skill")) == count
