"""Budgets, plans, pacing and the order of spending."""

import shutil
import threading
import time
from collections import Counter

import pytest

from tests.support.project import JUDGE, MODEL, RULE, ScriptedProject, make_cases, obedient
from tests.support.server import completion

SLUGS = ("alpha", "beta", "gamma", "kappa")
# The server reports 20 output tokens, so a call costs 2 cents and reserves 4.
PRICED = {"input_usd_per_mtok": 0, "output_usd_per_mtok": 1000, "max_tokens": 40}
CALL_USD = 0.02


@pytest.fixture
def registry(project):
    project.configure(model_settings={MODEL: PRICED, JUDGE: PRICED})
    for slug in SLUGS:
        project.add_skill(slug, cases=make_cases(slug, prose=True))
    return project


def slug_of(request):
    return next(slug for slug in SLUGS if f"about {slug}" in request.text)


def test_a_budget_holds_finishes_whole_skills_and_the_next_build_goes_on(registry):
    finished = registry.doit("budget=0.9")
    first = registry.server.take()
    assert finished.code == 3
    assert "budget is used up" in finished.output
    assert "Left for the next build: " in finished.output and "Failed" not in finished.output
    assert 0.8 < len(first) * CALL_USD <= 0.9
    assert [registry.rows()[slug]["status"] for slug in SLUGS] == ["complete"] * 2 + ["incomplete"] * 2
    assert "kappa" not in map(slug_of, first)
    assert len(first) + len(registry.build("budget=0.9")) == 4 * 18


def test_a_call_that_timed_out_counts_as_spent(project):
    project.add_skill("alpha")
    project.configure(model_settings={MODEL: PRICED | {"timeout_seconds": 0.2}})
    project.server.script = lambda request: time.sleep(0.6) or "Late."
    assert "Spent $0.12" in project.doit("budget=0.13").output
    assert len(project.server.take()) == 3


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (
            MODEL,
            {"input_usd_per_mtok": None, "output_usd_per_mtok": None},
            "price of openai/model is unknown",
        ),
        ("command/mine", {"command": ["true"]}, "a budget cannot be enforced"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(project, model, settings, message):
    project.add_skill("alpha")
    project.configure(execution_models=[model], model_settings={model: settings})
    finished = project.doit("budget=5")
    assert (finished.code, project.server.take()) == (2, [])
    assert message in finished.output


def test_a_dear_plan_stops_before_the_first_call_until_a_budget_is_given(project):
    project.add_skill("alpha")
    project.configure(model_settings={MODEL: {"output_usd_per_mtok": 5000}})
    finished = project.doit()
    assert (finished.code, project.server.take()) == (2, [])
    assert "budget=" in finished.output
    assert len(project.build("budget=100")) == 12


def test_an_unlimited_budget_lifts_every_refusal(project):
    project.configure(model_settings={MODEL: {"output_usd_per_mtok": 1e5}}, max_cost_usd=1)
    project.add_skill("alpha")
    assert len(project.build("budget=unlimited")) == 12


def test_the_plan_learns_prices_from_stored_usage_and_the_build_reports_savings(registry):
    registry.build()
    registry.add_skill("zeta")
    registry.build("plan")
    assert registry.json("workspaces/plan.json")["estimated_usd"] == pytest.approx(12 * CALL_USD)
    registry.doit("forget", "--all")
    assert "Spent $0.24; the store saved $1.44" in registry.doit().output


def test_the_plan_covers_a_skill_whose_cases_are_not_designed_yet(project):
    project.add_skill("alpha", cases=[])
    assert project.build("plan") == []
    plan = project.json("workspaces/plan.json")
    assert (plan["design_calls"], plan["runs"]) == (1, 24)
    assert plan["estimated_usd"] > 0


def test_screening_gives_every_skill_one_repeat_then_more_only_where_it_is_open(project):
    project.configure(model_settings={MODEL: PRICED}, repeats=3)
    project.add_skill("alpha", "Nothing of use.", cases=make_cases("alpha", 5))
    project.add_skill("beta", cases=make_cases("beta", 8))
    project.add_skill("gamma", "Nothing of use.", cases=make_cases("gamma", 5))
    assert project.doit("screen=1", "budget=1.25").code == 3
    order = [slug_of(request) for request in project.server.take()]
    assert Counter(order[:36]) == {"alpha": 10, "beta": 16, "gamma": 10}
    assert order[36:56] == ["alpha"] * 20
    assert set(order[56:]) == {"gamma"}
    assert {slug: row["models"][MODEL]["repeats"] for slug, row in project.rows().items()} == {
        "alpha": 3,
        "beta": 1,
        "gamma": 1,
    }
    assert {row["status"] for row in project.rows().values()} == {"complete"}


def test_auto_repeats_stop_once_settled_and_a_second_build_adds_none(project):
    project.add_skill("alpha", cases=make_cases("alpha", 5))
    project.add_skill("beta", "Nothing of use.")
    project.build("plan", "repeats=auto")
    plan = project.json("workspaces/plan.json")
    assert (plan["runs"], plan["runs_at_most"]) == (48, 192)
    assert Counter(map(slug_of, project.build("repeats=auto"))) == {"alpha": 30, "beta": 72}
    project.doit("forget", "--all")
    assert project.build("repeats=auto") == []


def test_calls_fill_the_slots_across_skills_and_never_exceed_them(project):
    for slug in SLUGS:
        project.add_skill(slug, cases=make_cases(slug, 1))
    project.configure(concurrency=8)
    full = threading.Barrier(8, timeout=30)
    project.server.script = lambda request: (full.wait(), obedient(request))[1]
    assert len(project.build()) == 16
    assert project.server.most_in_flight == 8


def test_earlier_skills_go_first(project):
    for slug in SLUGS:
        project.add_skill(slug)
    order = [slug_of(request) for request in project.build("concurrency=1")]
    assert order == sorted(order)


def test_a_stuck_model_does_not_hold_up_another(project):
    for slug in SLUGS:
        project.add_skill(slug)
    project.configure(execution_models=["openai/slow", MODEL], concurrency=4)
    quick_done, quick = threading.Event(), []

    def slow_waits_for_quick(request):
        if request.model == "slow":
            assert quick_done.wait(30)
        else:
            quick.append(request)
            if len(quick) == 48:
                quick_done.set()
        return obedient(request)

    project.server.script = slow_waits_for_quick
    assert len(project.build()) == 96


def test_a_models_own_concurrency_and_rate_are_kept(project):
    project.add_skill("alpha")
    project.configure(model_settings={MODEL: {"concurrency": 1, "requests_per_minute": 600}})
    started = time.monotonic()
    project.build()
    assert time.monotonic() - started >= 11 * 0.1
    assert project.server.most_in_flight == 1


def test_unknown_usage_is_null_and_never_zero(project):
    project.add_skill("alpha")
    project.server.script = lambda request: completion("BANANA", usage=None)
    project.build()
    timing = project.json("workspaces/alpha/iteration-1/case-1/openai-model/with_skill/run-1/timing.json")
    assert (timing["cost_usd"], timing["total_tokens"]) == (None, None)


def test_shards_split_the_work_and_their_stores_merge_into_the_full_leaderboard(registry, tmp_path, server):
    for number in (1, 2):
        shard = ScriptedProject(tmp_path / f"shard-{number}", server)
        for folder in ("skills", "evals"):
            shutil.copytree(registry.root / folder, shard.root / folder, dirs_exist_ok=True)
        assert set(map(slug_of, shard.build(f"shard={number}/2"))) == set(SLUGS[number - 1 :: 2])
        shutil.copytree(
            shard.root / "workspaces/.store", registry.root / "workspaces/.store", dirs_exist_ok=True
        )
    assert registry.build() == []
    assert [row["status"] for row in registry.rows().values()] == ["complete"] * 4


def test_gc_shows_then_removes_only_what_nothing_refers_to(project):
    project.add_skill("alpha")
    project.build()
    project.add_skill("alpha", f"{RULE} Edited.")
    project.build()
    assert "All 18 stored results are in use" in project.skilleval("gc").output
    shown = project.skilleval("gc", "--keep", 1).output
    assert "refers to 6 of 18" in shown and "`skilleval gc --keep 1 --delete`" in shown
    shutil.rmtree(project.root / "workspaces/alpha")
    assert "refers to 6 of 18" in project.skilleval("gc", "--delete").output
    assert "All 12 stored" in project.skilleval("gc").output
    assert project.build() == []
