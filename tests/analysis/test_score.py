import pytest
from msgspec.structs import replace

from skilleval.analysis.benchmark import Contrast, ModelResult, Provenance, Row
from skilleval.analysis.ranking import Standing, rank, standings
from skilleval.analysis.score import Overhead, capped, score_parts, verdict_for
from tests.analysis.made_runs import benchmark_of, paired

EVEN = Overhead(1, 1)


@pytest.mark.parametrize(
    ("overhead", "delta", "points"),
    [
        (Overhead(1.5, 1), 0.2, 2),
        (Overhead(2.25, 3), 0.2, 0.5),
        (Overhead(None, 2.25), 0.2, 1),
        (Overhead(2.1, 1), 0.05, 0),
        (Overhead(2, 1), 0.05, 5 / 3),
        (Overhead(), 0.2, 1),
    ],
)
def test_efficiency(overhead, delta, points):
    assert score_parts(1, delta, overhead).efficiency == pytest.approx(points)


@pytest.mark.parametrize(
    ("found", "overhead", "hurt", "score"),
    [
        (Contrast(0.3, (0.1, 0.5), "helps"), EVEN, [], 9.0),
        (Contrast(0.3, (0.1, 0.5), "helps"), EVEN, ["small"], 6.9),
        (Contrast(0.06, (-0.1, 0.2), "inconclusive"), EVEN, [], 6.9),
        (Contrast(0.05, (-0.1, 0.2), "inconclusive"), EVEN, [], 4.9),
        (Contrast(0, (-0.09, 0.09), "inconclusive"), EVEN, [], 2.9),
        (Contrast(0, (-0.09, 0.09), "inconclusive"), Overhead(0.8, 1), [], 6.9),
        (Contrast(-0.3, (-0.5, -0.1), "hurts"), Overhead(0.5, 1), [], 2.9),
    ],
)
def test_caps(found, overhead, hurt, score):
    result, cap = capped(9.0, found, overhead, hurt)
    assert result == score
    assert (cap is None) if score == 9 else cap.startswith(f"Capped at {score}: ")


def test_a_cap_that_changes_nothing_is_not_named():
    assert capped(2.25, Contrast(-0.3, (-0.5, -0.1), "hurts"), EVEN) == (2.3, None)


def test_verdict_bands():
    verdicts = [verdict_for(score) for score in (7, 6.9, 5, 4.9, 3, 2.9)]
    assert verdicts == [
        "Recommended",
        "Conditional",
        "Conditional",
        "Marginal",
        "Marginal",
        "Not Recommended",
    ]


def test_float_noise_does_not_cross_a_threshold():
    benchmark = benchmark_of(paired(["1" * 16 + "0" * 4] * 3, ["1" * 15 + "0" * 5] * 3))
    assert (benchmark.delta, benchmark.score) == (0.05, 4.9)


def test_input_tokens_count_a_fifth_and_short_times_count_as_five_seconds():
    benchmark = benchmark_of(paired(["11"] * 6, ["00"] * 6, input_tokens=350, seconds=4.9))
    assert (benchmark.token_ratio, benchmark.time_ratio) == (2.25, 1)
    assert (benchmark.score, benchmark.flags) == (9.5, ())


def test_overhead_flags():
    same = (["10 11"] * 4, ["10 11"] * 4)
    assert benchmark_of(paired(*same, seconds=11)).flags == ("high-overhead",)
    assert benchmark_of(paired(*same, output_tokens=12)).flags == ("saves-tokens",)


def test_models_are_averaged_before_the_cap():
    runs = paired(["11"] * 9, ["00"] * 9, "big") + paired(["11"] * 9, ["11"] * 9, "small")
    benchmark = benchmark_of(runs, provenance=Provenance(models_configured={"big": 2, "small": 1}))
    assert {model: result.score for model, result in benchmark.models.items()} == {"big": 10, "small": 4.9}
    assert (benchmark.score, benchmark.evidence) == (9.0, "helps")
    assert benchmark.consistency == "Mixed: it helps on big; it shows no clear effect on small."
    assert "The skill's value was shown on one model only, big." in benchmark.notes


def row(slug, score, evidence="helps", lowest=None, **fields):
    model = ModelResult(
        score=lowest or score,
        delta=0,
        interval=(0, 1),
        evidence=evidence,
        with_skill=1,
        without_skill=0,
        repeats=3,
    )
    usual = {"status": "complete", "case_count": 3, "models": {"m": model}}
    return Row(slug=slug, score=score, evidence=evidence, **{**usual, **fields})


def test_ranking():
    rows = [
        Row(slug="broken", status="invalid"),
        row("tiny", 10, case_count=2),
        row("harmful", 2.9, "hurts"),
        row("unproven", 6.9, "inconclusive"),
        row("weak", 4),
        row("one-model", 9, lowest=4.9),
        row("every-model", 8),
    ]
    assert [(each.slug, each.rank) for each in rank(rows)] == [
        ("every-model", 1),
        ("one-model", 2),
        ("weak", 3),
        ("unproven", 4),
        ("harmful", 5),
        ("tiny", None),
        ("broken", None),
    ]
    assert rank(rows[::-1]) == rank(rows)


def test_ties_are_groups_that_follow_the_score_and_every_member_knows():
    def measured(slug, score, delta, margin, evidence="helps"):
        return row(
            slug, score, evidence, delta=delta, interval=(delta - margin, delta + margin), with_skill=1
        )

    # The first could lose 0.5 points of quality and 0.75 of value. The third has the largest gain.
    rows = [measured("a", 10, 0.4, 0.1), measured("b", 8.8, 0.3, 0.3), measured("c", 8.7, 0.75, 0.1)]
    rows += [measured("d", 7, 0.4, 0.3), measured("e", 6.9, 0.3, 0.4, "inconclusive")]
    found = standings([*rows[::-1], row("tiny", 10, case_count=2)])
    assert [(slug, each.rank, each.first, each.last) for (slug, _), each in found.items()] == [
        ("a", 1, 1, 2),
        ("b", 2, 1, 2),
        ("c", 3, 3, 3),
        ("d", 4, 4, 4),
        ("e", 5, 5, 5),
    ]


def test_one_model_has_standings_of_its_own():
    good, bad = (["11"] * 9, ["00"] * 9), (["00"] * 9, ["11"] * 9)
    results = {"both": paired(*good, "big") + paired(*bad, "small"), "one": paired(*good, "small")}
    rows = [replace(benchmark_of(runs).row(), slug=slug) for slug, runs in results.items()]
    assert standings(rows, "big") == {("both", "original"): Standing(1, 1, 1)}
    assert [slug for slug, _ in standings(rows, "small")] == ["one", "both"]
