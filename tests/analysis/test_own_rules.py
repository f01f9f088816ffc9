import pytest
from msgspec.structs import replace

from skilleval.suites.suite import PassRule
from tests.analysis.made_runs import benchmark_of, paired


def by_rule(runs, rule):
    return benchmark_of([replace(run, suite_tool="other", pass_rule=rule) for run in runs]).own_rules


@pytest.mark.parametrize(
    ("rule", "rates"),
    [(PassRule(), (0.5, 0)), (PassRule(threshold=0.75), (1, 0.5)), (PassRule(averaged=True), (0.875, 0.5))],
)
def test_each_rule(rule, rates):
    (found,) = by_rule(paired(["1111 1110"], ["1110 1000"]), rule)
    assert (found.tool, found.with_skill, found.without_skill) == ("other", *rates)


def test_a_case_with_an_ungraded_check_is_left_out_and_said_to_be():
    (found,) = by_rule(paired(["10", "1u"], ["00", "0u"]), PassRule())
    assert found.with_skill == 0
    assert found.rule.endswith("without the 1 of 2 cases that lack a verdict")
    assert benchmark_of(paired(["1"], ["0"])).own_rules == ()
