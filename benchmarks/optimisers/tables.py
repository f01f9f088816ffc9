"""The comparison as Markdown."""

import statistics

from scipy.stats import t

from benchmarks.optimisers.attempts import TOOLS, Result
from benchmarks.optimisers.problems import UNIMPROVABLE

_HEADINGS = (
    "Skill | Tool | Sealed gain | 95% interval | Claimed | Runs | Their tokens | Proposals | Their tokens"
)
_COSTS = ("runs", "run_tokens", "proposals", "proposal_tokens")


def comparison(results: list[Result]) -> str:
    """A row for each attempt, and one for each tool over the skills that can be improved."""
    lines = [f"| {_HEADINGS} |", "|---|---|--:|---|--:|--:|--:|--:|--:|"]
    results = sorted(results, key=lambda r: (r.skill == UNIMPROVABLE, r.skill, list(TOOLS).index(r.tool)))
    for result in results:
        start = result.before.count("1") / len(result.before)
        lines.append(_row(f"`{result.skill}`, from {start:.2f}", [result]))
    for tool in TOOLS:
        if own := [result for result in results if result.tool == tool and result.skill != UNIMPROVABLE]:
            lines.append(_row(f"**Mean of the {len(own)} improvable**", own))
    return "\n".join(lines)


def paired_gain(before: str, after: str) -> tuple[float, float, float]:
    """The mean change over the cases, and its 95% t interval."""
    changes = [int(new) - int(old) for old, new in zip(before, after, strict=True)]
    mean = statistics.fmean(changes)
    reach = t.ppf(0.975, len(changes) - 1) * statistics.stdev(changes) / len(changes) ** 0.5
    return mean, max(-1, mean - reach), min(1, mean + reach)


def _row(label: str, results: list[Result]) -> str:
    gain, low, high = paired_gain("".join(r.before for r in results), "".join(r.after for r in results))
    cells = [
        label,
        TOOLS[results[0].tool],
        f"{gain:+.2f}",
        f"{low:+.2f} to {high:+.2f}" if low < high else "no case moved" if not gain else "every case moved",
        f"{statistics.fmean(result.claimed for result in results):+.2f}",
        *(f"{statistics.fmean(getattr(result, cost) for result in results):,.0f}" for cost in _COSTS),
    ]
    return f"| {' | '.join(cells)} |"
