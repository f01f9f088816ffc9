from skilleval.analysis.benchmark import Provenance
from tests.analysis.made_runs import benchmark_of, paired

BASELINE = ["000 000 000"] * 3
PROMPTS = {"c1": "First", "c2": "Second", "c3": "Third"}


def change(before, after, prompts=PROMPTS):
    previous = benchmark_of(paired(before, BASELINE), prompts=PROMPTS)
    provenance = Provenance(iteration=2)
    return benchmark_of(
        paired(after, BASELINE), provenance=provenance, previous=previous, prompts=prompts
    ).change


def named(changes):
    return [(each.case, each.text, each.could_be_chance) for each in changes]


def test_changes_that_cancel_out_are_still_told():
    found = change(
        ["110 110 110", "100 100 100", "100 100 100"], ["100 100 100", "110 110 110", "100 100 100"]
    )
    assert (named(found.fixed), named(found.broken)) == ([("c2", "check 2", True)], [("c1", "check 2", True)])
    assert (found.delta, "1 assertion passed more often and 1 less often" in found.summary) == (0, True)


def test_the_same_change_in_every_case_is_not_chance_and_is_told_first():
    found = change(["111 111 111"] * 3, ["101 100 101", "101 101 101", "101 101 101"])
    assert named(found.broken) == [*((case, "check 2", False) for case in PROMPTS), ("c1", "check 3", True)]


def test_a_case_is_followed_by_its_prompt():
    before, after = (
        ["111 111 111", "000 000 000", "111 111 111"],
        ["000 000 000", "111 111 111", "000 000 000"],
    )
    found = change(before, after, {"c1": "Second", "c2": "First", "c3": "A new prompt"})
    assert (found.fixed, found.broken) == ((), ())
