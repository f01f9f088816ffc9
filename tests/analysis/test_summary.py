import random
import re

import msgspec
import pytest
from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark, Provenance
from skilleval.analysis.history import history_text
from skilleval.analysis.runs import RunResult
from skilleval.execution.records import Obstacle
from skilleval.scheduling.jobs import Failure
from skilleval.suites.suite import SkippedCase
from tests.analysis.made_runs import PREFLIGHT, arm_runs, benchmark_of, paired, word_for_word

HELPFUL = paired(["11 11 10"] * 4, ["00 10 00"] * 4)


def failed(run, kind="outage"):
    return RunResult(run.case, run.model, run.arm, run.repeat, error=Failure(kind, "it said no"))


def note(benchmark, words):
    (found,) = [each for each in benchmark.notes if words in each]
    return found


def test_a_helpful_skill():
    benchmark = benchmark_of(HELPFUL, prompts={"c1": "Say hello."})
    assert (benchmark.status, benchmark.score, benchmark.verdict) == ("complete", 9.2, "Recommended")
    assert benchmark.headline == (
        "The skill helps: 83% of assertions pass with the skill and 17% without "
        "(+0.67, 95% interval +0.38 to +0.95)."
    )
    assert benchmark.wider_interval[0] < benchmark.interval[0]
    assert benchmark.cases[0].prompt == "Say hello."
    assert benchmark.strengths[0].startswith('It does better at "check 1", which passes in 12 of 12 runs')
    assert (benchmark.run_summary.with_skill.runs, benchmark.run_summary.with_skill.cost_usd) == (12, 0.12)
    assert msgspec.json.decode(msgspec.json.encode(benchmark), type=Benchmark) == benchmark


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({}, "incomplete", "No runs were found"),
        ({"cases": 0}, "no-evals", "doit design:demo"),
        ({"invalid": "SKILL.md: not UTF-8"}, "invalid", "not UTF-8"),
        ({"gated_reason": "Set API_KEY."}, "dependency-gated", "API_KEY"),
    ],
)
def test_no_runs_is_never_a_delta_of_zero(changes, status, words):
    benchmark = benchmark_of([], replace(PREFLIGHT, **changes))
    assert (benchmark.status, benchmark.delta, benchmark.score) == (status, None, None)
    assert words in benchmark.cause


def test_the_order_of_runs_changes_no_number():
    shuffled = random.Random(1).sample(HELPFUL, len(HELPFUL))
    assert benchmark_of(shuffled).row() == benchmark_of(HELPFUL[::-1]).row() == benchmark_of(HELPFUL).row()
    assert benchmark_of(shuffled).delta > 0


@pytest.mark.parametrize("seed", range(25))
def test_the_headline_and_the_tables_agree(seed):
    """On ragged data: two weighted models, lost runs, and verdicts that are blocked or ungraded."""
    chance = random.Random(seed)

    def arm():
        marks = "1" * chance.randint(2, 30) + "0" * chance.randint(2, 30) + "ueb"
        return [
            " ".join("".join(chance.choices(marks, k=3)) for _ in range(chance.randint(1, 4)))
            for _ in range(6)
        ]

    runs = paired(arm(), arm(), "a") + paired(arm(), arm(), "b")
    runs = [run for run in runs if not run.broken] if seed % 3 else runs
    benchmark = benchmark_of(runs, provenance=Provenance(models_configured={"a": 1, "b": 3}))
    summary = benchmark.run_summary
    table = summary.with_skill.pass_rate.mean - summary.without_skill.pass_rate.mean
    assert benchmark.delta == summary.delta.pass_rate == pytest.approx(table, abs=1e-5)
    low, high = benchmark.interval
    assert benchmark.evidence == ("helps" if low > 0 else "hurts" if high < 0 else "inconclusive")
    if benchmark.status == "complete":
        opening = {
            "helps": "The skill helps",
            "hurts": "The skill hurts",
            "inconclusive": ("No effect", "Inconclusive"),
        }
        assert benchmark.headline.startswith(opening[benchmark.evidence])
        assert float(re.search(r"\((\S+),", benchmark.headline)[1]) == pytest.approx(table, abs=0.0051)


def test_a_lost_run_is_counted_apart_and_scores_nothing():
    runs = paired(["11 11"] * 4, ["10 10"] * 4)
    runs[:3] = map(failed, runs[:3])
    benchmark = benchmark_of(runs)
    assert (benchmark.status, benchmark.errors, benchmark.score) == ("incomplete", 3, None)
    assert (benchmark.delta, benchmark.case_count) == (0.5, 3)
    assert benchmark.cause.startswith("3 of 16 runs have no result: it said no.")


def test_a_judges_outage_keeps_the_whole_run_out():
    benchmark = benchmark_of(paired(["11 0e"] * 3, ["10 10"] * 3))
    assert (benchmark.status, benchmark.errors, benchmark.delta) == ("incomplete", 3, 0.5)


def test_an_unavailable_model_is_skipped_until_none_is_left():
    absent = [failed(replace(run, model="absent"), "unavailable") for run in HELPFUL]
    benchmark = benchmark_of(HELPFUL + absent)
    assert (benchmark.status, benchmark.errors) == ("complete", 0)
    assert benchmark.models_skipped == {"absent": "it said no"}
    assert benchmark_of(absent).status == "incomplete"


def test_a_gated_skill_is_complete_only_if_every_run_is_stored():
    gated = replace(PREFLIGHT, gated_reason="Set API_KEY.")
    assert benchmark_of(HELPFUL, gated).status == "complete"
    assert benchmark_of([failed(HELPFUL[0], "missing"), *HELPFUL[1:]], gated).status == "dependency-gated"


def test_a_blocked_assertion_is_left_out_of_both_arms():
    benchmark = benchmark_of(paired(["11b 110"] * 3, ["101 101"] * 3))
    assert (benchmark.status, benchmark.delta) == ("complete", 0.5)
    assert [each.blocked for each in benchmark.assertions[:3]] == [False, False, True]


def test_past_a_third_blocked_the_cause_names_the_cure():
    offline = (Obstacle("network", "There was no network", 'grant "network": true'),)
    benchmark = benchmark_of(paired(["1b"] * 3, ["10"] * 3, obstacles=offline))
    assert (benchmark.status, benchmark.score) == ("environment-limited", None)
    assert benchmark.cause.endswith('There was no network. Cure: grant "network": true.')


def test_an_obstacle_is_told_before_a_judges_remarks_and_is_no_wasted_step():
    offline = (Obstacle("network", "there was no network", "grant it"),)
    runs = paired(["1b"], ["1b"], obstacles=offline, failed_calls=3) + paired(["1b"] * 3, ["1b"] * 3, "other")
    benchmark = benchmark_of(runs)
    assert "impossible. There was no network. Cure: grant it. Blocked." in benchmark.cause
    assert not [each for each in benchmark.notes if "Wasted" in each]


def test_ungraded_assertions_count_neither_way_unless_nothing_is_graded():
    benchmark = benchmark_of(paired(["1u"] * 3, ["10"] * 3))
    assert (benchmark.status, benchmark.delta) == ("complete", 0)
    assert note(benchmark, "ungraded").startswith("3 of 12 verdicts")
    assert benchmark_of(paired(["u"] * 3, ["u"] * 3)).status == "incomplete"


def test_assertions_that_name_the_skill_are_reported_but_earn_nothing():
    runs = [
        replace(run, expectations=(run.expectations[0], replace(run.expectations[1], in_delta=False)))
        for run in paired(["11"] * 3, ["10"] * 3)
    ]
    benchmark = benchmark_of(runs)
    assert (benchmark.delta, benchmark.strengths) == (0, ())
    assert benchmark.assertions[1].tallies == {"with_skill": (1, 1), "without_skill": (0, 1)}


def test_assertion_patterns():
    benchmark = benchmark_of(paired(["10101 10100 10101"], ["10011 10010 10010"]))
    patterns = [each.pattern for each in benchmark.assertions]
    assert patterns == ["always-pass", "always-fail", "skill-dependent", "skill-harmed", "inconsistent"]


def test_a_gain_that_the_placebo_matches_is_not_sold_as_the_skills():
    benchmark = benchmark_of(HELPFUL + arm_runs("placebo", ["11 11 10"] * 4))
    assert (benchmark.contrasts["placebo"].delta, benchmark.contrasts["placebo"].evidence) == (
        0,
        "inconclusive",
    )
    assert "not shown to beat a placebo" in benchmark.headline
    assert "neutral text may do as much" in benchmark.recommendation


def test_repeats_added_after_looking_widen_the_interval():
    sequential = benchmark_of(HELPFUL, provenance=Provenance(sequential=True))
    assert sequential.interval[0] < benchmark_of(HELPFUL).interval[0]


@pytest.mark.parametrize(
    ("with_skill", "without_skill", "words"),
    [
        (["11 10 10"] * 5, ["10 11 00"] * 5, "more runs, about $"),
        (["11 10 11"] * 3, ["10 11 00"] * 3, "use repeats=10: 42 more runs, about $0.42 before any judging."),
        (["11", "10"], ["10"] * 2, "Start with repeats=3: 8 more runs"),
        (["11 11"] * 3, ["11 11"] * 3, "harder cases"),
        (["10 10"] * 30, ["10 10"] * 30, "already ruled out"),
    ],
)
def test_an_inconclusive_result_says_what_would_settle_it(with_skill, without_skill, words):
    assert words in benchmark_of(paired(with_skill, without_skill)).power


def test_only_copies_are_told_that_more_repeats_would_not_help():
    runs = paired(["11 11", "10 10"], ["10 10"] * 2)
    assert "would not help" in benchmark_of(word_for_word(runs)).power
    assert "would not help" not in benchmark_of(runs).power


def test_a_suite_that_finds_0_10_prices_the_smaller_change_that_it_saw():
    usual, better = "11 10 00 10 10 10", "11 10 00 10 10 11"
    benchmark = benchmark_of(paired([better] * 16 + [usual] * 19, [usual] * 35))
    assert benchmark.interval[1] > 0.1
    assert re.search(
        r"finds a change of 0\.09.* To find a change of 0\.04 .*: \d[\d,]* more runs", benchmark.power
    )


def test_a_strength_holds_over_every_case_that_has_the_assertion():
    benchmark = benchmark_of(paired(["11 11 11"] * 5, ["01 00 00"] + ["01 01 01"] * 4))
    assert [each.split('"')[1] for each in benchmark.strengths] == ["check 1"]


def test_notes_on_how_the_runs_came_about():
    runs = [
        replace(run, model="local/tiny", judge_model="local/tiny") for run in paired(["1"] * 3, ["1"] * 3)
    ]
    provenance = Provenance(
        judge_configured="big",
        designed_by="writer",
        no_sandbox=True,
        skipped_cases=(SkippedCase("c9", "data.csv is missing"),),
    )
    benchmark = benchmark_of(runs, provenance=provenance)
    assert "local/tiny" in note(benchmark, "for that model only")
    assert "local/tiny" in note(benchmark, "judged its own outputs")
    assert benchmark.warnings == (
        "The judge big was unavailable, so grading fell back to local/tiny, which judged its own outputs.",
    )
    assert "writer" in note(benchmark, "model-designed")
    assert "outgrown" in note(benchmark, "ceiling")
    assert "bubblewrap" in note(benchmark, "no sandbox")
    assert "c9" in note(benchmark, "data.csv is missing")


def test_notes_on_what_the_runs_did():
    runs = paired(["1 1"] * 6, ["0 0"] * 6, repeated_calls=2, opened=("references/a.md",))
    runs[1] = replace(runs[1], seconds=90, stop_reason="max_turns")
    benchmark = benchmark_of(
        runs, skill_files=["references/a.md", "references/b.md", "README.md", "logo.png"]
    )
    assert note(benchmark, "No run opened").startswith("No run opened references/b.md, so")
    assert "2.0 tool calls a run repeated" in note(benchmark, "Wasted steps")
    assert "case c1, with_skill, run 2" in note(benchmark, "Time outliers")
    assert note(benchmark, "max_turns").startswith("1 of 12 runs with the skill and 0 of 12 without")


def test_readiness_counts_what_is_really_there():
    judged = [replace(run, judge_model="other") for run in HELPFUL]
    before, after = benchmark_of(judged).readiness, benchmark_of(judged, labelled=5).readiness
    assert (before.score, before.total, before.band) == (6, 12, "partial")
    assert (after.score, after.band) == (7, "good")
    assert set(before.missing) - set(after.missing) == {"a person's labels to check the judge against"}


def test_history():
    first = benchmark_of(paired(["10 10 00"] * 4, ["00 10 00"] * 4))
    second = benchmark_of(HELPFUL, provenance=Provenance(iteration=2), previous=first)
    assert (second.change.iteration, second.change.delta) == (1, 0.5)
    last_line = history_text([second, first]).splitlines()[-1]
    assert last_line.startswith(
        "| 2 | – | complete | 4 | 9.2 | +0.67 | +0.38 to +0.95 | helps | Since iteration 1"
    )
