"""What to do about one assertion that fails with the skill, where nothing hindered the runs."""

from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field

from skilleval.analysis.assertion_names import named
from skilleval.analysis.benchmark import Benchmark, Cause, Fix, summed_change
from skilleval.analysis.failures import FailedVerdict, total_cost
from skilleval.analysis.numbers import named_cases, quoted, sentence
from skilleval.analysis.patterns import classify, summed_tally
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.analysis.skill_lines import SkillLines

_LONGEST_EVIDENCE = 240


@dataclass(frozen=True)
class Clues:
    """What advice can point at, beyond the verdicts."""

    lines: SkillLines = field(default_factory=SkillLines)
    passed_earlier: Set[str] = frozenset()
    """The assertions that some run of an earlier iteration passed."""
    answer_of: Callable[[RunResult], str] = lambda run: ""


def advise_on(text: str, failures: Sequence[FailedVerdict], benchmark: Benchmark, clues: Clues) -> Fix:
    counts = Counter(each.run.case for each in failures)
    shown = max(failures, key=lambda each: (counts[each.run.case], each.cost))
    # A typed check's label starts with its kind, which says nothing of the skill.
    subject = named(text, _LONGEST_EVIDENCE).removeprefix("the check ").replace(shown.verdict.kind, "", 1)
    evidence = _evidence(shown, clues)
    line = clues.lines.nearest(subject) or _line_behind_the_output(shown, benchmark, clues)
    cause: Cause = "skill"
    if advice := _since_the_edit(text, benchmark):
        line, removed = clues.lines.edited_near(subject) or (line, "")
        evidence += f" At line {line}, the edit took out: {quoted(removed, _LONGEST_EVIDENCE)}" * bool(
            removed
        )
    elif _has_ever_passed(text, benchmark, clues):
        advice = _for_the_skill(text, list(counts), benchmark)
    else:
        cause, advice = "suite", _never_passed(text, list(counts), line)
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


def _line_behind_the_output(failure: FailedVerdict, benchmark: Benchmark, clues: Clues) -> int | None:
    """A wrong instruction has the words of the wrong output, which a run that passed does not have."""
    same_case = (run for run in benchmark.runs if run.case == failure.run.case)
    text = failure.verdict.text
    passing = (run for run in same_case if any(each.passed for each in run.expectations if each.text == text))
    if not (passed := next(passing, None)):
        return None
    wrong = failure.verdict.quote or clues.answer_of(failure.run)
    return clues.lines.nearest(wrong, but_not=clues.answer_of(passed))


def _evidence(failure: FailedVerdict, clues: Clues) -> str:
    verdict = failure.verdict
    said, source = verdict.quote, "The run has:"
    if not said:
        said, source = clues.answer_of(failure.run), "The answer was:"
    reason = sentence(quoted(verdict.evidence, _LONGEST_EVIDENCE)[1:-1]) if verdict.evidence else ""
    return f"{reason} {source} {quoted(said, _LONGEST_EVIDENCE)}".strip() if said.strip() else reason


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


def _never_passed(text: str, cases: Sequence[str], line: int | None) -> str:
    start = f"No run has passed {named(text)} ({named_cases(cases)}), with the skill or without."
    if line:
        return f"{start} Check that it and the skill ask for the same thing, and mend the one that is wrong."
    return f"{start} If a right answer would pass it, add the rule to the skill; if not, mend the assertion."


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
