"""What to do about one assertion that fails with the skill, where nothing hindered the runs."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from skilleval.analysis.assertion_names import named, sought_by
from skilleval.analysis.benchmark import Benchmark, Cause, Fix, summed_change
from skilleval.analysis.failures import FailedVerdict, total_cost
from skilleval.analysis.near_misses import differing_lines, near_miss
from skilleval.analysis.numbers import counted, named_cases, quoted, sentence
from skilleval.analysis.patterns import classify, summed_tally
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, Expectation, RunResult
from skilleval.analysis.skill_lines import SkillLines

_LONGEST_EVIDENCE = 240


@dataclass(frozen=True)
class Clues:
    """What advice can point at, beyond the verdicts."""

    lines: SkillLines = field(default_factory=SkillLines)
    passed_earlier: Set[str] = frozenset()
    """The assertions that some run of an earlier iteration passed."""
    answer_of: Callable[[RunResult], str] = lambda run: ""


def advise_on_failures(
    by_text: Mapping[str, Sequence[FailedVerdict]], benchmark: Benchmark, clues: Clues
) -> list[Fix]:
    """Costliest first. Checks that stand for one another in different cases share an item."""
    alike: dict[Hashable, list[str]] = {}
    for text, failures in by_text.items():
        alike.setdefault(_likeness(text, failures, benchmark), []).append(text)
    fixes = []
    for first, *others in alike.values():
        fix = _advise_on(first, by_text[first], benchmark, clues)
        if more := [failure for text in others for failure in by_text[text]]:
            where = named_cases(failure.run.case for failure in more)
            text = f"{fix.text} The same goes for {counted(len(others), 'check')} like it, in {where}."
            fix = replace(fix, text=text, gain=total_cost([*by_text[first], *more]))
        fixes.append(fix)
    return sorted(fixes, key=lambda fix: -(fix.gain or 0))


def _likeness(text: str, failures: Sequence[FailedVerdict], benchmark: Benchmark) -> Hashable:
    """A check with a value of one case's own is known by its kind, its place and how it fares."""
    results = [each for each in benchmark.assertions if each.text == text]
    if len(results) != 1 or not sought_by(text):
        return text
    run, verdict, _ = failures[0]
    return verdict.kind, run.expectations.index(verdict), results[0].pattern


def _advise_on(text: str, failures: Sequence[FailedVerdict], benchmark: Benchmark, clues: Clues) -> Fix:
    counts = Counter(each.run.case for each in failures)
    shown = max(failures, key=lambda each: (counts[each.run.case], each.cost))
    # A typed check's label starts with its kind, which says nothing of the skill.
    subject = named(text, _LONGEST_EVIDENCE).removeprefix("the check ").replace(shown.verdict.kind, "", 1)
    sought, answer = sought_by(text), clues.answer_of(shown.run)
    passing = _passing_answer(shown, benchmark, clues)
    close = near_miss(sought, answer) if sought else None
    wrong, right = (differing_lines(sought, answer, passing) if sought else None) or ("", "")
    evidence = _evidence(shown.verdict, answer, close, wrong, right)
    line = clues.lines.nearest(subject)
    if passing and not line:
        # A wrong instruction has the words of the wrong output, which a run that passed does not have.
        line = clues.lines.nearest(wrong or shown.verdict.quote or answer, but_not=passing)
    cause: Cause = "skill"
    if advice := _since_the_edit(text, benchmark):
        line, removed = clues.lines.edited_near(subject) or (line, "")
        if removed:
            evidence += f" At line {line}, the edit took out: {quoted(removed, _LONGEST_EVIDENCE)}"
    elif _has_ever_passed(text, benchmark, clues):
        advice = _for_the_skill(text, list(counts), benchmark)
    else:
        had_no_script = "phantom-tooling" in benchmark.flags and all(f.run.failed_calls for f in failures)
        cause, advice = _never_passed(text, list(counts), bool(line or close), had_no_script and not close)
    return Fix(
        cause=cause,
        text=advice,
        gain=total_cost(failures),
        evidence=evidence,
        case=shown.run.case,
        run_folder=shown.run.folder or None,
        line=line,
        line_text=clues.lines.text_at(line),
    )


def _passing_answer(failure: FailedVerdict, benchmark: Benchmark, clues: Clues) -> str:
    same_case = (run for run in benchmark.runs if run.case == failure.run.case)
    text = failure.verdict.text
    passing = (run for run in same_case if any(each.passed for each in run.expectations if each.text == text))
    return next(map(clues.answer_of, passing), "")


def _evidence(verdict: Expectation, answer: str, close: str | None, wrong: str, right: str) -> str:
    shown = partial(quoted, longest=_LONGEST_EVIDENCE)
    reason = sentence(shown(verdict.evidence)[1:-1]) if verdict.evidence else ""
    if verdict.quote:
        seen = f"The run has: {shown(verdict.quote)}"
    elif wrong:
        seen = f"The answer has {shown(wrong)} where one that passed has {shown(right)}"
    elif close:
        seen = f"The answer comes close, with {shown(close)}."
    else:
        seen = f"The answer was: {shown(answer)}" if answer.strip() else ""
    return f"{reason} {seen}".strip()


def _since_the_edit(text: str, benchmark: Benchmark) -> str | None:
    """Only a fall of a half or more: with few repeats, one more failure is what chance does all the time."""
    change = benchmark.change
    fell = [each for each in (change.broken if change else ()) if each.text == text]
    fell = [each for each in fell if classify(each.after, each.before) == "skill-harmed"]
    if not (change and fell):
        return None
    before, after = (f"{passed} of {graded}" for passed, graded in summed_change(fell))
    return (
        f"Look at what changed since iteration {change.iteration}: {named(text)} passed in {before} runs of "
        f"{named_cases(each.case for each in fell)} then, and passes in {after} now."
    )


def _has_ever_passed(text: str, benchmark: Benchmark, clues: Clues) -> bool:
    tallies = (tally for each in benchmark.assertions if each.text == text for tally in each.tallies.values())
    return text in clues.passed_earlier or any(passed for passed, _ in tallies)


def _never_passed(text: str, cases: Sequence[str], is_near: bool, had_no_script: bool) -> tuple[Cause, str]:
    start = f"No run has passed {named(text)} ({named_cases(cases)}), with the skill or without."
    if had_no_script:
        return "set-up", f"{start} Those with it had a command fail, so the missing script may be why."
    if is_near:
        cure = "Check that it and the skill ask for the same thing, and mend the one that is wrong."
    else:
        cure = "If a right answer would pass it, add the rule to the skill; if not, mend the assertion."
    return "suite", f"{start} {cure}"


def _for_the_skill(text: str, cases: Sequence[str], benchmark: Benchmark) -> str:
    results = [each for each in benchmark.assertions if each.text == text]
    failing = [each for each in results if each.case in cases]
    (passed, graded), baseline = summed_tally(failing, WITH_SKILL), summed_tally(failing, WITHOUT_SKILL)
    rate = f"passes in {passed} of {graded} runs of {named_cases(cases)}"
    if classify((passed, graded), baseline) == "skill-harmed":
        return (
            f"Find the instruction that works against {named(text)}: it {rate} with the skill, and in "
            f"{baseline[0]} of {baseline[1]} without."
        )
    if graded - passed == 1 < graded:
        return f"One run failed {named(text)}, which could be chance: it {rate}."
    if passed:
        return f"Give a firmer instruction for {named(text)}, which {rate}."
    if elsewhere := [each.case for each in results if each.tallies[WITH_SKILL][0]]:
        others = named_cases(elsewhere)
        return f"Make the skill cover {named(text)} more widely: it {rate}, yet does pass in {others}."
    return f"Teach the skill to meet {named(text)}, which {rate}, though other runs have passed it."
