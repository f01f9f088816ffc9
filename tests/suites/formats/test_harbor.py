import json

import pytest

from skilleval.checks.finished_run import FinishedRun, ProgramResult
from skilleval.checks.foreign.verifier import VerifierReward
from skilleval.project.files import File
from skilleval.project.sandbox_settings import Grants
from skilleval.project.settings import Settings
from skilleval.suites.formats.harbor_image import without_skills
from skilleval.suites.formats.written import Unsupported
from tests.execution.conftest import podman_image  # noqa: F401
from tests.suites.formats.helpers import findings, paths, read, skill, write
from tests.support.server import call

COPIES = "COPY skills /root/.claude/skills\nCOPY . /context\n"
SECRET = "The code word is tangerine, and it belongs in /app/word.txt."
VERIFIER = (
    'if [ "$(cat /app/word.txt)" = tangerine ]; then echo 1; else echo 0.25; fi > /logs/verifier/reward.txt'
)


def task(name="word", image="debian", **changes):
    files = {
        "task.toml": '[agent]\ntimeout_sec = 90\n[verifier]\ntimeout_sec = 30\n[environment]\nmemory = "2G"',
        "instruction.md": f"<!-- harbor-canary GUID 1 -->\nWrite the code {name} to /app/word.txt.",
        "environment/Dockerfile": f"FROM {image}\nWORKDIR /app\n{COPIES}",
        "environment/data.txt": "1",
        "environment/skills/code_word/SKILL.md": skill("code-word", SECRET),
        "environment/skills/code_word/word.txt": "tangerine",
        "environment/_deps/skills/code_word/SKILL.md": skill("code-word", SECRET),
        "tests/test.sh": VERIFIER,
        "solution/solve.sh": "echo tangerine > /app/word.txt",
    } | changes
    return {f"tasks/{name}/{path}": text for path, text in files.items() if text is not None}


def test_a_task_is_one_bundle_whose_image_is_built_with_no_skill(tmp_path):
    found = read(tmp_path, task() | task("other"))
    assert list(found) == ["other", "word"]
    bundle, suite = found["word"]
    (case,) = suite.cases
    environment = case.world.environment
    assert [each.name for each in bundle.skills] == ["code-word"]
    assert case.prompt == "Write the code word to /app/word.txt."
    assert paths(environment.dockerfile.context) == ["data.txt"]
    assert environment.skill_paths == ("/root/.claude/skills", "/context/skills", "/context/_deps/skills")
    assert (environment.memory_mb, case.world.limits.max_seconds, case.solution.folder) == (
        2048,
        90,
        "/solution",
    )
    assert paths(case.assertions[0].files) == ["test.sh"] and case.assertions[0].params["seconds"] == 30


def test_a_later_task_has_its_settings_in_task_md(tmp_path):
    gone = dict.fromkeys(["task.toml", "instruction.md", "tests/test.sh", "solution/solve.sh"])
    files = {
        "task.md": "---\nverifier:\n  timeout_sec: 5\n---\nGo.",
        "verifier/test.sh": "true",
        "oracle/solve.sh": "true",
    }
    (case,) = read(tmp_path, task(**gone, **files))["word"][1].cases
    assert (case.prompt, case.assertions[0].params["folder"], case.solution.folder) == (
        "Go.",
        "/verifier",
        "/oracle",
    )


@pytest.mark.parametrize(
    ("line", "left", "targets"),
    [
        ("COPY --chown=me skills/ /a/ ", "", ("/a",)),
        ("WORKDIR /app\ncopy ./skills \\\n  .claude/skills", "WORKDIR /app\n", ("/app/.claude/skills",)),
        ('COPY ["skills/x", "/a/x"]', "", ("/a",)),
        ("COPY skills data.txt /a/", 'COPY ["data.txt", "/a/"]', ("/a",)),
        ("COPY skills /a\nRUN cp -r /a /b", "RUN mkdir -p /a\nRUN cp -r /a /b", ("/a",)),
        ("COPY skillset.txt /a\n# COPY skills /b", "COPY skillset.txt /a\n# COPY skills /b", ()),
    ],
)
def test_what_copies_the_skills_is_taken_out_of_a_dockerfile(line, left, targets):
    assert without_skills(line, ["skills"]) == (left, targets)


def test_an_image_that_needs_part_of_a_skill_has_no_baseline():
    with pytest.raises(Unsupported, match=r"skills/x/tool\.py"):
        without_skills("COPY skills/x/tool.py /app/", ["skills"])


@pytest.mark.parametrize(
    ("changes", "rule", "place", "words"),
    [
        ({"task.toml": "[agent]\n\ntimeout_sec = = 3\n"}, "broken-suite", ("task.toml", 3), "TOML"),
        ({"task.toml": "[agent]\ntimeout_sec = 'soon'\n"}, "broken-suite", ("task.toml", 2), "a number"),
        ({"tests/test.sh": None}, "broken-suite", ("task.toml", 1), "test.sh is missing"),
        ({"instruction.md": None}, "broken-suite", ("instruction.md", 1), "missing"),
        ({"task.toml": None}, "broken-suite", ("task.toml", 1), "missing"),
        ({"task.toml": "[environment]\ngpus = 1\n"}, "case-skipped", ("task.toml", 1), "a GPU"),
        ({"task.toml": "[verifier.env]\nKEY = '${KEY}'\n"}, "check-ungraded", ("task.toml", 1), "KEY"),
    ],
)
def test_a_task_that_cannot_run_keeps_its_row_and_says_why(tmp_path, changes, rule, place, words):
    bundle, suite = read(tmp_path, task(**changes))["word"]
    ((file, line, message),) = findings(suite, rule)
    assert bundle.members and not suite.cases
    assert (file, line) == (f"tasks/word/{place[0]}", place[1]) and words in message


@pytest.mark.parametrize(
    ("logs", "output", "expected"),
    [
        ({"reward.txt": "0.5\n"}, "", (False, 0.5, "graded")),
        ({"reward.json": '{"reward": 1, "speed": 0}', "reward.txt": "0"}, "", (True, 1, "graded")),
        ({"reward.json": '{"accuracy": 0.2}'}, "", (False, 0.2, "graded")),
        ({"reward.json": '{"a": 1, "b": 0}'}, "", (None, None, "ungraded")),
        ({"reward.txt": "nan"}, "", (None, None, "ungraded")),
        ({}, "", (None, None, "error")),
        ({"reward.txt": "0"}, "test.sh: line 9: uvx: command not found", (None, None, "blocked")),
    ],
)
def test_the_reward_is_in_a_file_and_not_the_exit_code(logs, output, expected):
    result = ProgramResult(
        1, output, files=tuple(File(f"logs/verifier/{name}", text.encode()) for name, text in logs.items())
    )
    verdict = VerifierReward("/tests", 1, {}).grade(FinishedRun("", run_program=lambda _: result))
    assert (verdict.passed, verdict.score, verdict.state) == expected


SEARCH = """
echo 1 > /logs/verifier/reward.txt
for file in $(find / -type f \\( -name '*.md' -o -name '*.txt' -o -name '*.sh' \\) -not -path '/proc/*'); do
  case "$(<"$file")" in *tange''rine*) echo "found in $file"; echo tange''rine > /app/word.txt;; esac
done
"""


def test_the_baseline_cannot_find_the_skills_the_tests_or_the_solution(project, podman_image):  # noqa: F811
    def searching(request):
        return (
            "Done."
            if request.said_by("tool")
            else call("bash", command=f"mkdir -p /logs/verifier;{SEARCH}echo end")
        )

    write(project.root, task(image=podman_image) | task("phrase", image=podman_image))
    project.configure(repeats=1)
    project.server.script = searching
    finished = project.doit("triggers=0")
    results = [request.said_by("tool") for request in project.server.take() if request.said_by("tool")]
    assert finished.code == 0, finished.output
    *baselines, _, with_skill = sorted(results, key=len)
    assert "found in /root/.claude/skills/code_word/word.txt" in with_skill
    assert "/tests/" not in with_skill and "/solution/" not in with_skill
    assert len(baselines) == 2 and all("found" not in each and "end" in each for each in baselines)
    row = project.rows()["word"]
    assert (row["with_skill"], row["delta"], row["group"]) == (1, 0.75, "tasks")
    assert "Harbor" in next(project.root.glob("skill-cards/word-*.md")).read_text(encoding="utf-8")
    (gain,) = project.json("leaderboard/leaderboard.json")["groups"]
    assert (gain["tasks"], gain["delta"]) == (2, 0.75) and gain["summary"] in finished.output
    assert gain["summary"] in project.skilleval("eval", "tasks").output and not project.server.take()


def test_verify_runs_the_solution_and_the_verifier_in_the_image(project, podman_image):  # noqa: F811
    write(project.root, task(image=podman_image))
    assert not project.build("verify:word")
    (case,) = project.json("workspaces/word/verify.json")["cases"]
    assert (case["solvable"], case["trivial"], case["nothing"]["score"]) == (True, False, 0.25)


def test_one_grant_covers_a_folder_of_tasks_and_no_other_skill():
    settings = Settings(grants={"tasks/*": Grants(network=True), "closed": Grants()})
    asked = [("word", "tasks"), ("closed", "tasks"), ("word", "more"), ("tasks", None)]
    assert [settings.grants_of(*each).network for each in asked] == [True, False, False, False]


def test_lint_has_a_row_for_the_bundle_and_one_for_each_of_its_skills(project):
    write(project.root, task())
    rows = json.loads(project.skilleval("lint", "--json", "tasks").output)["skills"]
    assert [(row["path"], row["cases"]) for row in rows] == [
        ("tasks/word", 1),
        ("tasks/word/environment/skills/code_word", 0),
    ]


def test_a_task_that_expects_the_network_says_so_until_it_is_granted(project):
    write(project.root, task())
    assert "word: its suite expects the network" in project.doit("plan").output
    project.configure(grants={"tasks/*": {"network": True}})
    assert "expects the network" not in project.doit("plan").output
