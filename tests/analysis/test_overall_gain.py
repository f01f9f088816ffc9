import pytest
from msgspec.structs import replace
from scipy import stats

from skilleval.analysis.benchmark import Row
from skilleval.analysis.overall_gain import overall_gains
from tests.analysis.made_runs import benchmark_of, paired


def task(with_skill, without_skill, group="tasks"):
    return replace(benchmark_of(paired([with_skill], [without_skill])).row(), group=group)


def test_each_task_counts_once_and_the_interval_is_over_tasks():
    rows = [task("1 1", "0 1")] * 6 + [task("0 1 1 0", "1 1 1 1")] * 2 + [task("1 1", "0 0", group="")]
    rows += [Row(slug="broken", status="invalid", group="tasks"), task("1", "0", group="alone")]
    (gain,) = overall_gains(rows)
    assert (gain.tasks, gain.unmeasured, gain.worse) == (8, 1, 2)
    assert (gain.with_skill, gain.without_skill, gain.delta) == (0.875, 0.625, 0.25)
    margin = stats.t.ppf(0.975, 8) * (1.5 + 0.5) ** 0.5 / 8 + 0.5 / 20
    assert gain.interval[0] == pytest.approx(0.25 - margin, abs=1e-5)
    assert gain.summary.endswith("inconclusive); 2 did worse with them. Left out: 1 task with no result.")
