import json

import pytest

from skilleval.cli.main import main


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")


def write_run(folder, marks, timing=None, key="expectations", wording="check"):
    verdicts = [{"text": f"{wording} {n}", "passed": mark == "1"} for n, mark in enumerate(marks)]
    write(folder / "grading.json", {key: verdicts, "summary": {"pass_rate": "+0.50"}})
    if timing:
        write(folder / "timing.json", timing)


@pytest.fixture
def iteration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "demo-workspace" / "iteration-10"


def imported(folder, capsys, code=0):
    assert main(["import", str(folder), "--json"]) == code
    return json.loads(capsys.readouterr().out)


def means(benchmark, measure="pass_rate"):
    return [benchmark["run_summary"][arm][measure]["mean"] for arm in ("with_skill", "without_skill")]


def test_layouts_and_dialects_give_one_result(iteration, capsys, tmp_path):
    write_run(iteration.with_name("iteration-9") / "a/with_skill", "00")
    write_run(iteration / "a/with_skill", "11", {"duration_ms": 10_000, "total_tokens": 300})
    write_run(iteration / "a/without_skill", "10", {"duration_seconds": 20}, wording="reworded")
    write_run(iteration / "a/without_skill/without_skill", "00")
    write_run(iteration / "b/with_skill/run-1", "11", {"total_duration_seconds": 30}, "assertion_results")
    write_run(iteration / "b/with_skill/run-2", "10", {"duration_ms": 0, "total_tokens": 0})
    write_run(iteration / "b/without_skill/run-1", "00")
    write(iteration / "b/eval_metadata.json", {"prompt": "Do b."})
    benchmark = imported(iteration.parent, capsys)
    assert (means(benchmark), benchmark["delta"]) == ([0.875, 0.25], 0.625)
    assert benchmark["interval"][0] < 0.625 < benchmark["interval"][1]
    assert (means(benchmark, "time_seconds"), means(benchmark, "tokens")) == ([20, 20], [300, None])
    assert (benchmark["slug"], len(benchmark["runs"]), benchmark["cases"][1]["prompt"]) == (
        "demo",
        5,
        "Do b.",
    )
    (card,) = tmp_path.glob("imported/demo/skill-cards/*.md")
    assert "95% interval" in card.read_text(encoding="utf-8")


def test_the_sign_does_not_follow_the_order_of_folders(iteration, capsys):
    write_run(iteration / "a/old_skill", "10")
    write_run(iteration / "a/with_skill", "11")
    benchmark = imported(iteration, capsys)
    assert benchmark["delta"] == 0.5
    assert any("earlier version" in note for note in benchmark["notes"])


@pytest.mark.parametrize("arms", [[], ["with_skill"], ["without_skill"]])
def test_a_folder_without_both_arms_is_refused(iteration, capsys, arms):
    iteration.mkdir(parents=True)
    for arm in arms:
        write_run(iteration / "a" / arm, "1")
    assert main(["import", str(iteration)]) == 2
    assert "found no graded runs" in capsys.readouterr().err


def test_a_run_with_no_grading_is_missing_and_not_failed(iteration, capsys):
    for folder in ("a/with_skill", "a/without_skill", "b/without_skill"):
        write_run(iteration / folder, "1")
    (iteration / "b/with_skill").mkdir()
    benchmark = imported(iteration, capsys, code=3)
    assert (benchmark["status"], benchmark["errors"], benchmark["delta"]) == ("incomplete", 1, 0)


def test_the_source_is_never_overwritten(iteration):
    write_run(iteration / "a/with_skill", "1")
    write_run(iteration / "a/without_skill", "1")
    assert main(["import", str(iteration), "--out", str(iteration)]) == 2
    assert not (iteration / "benchmark.json").exists()


def test_verdicts_and_figures_written_as_text_are_read(iteration, capsys, tmp_path):
    verdicts = [{"passed": "true"}, {"pass": True}, {"result": "FAIL"}, {"passed": "N/A"}, {"passed": 1}]
    write(iteration / "a/with_skill/grading.json", {"expectations": verdicts})
    write(iteration / "a/with_skill/timing.json", {"duration_ms": "2500", "total_tokens": "N/A"})
    write_run(iteration / "a/without_skill", "0")
    benchmark = imported(tmp_path, capsys, code=3)
    [run] = [run for run in benchmark["runs"] if run["arm"] == "with_skill"]
    assert [each["passed"] for each in run["expectations"]] == [True, True, False, None, True]
    assert (run["seconds"], run["total_tokens"]) == (2.5, None)
