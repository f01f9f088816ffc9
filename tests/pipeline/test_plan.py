"""What `plan` says of runs of many turns, against a server that keeps its own bill."""

import pytest

from tests.support.project import MODEL, RULE, make_cases, obedient
from tests.support.server import completion

TURNS, RUNS = 15, 12


class Billing:
    """Each turn reads the whole conversation again, which grows by 900 tokens a turn."""

    def __init__(self, usd_per_mtok):
        self.price, self.bill = usd_per_mtok, []

    def __call__(self, request):
        turn = sum(message["role"] == "tool" for message in request.messages)
        usage = (700 + 900 * turn, 100)
        self.bill.append(sum(usage) * self.price / 1e6)
        calls = [("list_files", {"path": "."})] if turn < TURNS - 1 else []
        return completion("BANANA", calls, usage=usage)


def billed(project, usd_per_mtok):
    prices = {"input_usd_per_mtok": usd_per_mtok, "output_usd_per_mtok": usd_per_mtok}
    project.configure(model_settings={MODEL: prices}, concurrency=2)
    project.add_skill("alpha", cases=make_cases("alpha", 3))
    project.server.script = Billing(usd_per_mtok)
    return project.server.script.bill


def planned(project):
    project.build("plan")
    return project.json("workspaces/plan.json")


def test_the_range_holds_the_true_cost_and_the_first_runs_narrow_it(project):
    bill = billed(project, 3)
    first = planned(project)
    assert project.doit("budget=1.8").code == 3
    spent, second = sum(bill), planned(project)
    project.build()
    assert len(bill) == RUNS * TURNS
    assert first["range_usd"][0] <= sum(bill) <= first["range_usd"][1]
    assert second["range_usd"][0] <= sum(bill) - spent <= second["range_usd"][1]
    assert second["estimated_usd"] == pytest.approx(sum(bill) - spent, rel=0.1)
    assert second["range_usd"][1] < 3 * (sum(bill) - spent) < first["range_usd"][1]


def test_a_build_with_no_budget_stops_once_it_learns_that_it_would_pass_25_dollars(project):
    bill = billed(project, 40)
    assert planned(project)["estimated_usd"] < 25
    finished = project.doit()
    assert (finished.code, "Add budget=" in finished.output) == (3, True)
    assert sum(bill) < 10
    project.build("budget=100")
    assert len(bill) == RUNS * TURNS


def test_one_run_that_passes_25_dollars_is_stopped_before_any_has_finished(project):
    billed(project, 1)
    project.server.script = lambda request: completion("", [("list_files", {})], usage=(9_000_000, 0))
    finished = project.doit("concurrency=1")
    assert finished.code == 3, finished.output
    assert len(project.server.take()) == 3


def test_for_prices_another_target(project):
    for slug in ("alpha", "beta"):
        project.add_skill(slug)
    project.build("plan", "for=card:beta")
    plan = project.json("workspaces/plan.json")
    assert (plan["runs"], len(plan["reasons"])) == (12, 1)


@pytest.mark.parametrize("stage", ["versus", "compare", "verify", "explain", "ablate", "calibrate"])
def test_for_counts_every_call_of_a_stage_beyond_the_default(project, stage):
    def script(request):
        if '"winner"' in request.text:
            return {"winner": "tie"}
        return {"causes": []} if '"causes"' in request.text else obedient(request)

    project.configure(repeats=1)
    project.server.script = script
    cases = make_cases("alpha", prose=True)
    cases[0]["assertions"].append({"type": "contains", "value": "PEAR"})
    project.add_skill("alpha", f"# Ending\n{RULE}\n# Tone\nBe kind.", cases=cases)
    project.add_skill("beta", "Be brief.", cases=make_cases("beta", prose=True))
    if stage not in ("versus", "compare"):
        project.build("benchmark:alpha")
    assert project.build("plan", f"for={stage}:alpha", "rival=beta") == []
    plan, made = project.json("workspaces/plan.json"), len(project.build(f"{stage}:alpha", "rival=beta"))
    assert 0 < made <= plan["runs"] + plan["judge_calls"] + plan["design_calls"] <= 2 * made


def test_designing_for_one_skill_of_a_plugin_that_has_cases_is_announced(project):
    project.write("kit/.claude-plugin/plugin.json", {"name": "kit"})
    project.write("kit/evals/evals.json", {"evals": make_cases("kit")})
    project.write("kit/skills/alpha/SKILL.md", "---\nname: alpha\ndescription: Use for fruit.\n---\nHi.\n")
    assert "alpha: cases are designed for it alone, besides those of kit" in project.doit("plan").output
