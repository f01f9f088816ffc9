"""Runs of many turns under budgets, rate limits and outages: nothing paid is lost, and no fault is scored."""

import shutil
import threading
import tracemalloc
from collections import Counter

import pytest

from tests.support.long_runs import in_turns, turn_of
from tests.support.project import MODEL, RULE, make_cases, obedient
from tests.support.server import call, completion, error

# The server reports 20 output tokens, so a call costs 2 cents and reserves 4.
PRICED = {"input_usd_per_mtok": 0, "output_usd_per_mtok": 1000, "max_tokens": 40}
TURNS = 8


@pytest.fixture
def alpha(project):
    project.configure(model_settings={MODEL: PRICED}, sandbox="none")
    project.add_skill("alpha")
    return project


def entries(project):
    return [path.read_text() for path in (project.root / "workspaces/.store").glob("??/*.json")]


def test_a_budget_finishes_the_runs_that_it_starts_and_every_call_is_kept(alpha):
    alpha.server.script, calls = in_turns(TURNS), 0
    for stored, code in ((4, 3), (8, 3), (12, 0)):
        assert alpha.doit("budget=0.72").code == code
        made = len(alpha.server.take())
        calls += made
        assert made * 0.02 <= 0.72 and len(entries(alpha)) == stored
    assert calls == 12 * TURNS
    assert alpha.rows()["alpha"]["delta"] == 1
    assert all('"cost_usd":0.16' in entry or '"cost_usd":0.15999' in entry for entry in entries(alpha))


def test_an_outage_near_the_end_of_each_run_costs_no_finished_call(alpha):
    alpha.configure(max_attempts=1, repeats=1)
    working = in_turns(4)
    alpha.server.script = lambda request: error(529) if turn_of(request) == 4 else working(request)
    assert alpha.doit().code == 3
    answered = [request for request in alpha.server.take() if turn_of(request) < 4]
    alpha.server.script = working
    assert len(answered) + len(alpha.build()) == 6 * 4
    outputs = alpha.root / "workspaces/alpha/iteration-1/case-1/openai-model/with_skill/run-1/outputs"
    assert {path.name for path in outputs.iterdir()} == {"1.txt", "2.txt", "3.txt", "response.md"}


def failing_for(tries, reply):
    """Each request gets `reply` this many times, and then its answer."""
    seen, lock = Counter(), threading.Lock()

    def script(request):
        with lock:
            seen[request.text] += 1
            return reply if seen[request.text] <= tries else obedient(request)

    return script


def test_an_outage_that_outlasts_the_tries_is_waited_out_and_said(alpha):
    alpha.configure(max_attempts=2, max_outage_seconds=300, repeats=1)
    alpha.server.script = failing_for(2, error(529))
    finished = alpha.doit()
    assert finished.code == 0
    assert f"{MODEL} has an outage; waiting for up to 300 s" in finished.output


def test_waiting_as_told_is_no_failed_try(alpha):
    alpha.configure(max_attempts=1, max_outage_seconds=300, repeats=1)
    alpha.server.script = failing_for(1, error(429, headers={"Retry-After": "0.01"}))
    finished = alpha.doit()
    assert finished.code == 0
    assert finished.output.count("is rate limited; slowing down") == 1


def test_replies_that_only_reason_are_errors_and_never_a_score(alpha):
    prohibitions = [
        case | {"assertions": [{"type": "not_contains", "value": "sorry"}]} for case in make_cases("a")
    ]
    alpha.add_skill("alpha", cases=prohibitions)
    alpha.server.script = lambda request: completion(None, finish="length")
    finished = alpha.doit()
    row = alpha.rows()["alpha"]
    assert (finished.code, row["status"], row["score"], entries(alpha)) == (3, "incomplete", None, [])
    assert 'raise or remove its "max_tokens" of 40' in finished.output


def test_dropping_the_former_default_limit_redoes_only_the_runs_that_it_cut(project):
    def cut_with_the_skill(request):
        is_cut = request.body.get("max_tokens") and RULE in request.said_by("system")
        return completion("Half", finish="length", usage=(9, 4096)) if is_cut else obedient(request)

    project.add_skill("alpha", cases=make_cases("alpha", prose=True))
    project.server.script = cut_with_the_skill
    project.configure(model_settings={name: {"max_tokens": 4096} for name in (MODEL, "openai/judge")})
    project.build()
    project.configure(model_settings={})
    assert Counter(request.model for request in project.build()) == {"model": 6, "judge": 3}
    assert project.rows()["alpha"]["delta"] == 1
    project.doit("forget", "--all")
    assert project.build() == []


def test_gc_removes_the_journal_of_a_run_that_is_no_longer_asked_for(alpha):
    alpha.server.script = in_turns(TURNS)
    alpha.doit("budget=0.1")
    assert "never finished" not in alpha.skilleval("gc").output
    alpha.configure(model_settings={MODEL: PRICED | {"temperature": 0.5}})
    shutil.rmtree(alpha.root / "workspaces/alpha")
    assert "never finished" in alpha.skilleval("gc", "--delete").output
    assert not list(alpha.root.glob("workspaces/.store/unfinished/*"))


def test_memory_follows_the_runs_in_flight_and_not_all_that_were_made(project):
    size, runs = 1_000_000, 36

    def write_then_answer(request):
        if request.said_by("tool"):
            return obedient(request)
        return call("bash", command=f"head -c {size} /dev/urandom > out.bin; echo done")

    project.configure(sandbox="none", concurrency=1, repeats=1)
    project.add_skill("alpha")
    project.build()
    project.server.script = write_then_answer
    project.add_skill("alpha", cases=make_cases("large", runs // 2))
    tracemalloc.start()
    try:
        project.build()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(list(project.root.glob("workspaces/alpha/iteration-2/**/out.bin"))) == runs
    assert peak < size * runs * 0.75
