"""Which runs and verdicts count, as pandas frames."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from skilleval.analysis.runs import RunResult, total_tokens
from skilleval.analysis.statistics import Difference, Sample, difference, pooled

# An input token costs about a fifth of an output token.
INPUT_TOKEN_WEIGHT = 0.2


class AssertionKey(NamedTuple):
    model: str
    case: str
    text: str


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
        self.runs = _run_frame(runs, arm, other)
        models = sorted(set(self.runs["model"].tolist()))
        self.weights = {model: (weights or {}).get(model, 1.0) for model in models}
        table = _case_frame(self.runs)
        self._cases = {(name, model): table.loc[name, model] for name in (arm, other) for model in models}

    def __bool__(self) -> bool:
        return bool(self.weights)

    @property
    def case_ids(self) -> set[str]:
        return set(self.runs["case"].tolist())

    @property
    def most_repeats(self) -> int:
        return max(map(self.repeats, self.weights))

    def cases(self, arm: str, model: str) -> pd.DataFrame:
        """A row of means for each case. Both arms list the same cases in the same order."""
        return pd.DataFrame(self._cases[arm, model])

    def samples(self, model: str) -> tuple[Sample, Sample]:
        return _sample(self.cases(self.arm, model)), _sample(self.cases(self.other, model))

    def repeats(self, model: str) -> int:
        return int(max(sample.runs.max() for sample in self.samples(model)))

    def difference(self) -> Difference:
        """Over all the models."""
        parts = [difference(*self.samples(model)) for model in self.weights]
        return pooled(parts, list(self.weights.values()))

    def mean(self, arm: str, column: str) -> float | None:
        """Over repeats, then cases, then models. None where no run has a value."""
        return self.weighted({model: self.cases(arm, model)[column].mean() for model in self.weights})

    def weighted(self, by_model: Mapping[str, float | None]) -> float | None:
        """The weighted mean of the known values."""
        known = {model: value for model, value in by_model.items() if value is not None and pd.notna(value)}
        total = sum(self.weights[model] for model in known)
        return float(sum(self.weights[model] * known[model] for model in known) / total) if known else None

    def case_means(self, arm: str) -> dict[str, float]:
        """Each case's pass rate, over the models that ran it."""
        by_case: dict[str, dict[str, float]] = defaultdict(dict)
        for model in self.weights:
            for case, rate in self.cases(arm, model)["pass_rate"].items():
                by_case[str(case)][model] = rate
        return {case: self.weighted(rates) or 0.0 for case, rates in by_case.items()}


_LABELS = ("arm", "model", "case")
_MEASURES = ("pass_rate", "verdicts", "seconds", "tokens", "priced_tokens", "cost_usd")


def _run_frame(runs: Sequence[RunResult], arm: str, other: str) -> pd.DataFrame:
    comparable = comparable_assertions(runs, arm, other)
    labels, measures = [], []
    for run in runs:
        passes = [
            verdict.passed
            for verdict in run.expectations
            if verdict.passed is not None
            and verdict.in_delta
            and (run.model, run.case, verdict.text) in comparable
        ]
        if passes and run.arm in (arm, other) and not run.broken:
            labels.append((run.arm, run.model, run.case))
            tokens = (total_tokens(run), total_tokens(run, INPUT_TOKEN_WEIGHT))
            measures.append((sum(passes) / len(passes), len(passes), run.seconds, *tokens, run.cost_usd))
    return pd.concat(
        [pd.DataFrame(labels, columns=_LABELS), pd.DataFrame(measures, columns=_MEASURES, dtype=float)],
        axis=1,
    )


def _case_frame(runs: pd.DataFrame) -> pd.DataFrame:
    grouped = runs.groupby(list(_LABELS))
    table = grouped.mean()
    table["runs"] = grouped.size()
    table["variance"] = grouped["pass_rate"].var(ddof=0)
    return table


def _sample(cases: pd.DataFrame) -> Sample:
    columns = dict(zip(cases.columns, cases.to_numpy().T, strict=True))
    runs = columns["runs"]
    return Sample(columns["pass_rate"], columns["variance"] * runs, runs, columns["verdicts"] * runs)
