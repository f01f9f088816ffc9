"""Which runs and verdicts count, and two arms' runs paired by model and case."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from skilleval.analysis.runs import Expectation, RunResult, total_tokens, weighted_score
from skilleval.analysis.statistics import Difference, Sample, difference, pooled

# An input token costs about a fifth of an output token.
INPUT_TOKEN_WEIGHT = 0.2

Measure = Literal["pass_rate", "seconds", "tokens", "priced_tokens", "cost_usd"]


class AssertionKey(NamedTuple):
    model: str
    case: str
    text: str


class _ScoredRun(NamedTuple):
    run: RunResult
    rate: float
    verdicts: list[Expectation]
    """Those that the rate is of."""

    def value(self, measure: Measure) -> float | None:
        match measure:
            case "pass_rate":
                return self.rate
            case "seconds":
                return self.run.seconds
            case "tokens":
                return total_tokens(self.run)
            case "priced_tokens":
                return total_tokens(self.run, INPUT_TOKEN_WEIGHT)
            case "cost_usd":
                return self.run.cost_usd


def blocked_assertions(runs: Iterable[RunResult]) -> set[AssertionKey]:
    """Those that the environment made impossible in some run, and so unmeasurable in every arm."""
    return {
        AssertionKey(run.model, run.case, verdict.text)
        for run in runs
        for verdict in run.expectations
        if verdict.state == "blocked"
    }


def comparable_assertions(runs: Sequence[RunResult], arm: str, other: str) -> set[AssertionKey]:
    """Those with a verdict in both arms."""
    compared = [run for run in runs if run.arm in (arm, other) and not run.broken]
    graded: dict[str, set[AssertionKey]] = defaultdict(set)
    for run in compared:
        graded[run.arm].update(
            AssertionKey(run.model, run.case, verdict.text)
            for verdict in run.expectations
            if verdict.passed is not None
        )
    return (graded[arm] & graded[other]) - blocked_assertions(compared)


class Pairing:
    """Two arms on the cases that both have a graded run of. Empty where there is no such case."""

    def __init__(
        self, runs: Sequence[RunResult], arm: str, other: str, weights: Mapping[str, float] | None = None
    ) -> None:
        self.arm, self.other = arm, other
        self._scored = _scored_runs(runs, arm, other)
        self._cases: dict[tuple[str, str], dict[str, list[_ScoredRun]]] = {}
        """By arm and model. Both arms list the same cases, in the order of their ids."""
        for each in sorted(self._scored, key=lambda each: (each.run.case, each.run.repeat)):
            cases = self._cases.setdefault((each.run.arm, each.run.model), {})
            cases.setdefault(each.run.case, []).append(each)
        most = max((len(runs) for cases in self._cases.values() for runs in cases.values()), default=0)
        self._samples = {key: _sample(list(cases.values()), most) for key, cases in self._cases.items()}
        models = sorted({model for _, model in self._cases})
        self.weights = {model: (weights or {}).get(model, 1.0) for model in models}

    def __bool__(self) -> bool:
        return bool(self.weights)

    @property
    def case_ids(self) -> set[str]:
        return {each.run.case for each in self._scored}

    @property
    def most_repeats(self) -> int:
        return max(map(self.repeats, self.weights))

    def by_run(self, measure: Measure, arm: str | None = None) -> NDArray[np.float64]:
        """For the runs of one arm, or of both. NaN where it is unknown."""
        return np.array([each.value(measure) for each in self._scored if arm in (None, each.run.arm)], float)

    def by_case(self, measure: Measure, arm: str, model: str) -> dict[str, float]:
        """The mean of each case's known values, or NaN."""
        cases = self._cases[arm, model].items()
        return {case: _mean_of_known(each.value(measure) for each in runs) for case, runs in cases}

    def samples(self, model: str) -> tuple[Sample, Sample]:
        return self._samples[self.arm, model], self._samples[self.other, model]

    def repeats(self, model: str) -> int:
        return int(max(sample.runs.max() for sample in self.samples(model)))

    def difference(self) -> Difference:
        """Over all the models."""
        parts = [difference(*self.samples(model)) for model in self.weights]
        return pooled(parts, list(self.weights.values()))

    def mean(self, arm: str, measure: Measure) -> float | None:
        """Over repeats, then cases, then models. None where no run has a value."""
        return self.weighted(
            {model: _mean_of_known(self.by_case(measure, arm, model).values()) for model in self.weights}
        )

    def weighted(self, by_model: Mapping[str, float | None]) -> float | None:
        """The weighted mean of the known values."""
        known = {model: value for model, value in by_model.items() if _is_known(value)}
        total = sum(self.weights[model] for model in known)
        return float(sum(self.weights[model] * known[model] for model in known) / total) if known else None

    def shortfalls(self) -> dict[tuple[str, str, int, str], float]:
        """By model, case, repeat and assertion: what full marks would add to the first arm's mean."""
        own = [each for each in self._scored if each.run.arm == self.arm]
        repeats = Counter((run.model, run.case) for run, *_ in own)
        cases, found = Counter(model for model, _ in repeats), {}
        for run, _, verdicts in own:
            share = self.weights[run.model] / sum(self.weights.values())
            share /= cases[run.model] * repeats[run.model, run.case] * sum(each.weight for each in verdicts)
            for each in verdicts:
                found[run.model, run.case, run.repeat, each.text] = (
                    share * each.weight * (1 - (each.credit or 0))
                )
        return found

    def case_means(self, arm: str) -> dict[str, float]:
        """Each case's pass rate, over the models that ran it."""
        by_case: dict[str, dict[str, float]] = defaultdict(dict)
        for model in self.weights:
            for case, rate in self.by_case("pass_rate", arm, model).items():
                by_case[case][model] = rate
        return {case: self.weighted(rates) or 0.0 for case, rates in by_case.items()}


def _is_known(value: float | None) -> TypeGuard[float]:
    return value is not None and not math.isnan(value)


def _mean_of_known(values: Iterable[float | None]) -> float:
    return fmean(list(filter(_is_known, values)) or [math.nan])


def _scored_runs(runs: Sequence[RunResult], arm: str, other: str) -> list[_ScoredRun]:
    # A judge may call an assertion unfair in some runs only, and both arms must be asked the same.
    counted = comparable_assertions(runs, arm, other) - {
        (run.model, run.case, verdict.text)
        for run in runs
        for verdict in run.expectations
        if not (verdict.in_delta and verdict.weight > 0)
    }
    scored = []
    for run in (run for run in runs if run.arm in (arm, other) and not run.broken):
        verdicts = [each for each in run.expectations if (run.model, run.case, each.text) in counted]
        if (rate := weighted_score(verdicts)) is not None:
            scored.append(_ScoredRun(run, rate, [each for each in verdicts if each.passed is not None]))
    return scored


def _sample(cases: Sequence[Sequence[_ScoredRun]], repeats: int) -> Sample:
    rates = np.array([[each.rate for each in runs] + [0.0] * (repeats - len(runs)) for runs in cases]).T
    present = np.arange(repeats)[:, None] < [len(runs) for runs in cases]
    weights = [[[verdict.weight for verdict in each.verdicts] for each in runs] for runs in cases]
    verdicts = np.array([fmean(sum(run) / max(run) for run in case) for case in weights])
    return Sample(rates, present, verdicts, np.array([_reworded(runs) for runs in cases]))


def _reworded(runs: Sequence[_ScoredRun]) -> int:
    """A run whose words are not known, as in some imported results, is no copy."""
    wordings = Counter(filter(None, (run.wording_hash or run.output_hash for run, *_ in runs)))
    return len(runs) - max(wordings.values(), default=1)
