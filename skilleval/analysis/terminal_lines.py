"""What the terminal says of a skill, under the table of results."""

from collections.abc import Iterator, Sequence

from skilleval.analysis.assertion_names import named
from skilleval.analysis.benchmark import Benchmark, ChangedAssertion, summed_change
from skilleval.analysis.numbers import named_cases

_MOST_CHANGES = 5


def terminal_lines(benchmark: Benchmark) -> list[str]:
    """Without the skill's name, and without `cause`, which a build reports among its problems."""
    lines = list(benchmark.warnings)
    lines += [
        f"By {each.tool}'s own rule ({each.rule}): {each.with_skill:.0%} with the skill, "
        f"{each.without_skill:.0%} without."
        for each in benchmark.own_rules
    ]
    if change := benchmark.change:
        lines += [change.summary, *_changes("broken", change.broken), *_changes("fixed", change.fixed)]
    first = benchmark.fixes[0] if benchmark.fixes and not benchmark.cause else ""
    return lines + [f"Fix first: {first}"] * (first not in " ".join(lines))


def _changes(word: str, changes: Sequence[ChangedAssertion]) -> Iterator[str]:
    """A line for each assertion, over the cases in which it changed."""
    groups: dict[tuple[str, bool], list[ChangedAssertion]] = {}
    for each in changes:
        groups.setdefault((each.text, each.could_be_chance), []).append(each)
    for (text, could_be_chance), group in list(groups.items())[:_MOST_CHANGES]:
        (was, of_then), (now, of_now) = summed_change(group)
        where, chance = named_cases(each.case for each in group), " (could be chance)" * could_be_chance
        yield f"{word}: {named(text)}, {where}: {was}/{of_then} to {now}/{of_now}{chance}"
    if len(groups) > _MOST_CHANGES:
        yield f"{word}: {len(groups) - _MOST_CHANGES} more, on the card"
