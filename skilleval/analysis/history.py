"""How a skill's results moved from one iteration to the next."""

from collections.abc import Sequence

from skilleval.analysis.assertion_changes import changed_assertions
from skilleval.analysis.benchmark import Benchmark, Change, ChangedAssertion
from skilleval.analysis.numbers import counted, signed, tidy


def change_since(previous: Benchmark, current: Benchmark) -> Change:
    """`score` and `delta` are the differences: now minus then."""
    number = previous.provenance.iteration
    if previous.score is None or current.score is None or previous.delta is None or current.delta is None:
        unscored = previous if previous.score is None else current
        summary = (
            f"Iteration {unscored.provenance.iteration} is {unscored.status}, so there is no comparison."
        )
        return Change(number, None, None, summary)
    score, delta = tidy(current.score - previous.score), tidy(current.delta - previous.delta)
    fixed, broken = changed_assertions(previous, current)
    moved = f"Since iteration {number} the score and the delta are the same."
    if score or delta:
        moved = (
            f"Since iteration {number} the score went from {previous.score:.1f} to {current.score:.1f} and "
            f"the delta from {signed(previous.delta)} to {signed(current.delta)}."
        )
    is_certain = not all(each.could_be_chance for each in (*fixed, *broken))
    parts = (moved, _counts(fixed, broken), _caution(previous, current, is_certain) if score or delta else "")
    return Change(number, score, delta, " ".join(filter(None, parts)), fixed, broken)


def _counts(fixed: Sequence[ChangedAssertion], broken: Sequence[ChangedAssertion]) -> str:
    if not (changes := [*fixed, *broken]):
        return ""
    by_chance = sum(each.could_be_chance for each in changes)
    return (
        f"With the skill, {counted(len(fixed), 'assertion')} passed more often and {len(broken)} less often; "
        f"{by_chance or 'none'} of these changes could be chance."
    )


def _caution(previous: Benchmark, current: Benchmark, is_certain: bool) -> str:
    if _measured_on(previous) != _measured_on(current):
        return "The cases, assertions or models changed too, so the two are not alike."
    then, now = previous.interval or (-1, 1), current.interval or (-1, 1)
    if then[0] <= now[1] and now[0] <= then[1] and not is_certain:
        return "The intervals overlap; against=GIT_REF tests two versions directly."
    return ""


def _measured_on(benchmark: Benchmark) -> tuple[list[str], ...]:
    prompts = [case.prompt for case in benchmark.cases]
    return sorted(prompts), sorted(each.text for each in benchmark.assertions), sorted(benchmark.models)


def history_text(benchmarks: Sequence[Benchmark]) -> str:
    """`history.md`: a line for each iteration, oldest first. It holds no text of the skill's."""
    lines = [
        "# History",
        "",
        "| Iteration | Date | Status | Cases | Score | Delta | 95% interval | Evidence | Change |",
        "|---|---|---|---|---|---|---|---|---|",
    ]
    for each in sorted(benchmarks, key=lambda benchmark: benchmark.provenance.iteration):
        cells = [
            str(each.provenance.iteration),
            each.date,
            each.status,
            str(each.case_count),
            None if each.score is None else f"{each.score:.1f}",
            None if each.delta is None else signed(each.delta),
            " to ".join(map(signed, each.interval or ())),
            each.evidence,
            each.change.summary if each.change else None,
        ]
        lines.append(f"| {' | '.join(cell or '–' for cell in cells)} |")
    return "\n".join(lines) + "\n"
