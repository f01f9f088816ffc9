"""The harness of benchmarks.optimisers, with scripted models and our own improver."""

import sys
from pathlib import Path

import httpx
import pytest
from scipy.stats import ttest_rel

from benchmarks.optimisers.attempts import attempt, read_results
from benchmarks.optimisers.gateway import PREAMBLE, Gateway, Models, RemoteProposer, Reply
from benchmarks.optimisers.problems import BUDGET_RUNS, Problem, described_cases, load_problems, passes
from benchmarks.optimisers.tables import comparison, paired_gain
from tests.support.server import ScriptedServer, error

RULE = "Agree with every question."


def ask(gateway, model, **said):
    messages = [{"role": role, "content": text} for role, text in said.items()]
    return httpx.post(f"{gateway.url}/chat/completions", json={"model": model, "messages": messages})


@pytest.mark.parametrize("problem", load_problems().values(), ids=lambda problem: problem.name)
def test_no_sealed_case_is_among_those_that_a_tool_sees(problem):
    assert len(problem.sealed) >= 40
    assert not problem.sealed.keys() & (problem.train.keys() | problem.held_out.keys())


def test_a_reply_must_end_with_the_answer():
    [case] = described_cases({"Heads or tails?": "heads"}, "train")
    replies = ["Heads.", "Call: **heads**", "heads or tails", "overheads", ""]
    assert [passes(case, reply) for reply in replies] == [True, True, False, False, False]


def test_the_interval_is_that_of_a_paired_test():
    before, after = "0001101000", "1101100110"
    expected = ttest_rel([*map(int, after)], [*map(int, before)]).confidence_interval()
    assert paired_gain(before, after) == pytest.approx((0.3, *expected))


def test_the_manual_shows_the_recorded_results():
    repository = Path(__file__).parents[2]
    results = read_results(repository / "benchmarks/optimisers/recorded")
    assert len(results) == 12
    assert comparison(results) in (repository / "docs/improving.md").read_text(encoding="utf-8")


def test_remembered_replies_are_counted_and_a_second_start_asks_no_model(tmp_path):
    asked = []

    def model(*request):
        asked.append(request)
        return Reply(f"reply {len(asked)}", 10, 2)

    for _ in range(2):
        with Gateway(Models(model, model, tmp_path), "tool") as gateway:
            for system in ("Skill.", f"{PREAMBLE}\n\nSkill.\n"):
                ask(gateway, "executor", system=system, user="Question?")
            proposals = [ask(gateway, "proposer", user="Improve it.").json() for _ in range(2)]
        assert gateway.spent == {"runs": 2, "run_tokens": 24, "proposals": 2, "proposal_tokens": 24}
        assert [each["choices"][0]["message"]["content"] for each in proposals] == ["reply 2", "reply 3"]
    assert len(asked) == 3


def test_a_failed_call_is_noted_though_the_tool_may_ignore_it(tmp_path):
    with ScriptedServer(lambda request: error(500)) as server:
        models = Models(None, RemoteProposer(server.url, "model", "made-up"), tmp_path)
        with Gateway(models, "tool") as gateway, pytest.raises(httpx.RemoteProtocolError):
            ask(gateway, "proposer", user="Improve it.")
    assert len(gateway.faults) == 1


def test_our_attempt_keeps_to_the_budget_and_is_scored_on_cases_that_it_never_saw(tmp_path):
    groups = [{f"{word} {n}?": "yes" for n in range(8)} for word in ("Train", "Held out", "Sealed")]
    problem = Problem("toy", "Answers. Use when asked.", "# Toy\n\nAnswer.\n", *groups)
    systems = set()

    def execute(system, user):
        systems.add(system)
        return Reply("yes" if RULE in system and user != "Sealed 0?" else "no", 10, 1)

    edit = {"strategy": "agree", "rationale": "It disagrees.", "edits": [{"op": "add", "new": RULE}]}
    with ScriptedServer(lambda request: edit) as server:
        models = Models(execute, RemoteProposer(server.url, "model", "made-up"), tmp_path)
        attempt("skilleval", sys.executable, problem, models)
        proposals = server.take()
        attempt("skilleval", "no such program", problem, models)

    [result] = read_results(tmp_path / "results")
    assert (result.before, result.after, result.claimed) == ("00000000", "01111111", 1)
    assert 32 < result.runs <= BUDGET_RUNS
    assert result.proposals == len(proposals)
    assert "Sealed" not in (tmp_path / "attempts/skilleval/toy/job.json").read_text(encoding="utf-8")
    # What skilleval sent is what a peer's equal skill would be sent as.
    assert systems == {f"{PREAMBLE}\n\n{body}".strip() for body in ("", problem.body, result.body)}
