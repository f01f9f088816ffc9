"""`skilleval check` and `skilleval diff`."""

import json

import pytest

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.runs import Expectation, RunResult
from skilleval.cli.main import main
from skilleval.project.records import write_record
from skilleval.scheduling.jobs import Failure
from tests.support.folders import write_skill, write_tree

CHECKS = [
    "contains 'fixed'",
    {"passes_when": "word_count < 4"},
    "Is kind",
    {"type": "file_exists", "path": "a.md"},
]
SUITE = {"evals/evals.json": [{"id": "one", "prompt": "Do it", "assertions": CHECKS}]}


def run(capsys, *words):
    code = main([str(word) for word in words])
    captured = capsys.readouterr()
    return code, captured.out, captured.err


def verdicts(report):
    return [check["passed"] for check in json.loads(report)["checks"]]


@pytest.mark.parametrize(
    ("samples", "code", "expected"),
    [
        ({"one.md": "\ufeffFixed it.\r\n"}, 0, [True, True, None, None]),
        ({"one.md": "Broke it.", "one/a.md": ""}, 1, [False, True, None, True]),
        ({"two.md": "Fixed it."}, 1, [False] * 4),
    ],
)
def test_check_grades_what_needs_no_model_and_fails_a_missing_sample(
    tmp_path, capsys, samples, code, expected
):
    folder = write_skill(tmp_path, SUITE)
    write_tree(folder / "evals/samples", samples)
    exit_code, report, summary = run(capsys, "check", folder)
    assert (exit_code, verdicts(report)) == (code, expected)
    assert f"{expected.count(True)} passed, {expected.count(False)} failed" in summary


def test_check_takes_a_projects_cases_and_does_not_pass_on_nothing(tmp_path, capsys):
    cases = [{"id": "../up", "prompt": "Do it", "assertions": ["Is kind"]}]
    write_tree(
        tmp_path, {"dodo.py": "", "evals/models.json": {}, "evals/notes.json": cases, "saved/up.md": "Hi"}
    )
    code, report, _ = run(
        capsys, "check", write_skill(tmp_path, SUITE), "--samples", tmp_path / "saved", "--json"
    )
    assert (code, verdicts(report)) == (3, [None])


def test_check_refuses_a_skill_with_no_cases(tmp_path, capsys):
    code, _, message = run(capsys, "check", write_skill(tmp_path, {}))
    assert (code, "no cases to check" in message) == (2, True)


def test_diff_fails_on_one_lost_check_though_the_total_is_the_same(tmp_path, capsys):
    for name, sample in {"before": "Fixed it, at long last.", "after": "Broke it."}.items():
        folder = write_skill(tmp_path, {**SUITE, "evals/samples/one.md": sample})
        write_tree(tmp_path, {name: run(capsys, "check", folder)[1]})
    assert run(capsys, "diff", tmp_path / "before", tmp_path / "after")[:2] == (
        1,
        "regressed   case one: contains 'fixed' (passed -> failed)\n"
        "improved    case one: word_count < 4 (failed -> passed)\n"
        "2 compared: 1 regressed, 1 improved\n",
    )
    assert run(capsys, "diff", tmp_path / "after", tmp_path / "after")[:2] == (0, "2 compared: no change\n")


def benchmark(path, passes, repeats, error=None):
    """One assertion passes in the first `passes` repeats, and nine others always do."""
    runs = []
    for repeat in range(1, repeats + 1):
        graded = (
            Expectation("moves", repeat <= passes),
            *(Expectation(f"steady {n}", True) for n in range(9)),
        )
        runs.append(RunResult("one", "m", "with_skill", repeat, () if error else graded, error))
    write_record(path, Benchmark(slug="notes", status="complete", runs=tuple(runs)))
    return path


@pytest.mark.parametrize(
    ("passes", "repeats", "error", "code", "change"),
    [
        (2, 3, None, 0, "dropped"),
        (0, 3, None, 3, "unconfirmed"),
        (0, 12, None, 1, "regressed"),
        (3, 3, Failure("outage", "outage"), 3, "ungraded"),
    ],
)
def test_diff_of_benchmarks_tells_a_regression_from_noise(
    tmp_path, capsys, passes, repeats, error, code, change
):
    before = benchmark(tmp_path / "before.json", repeats, repeats)
    benchmark(tmp_path / "benchmark.json", passes, repeats, error)
    exit_code, report, _ = run(capsys, "diff", before, tmp_path, "--json")
    assert (exit_code, json.loads(report)["changes"][0]["change"]) == (code, change)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ([], "neither a report"),
        ({"run_summary": {}}, "another tool's benchmark"),
        ({"checks": [], "format": 2}, "later release"),
        ({"slug": "x", "status": "no-evals", "format": 1, "run_summary": None}, "run_summary"),
    ],
)
def test_diff_refuses_what_it_cannot_compare(tmp_path, capsys, other, message):
    write_tree(tmp_path, {"other.json": other})
    code, _, error = run(capsys, "diff", benchmark(tmp_path / "a.json", 1, 1), tmp_path / "other.json")
    assert (code, message in error) == (2, True)
