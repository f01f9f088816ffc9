"""What to fix first, and whether to install."""

import pytest
from msgspec.structs import replace

from skilleval.analysis.assertion_advice import Clues
from skilleval.analysis.benchmark import Provenance
from skilleval.analysis.skill_lines import SkillLines
from skilleval.execution.obstacles import NO_SANDBOX, NO_TOOLS
from skilleval.execution.records import Obstacle
from skilleval.project.errors import Finding
from tests.analysis.made_runs import PREFLIGHT, arm_runs, benchmark_of, paired

NO_SOFFICE = (Obstacle("program", 'the sandbox has no "soffice"', "install soffice"),)


def test_the_set_up_comes_first_then_the_suite_then_the_skill_by_gain():
    with_skill = ["1010 1010 0010", "1000 1000 1000", "1010 1011 1011"]
    finding = Finding("warning", "phantom-tooling", "it cites scripts/sum.py", "SKILL.md", 2)
    preflight = replace(PREFLIGHT, phantom_paths=("scripts/sum.py",), findings=(finding,))
    clues = Clues(SkillLines("", "# Sums\nRun scripts/sum.py.\n"))
    advice = benchmark_of(paired(with_skill, ["0000 0000 0001"] * 3), preflight, clues=clues).advice
    assert [(fix.cause, " ".join(fix.text.split()[:4]), fix.gain) for fix in advice] == [
        ("set-up", "Ship scripts/sum.py, which the", None),
        ("suite", "No run has passed", 0.25),
        ("skill", "Give a firmer instruction", pytest.approx(7 / 36, abs=1e-6)),
        ("skill", "Make the skill cover", pytest.approx(3 / 36, abs=1e-6)),
        ("skill", 'One run failed "check', pytest.approx(1 / 36, abs=1e-6)),
    ]
    assert (advice[0].line, advice[0].line_text) == (2, "Run scripts/sum.py.")
    assert (advice[3].case, advice[3].text.endswith("yet does pass in cases c1 and c3.")) == ("c2", True)


def test_what_passed_in_an_earlier_iteration_is_not_doubted():
    runs = paired(["10 10"] * 3, ["00 00"] * 3)
    assert [fix.cause for fix in benchmark_of(runs).advice] == ["suite"]
    assert [fix.cause for fix in benchmark_of(runs, clues=Clues(passed_earlier={"check 2"})).advice] == [
        "skill"
    ]


def test_an_assertion_that_the_baseline_passes_points_at_an_instruction_in_its_way():
    (fix,) = benchmark_of(paired(["10 10"] * 3, ["01 01"] * 3)).advice
    assert fix.text.startswith('Find the instruction that works against "check 2"')


@pytest.mark.parametrize(
    ("trouble", "cure"),
    [({"stop_reason": "max_turns"}, 'Raise "max_turns"'), ({"obstacles": NO_SOFFICE}, "install soffice")],
)
def test_the_skill_is_not_blamed_where_every_run_was_hindered(trouble, cure):
    benchmark = benchmark_of(paired(["00 00"] * 5, ["11 10"] * 5, **trouble))
    (fix,) = benchmark.advice
    assert (benchmark.evidence, fix.cause, fix.gain) == ("hurts", "set-up", 1)
    assert cure in fix.text and cure in benchmark.warnings[0]
    assert benchmark.recommendation.startswith("No advice")


def test_a_missing_program_does_not_excuse_what_passed_without_it():
    benchmark = benchmark_of(paired(["10 00"] * 3, ["00 00"] * 3, obstacles=NO_SOFFICE))
    assert [(fix.cause, fix.gain) for fix in benchmark.advice] == [("set-up", 0.5), ("skill", 0.25)]


def test_a_baseline_cut_short_is_no_reason_to_install():
    cut = arm_runs("without_skill", ["0 0"] * 5, stop_reason="max_tokens")
    benchmark = benchmark_of(arm_runs("with_skill", ["1 1"] * 5) + cut)
    assert ("cut-short" in benchmark.flags, benchmark.recommendation[:9]) == (True, "No advice")
    assert benchmark.fixes[0].startswith("0 of 10 runs with the skill and 10 of 10 without stopped")


@pytest.mark.parametrize(("cases", "flagged"), [(5, True), (6, False)])
def test_a_flag_takes_a_tenth_of_an_arm(cases, flagged):
    runs = paired(["1 1"] * cases, ["0 0"] * cases)
    benchmark = benchmark_of([replace(runs[0], stop_reason="refusal"), *runs[1:]])
    assert ("refused" in benchmark.flags, bool(benchmark.warnings)) == (flagged, flagged)
    assert any("content filter" in note for note in benchmark.notes) != flagged


def test_verdicts_that_are_missing_come_with_their_cure():
    runs = paired(["11ub"] * 3, ["00u0"] * 3, obstacles=NO_SOFFICE)
    blocked, ungraded = benchmark_of(runs).fixes
    assert blocked.startswith("Make 3 assertions of cases c1, c2 and c3 measurable") and "soffice" in blocked
    assert ungraded == 'Get a verdict for "check 3". ungraded.'


@pytest.mark.parametrize(
    ("with_skill", "cases", "left_out"), [("11 11 11", 2, 0), ("00 00 00", 1, 0), ("11 11 11", 5, 2)]
)
def test_too_few_cases_or_part_of_a_suite_give_no_advice_on_installing(with_skill, cases, left_out):
    runs = paired([with_skill] * cases, ["00 00 00"] * cases, seconds=60)
    benchmark = benchmark_of(runs, provenance=Provenance(cases_left_out=left_out))
    assert benchmark.row().recommendation.startswith("No advice on installing it")
    assert ("partial" in benchmark.flags) == bool(left_out)


@pytest.mark.parametrize(("baseline", "warned"), [(("v2",), False), ((), False), (("v1",), True)])
def test_arms_that_were_served_different_models(baseline, warned):
    runs = arm_runs("with_skill", ["1"] * 3, served_models=("v2",))
    warnings = benchmark_of(runs + arm_runs("without_skill", ["0"] * 3, served_models=baseline)).warnings
    assert ["v2 with the skill; v1 without" in each for each in warnings] == [True] * warned


SKILL = "# Reports\n\nWrite the report with care.\nShow each amount in euros.\n合計を最後に書く。\n"


@pytest.mark.parametrize(
    ("assertion", "line"),
    [("The amounts are in euros", 7), ("合計がある", 8), ("The answer names the customer", None)],
)
def test_the_nearest_line_counts_the_frontmatter_and_may_be_none(assertion, line):
    assert SkillLines("---\ndescription: Amounts in euros\n---\n", SKILL).nearest(assertion) == line


@pytest.mark.parametrize("lack", [NO_TOOLS, NO_SANDBOX])
def test_having_no_tools_or_shell_excuses_only_runs_that_show_a_need_for_them(lack):
    in_text = benchmark_of(paired(["00 00"] * 5, ["11 10"] * 5, obstacles=(lack,)))
    assert ({fix.cause for fix in in_text.advice}, list(in_text.warnings)) == ({"skill"}, [])
    assert in_text.recommendation.startswith("Do not install it")
    needing = benchmark_of(paired(["000b 000b"] * 5, ["1110 1110"] * 5, obstacles=(lack,)))
    assert (needing.advice[0].cause, needing.recommendation[:9]) == ("set-up", "No advice")
