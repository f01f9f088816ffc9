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


def write_job(job, rewards, tasks="tasks", **fields):
    """`rewards` has a list for each task. A text in place of a reward is the trial's exception."""
    write(job / "result.json", {"n_total_trials": 1})
    for task, earned in rewards.items():
        for number, reward in enumerate(earned):
            failed = isinstance(reward, str)
            trial = {
                "task_name": task,
                "config": {"task": {"path": f"{tasks}/{task}"}},
                "agent_info": {"name": "codex", "version": "1", "model_info": {"name": "m"}},
                "agent_result": {"n_input_tokens": 100, "n_output_tokens": 10},
                "agent_execution": {
                    "started_at": "2026-01-01T00:00:00",
                    "finished_at": "2026-01-01T00:01:00",
                },
                "verifier_result": {"rewards": {"reward": 0 if failed else reward}},
                "exception_info": {"exception_type": reward} if failed else None,
            }
            write(job / f"{task}__{job.name}{number}/result.json", trial | fields)


WITH = {"a": [1, 1], "b": [0.5, "AgentTimeoutError"], "c": [1, "ApiRateLimitError"]}
WITHOUT = {"a": [0, 1], "b": [0.5, 0.5], "c": [0, 0]}


def test_two_harbor_jobs_give_a_gain_over_tasks(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_job(tmp_path / "one", WITH)
    write_job(tmp_path / "two", WITHOUT)
    main(["import", "one", "--baseline", "two"])
    said = capsys.readouterr().out
    # Running out of time is a result, and a rate limit is none.
    assert "b: 0.25 with the skills, 0.50 without" in said and "c: 1.00 with the skills" in said
    benchmark = json.loads((tmp_path / "imported/one/benchmark.json").read_text(encoding="utf-8"))
    assert benchmark["delta"] == pytest.approx((0.5 - 0.25 + 1) / 3, abs=1e-3)
    assert benchmark["errors"] == 1 and list(benchmark["models"]) == ["codex/m"]
    assert "Overall gain: +0.42" in said and means(benchmark, "time_seconds") == [60, 60]


@pytest.mark.parametrize("told_by", ["the tasks' folder", "the job's name", "the agent's skills"])
def test_a_harbor_trial_tells_its_arm(told_by, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    given = {"config": {"agent": {"skills": ["x"]}}} if told_by == "the agent's skills" else {}
    write_job(tmp_path / "jobs/first", {"a": [1], "b": [1]}, **given)
    name = "without-skills" if told_by == "the job's name" else "second"
    write_job(
        tmp_path / "jobs" / name,
        {"a": [0], "b": [1]},
        "tasks-no-skills" if told_by == "the tasks' folder" else "tasks",
    )
    assert means(imported("jobs", capsys)) == [1, 0.5]


def test_one_harbor_job_gives_rewards_and_no_gain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_job(tmp_path / "job", WITHOUT)
    assert main(["import", "job"]) == 3
    said = capsys.readouterr()
    assert "a: 0.50 with the skills, - without" in said.out and "Overall gain" not in said.out
    assert "--baseline" in said.err
