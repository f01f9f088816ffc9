"""What the terminal says of a skill, under the table of results."""

from skilleval.analysis.benchmark import Benchmark


def terminal_lines(benchmark: Benchmark) -> list[str]:
    """Without the skill's name, and without `cause`, which a build reports among its problems."""
    return [*benchmark.warnings, *([benchmark.change.summary] if benchmark.change else [])]
