"""The pass rate as the tool that a suite was written for would count it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from skilleval.analysis.benchmark import OwnRuleResult
from skilleval.analysis.numbers import tidy
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, RunResult, weighted_score
from skilleval.suites.suite import PassRule


def own_rule_results(runs: Sequence[RunResult]) -> Iterator[OwnRuleResult]:
    """Over the cases that the rule can decide in both arms. Every assertion counts, in the delta or not."""
    for tool in sorted({run.suite_tool for run in runs if run.pass_rule}):
        own = [(run, run.pass_rule) for run in runs if run.suite_tool == tool and run.pass_rule]
        results: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for run, rule in own:
            if (result := _result(run, rule)) is not None:
                results[run.model, run.case][run.arm].append(result)
        if paired := [arms for arms in results.values() if arms[WITH_SKILL] and arms[WITHOUT_SKILL]]:
            rates = (tidy(fmean(fmean(arms[arm]) for arms in paired)) for arm in (WITH_SKILL, WITHOUT_SKILL))
            wordings = {_in_words(rule) for _, rule in own}
            words = wordings.pop() if len(wordings) == 1 else "each case's own threshold"
            if (undecided := len({(run.model, run.case) for run, _ in own}) - len(paired)) > 0:
                words += f"; without the {undecided} of {undecided + len(paired)} cases that lack a verdict"
            yield OwnRuleResult(tool, words, *rates)


def _result(run: RunResult, rule: PassRule) -> float | None:
    """None where an assertion that counts has no verdict, since the tool would have had one."""
    score = weighted_score(run.expectations)
    counted = [each.passed for each in run.expectations if each.weight > 0]
    if score is None or None in counted:
        return None
    if rule.averaged:
        return score
    if rule.threshold is None:
        return all(counted)
    return tidy(score) >= rule.threshold


def _in_words(rule: PassRule) -> str:
    if rule.averaged:
        return "the mean of the runs' weighted scores"
    if rule.threshold is None:
        return "a run passes if every check does"
    return f"a run passes at a weighted score of {rule.threshold:g}"
