"""What to fix first: the set-up, then the suite, then the skill, and within each by what it could gain.

A fault of the set-up or the suite makes the skill look worse than it is, so mending the skill comes last.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from skilleval.analysis.assertion_advice import Clues, advise_on_failures
from skilleval.analysis.assertion_names import named
from skilleval.analysis.benchmark import Benchmark, Cause, Fix
from skilleval.analysis.failures import FailedVerdict, failures_by_cause, total_cost
from skilleval.analysis.hindrances import Hindrance, all_hindrances, describe, hindrances_of
from skilleval.analysis.notes import at_ceiling
from skilleval.analysis.numbers import counted, listed, named_cases, sentence
from skilleval.analysis.pairing import Pairing
from skilleval.analysis.ranking import FEWEST_RANKED_CASES
from skilleval.analysis.runs import RunResult
from skilleval.analysis.status import cures
from skilleval.analysis.strengths import GOOD_TRIGGERING
from skilleval.preflight.report import Preflight
from skilleval.project.errors import Finding

_CAUSES = get_args(Cause)
_MOST_OF_A_KIND = 4
_STATUS_CAUSES: dict[str, Cause] = {"no-evals": "suite", "invalid": "skill"}
_FLAG_FIXES = {
    "high-overhead": "Cut the text and the steps that change no result. Run doit ablate:{slug} to find them.",
    "reference-manual": "Keep the instructions in SKILL.md, and move reference material to references/.",
    "library-as-skill": "Move the code into scripts/, and say in SKILL.md when to run it.",
    "unsubstantiated-claims": "Give a source for each figure that SKILL.md claims, or remove it.",
}


def advise(benchmark: Benchmark, pairing: Pairing, preflight: Preflight, clues: Clues) -> list[Fix]:
    causes = failures_by_cause(benchmark, pairing) if benchmark.status == "complete" else {}
    by_text = {text: found for text, found in causes.items() if isinstance(text, str)}
    failing = advise_on_failures(by_text, benchmark, clues)
    fixes = [
        *_about_what_is_missing(benchmark, preflight, clues),
        *_about_hindrances(benchmark, causes),
        *(_about_null_verdicts(benchmark) if benchmark.status == "complete" else ()),
        *_about_lint_errors(preflight, clues),
        *_about_triggers(benchmark, clues),
        *(fix for cause in _CAUSES for fix in [f for f in failing if f.cause == cause][:_MOST_OF_A_KIND]),
        *(_about_the_cases(benchmark) if benchmark.status == "complete" else ()),
        *_about_flags(benchmark, preflight, clues),
    ]
    fixes.sort(key=lambda fix: _CAUSES.index(fix.cause))
    if benchmark.status != "complete" and benchmark.cause:
        fixes.insert(0, Fix(cause=_STATUS_CAUSES.get(benchmark.status, "set-up"), text=benchmark.cause))
    return fixes


def _about_what_is_missing(benchmark: Benchmark, preflight: Preflight, clues: Clues) -> Iterator[Fix]:
    if preflight.phantom_paths:
        paths = listed(list(preflight.phantom_paths))
        text = f"Ship {paths}, which the skill cites and lacks, or give instructions instead."
        yield _at_finding("set-up", text, _first(preflight, "phantom-tooling"), clues)
    if "missing-tools" in benchmark.flags:
        names = [each.name for each in preflight.dependencies if each.kind == "program" and not each.present]
        text = f"Install {listed(names) or 'its programs'}, or give the skill a way to work without."
        yield _at_finding("set-up", text, _first(preflight, "missing-tools"), clues)


def _about_hindrances(
    benchmark: Benchmark, causes: Mapping[Hindrance | str, Sequence[FailedVerdict]]
) -> Iterator[Fix]:
    """One that struck only the baseline has no gain, but makes the skill look better than it is."""
    costly = [each for each in causes if isinstance(each, Hindrance)]
    flagged = [each for each in all_hindrances(benchmark) if each.flag and each.flag in benchmark.flags]
    for hindrance in list(dict.fromkeys([*costly, *flagged]))[:_MOST_OF_A_KIND]:
        failures = causes.get(hindrance, ())
        run = (
            failures[0].run if failures else next(r for r in benchmark.runs if hindrance in hindrances_of(r))
        )
        lost = [named(text, 60) for text in dict.fromkeys(each.verdict.text for each in failures)]
        evidence = f"With the skill, those runs failed {listed(lost)}." if lost else ""
        yield _at_run(describe(hindrance, benchmark), evidence, run, total_cost(failures))


def _about_null_verdicts(benchmark: Benchmark) -> Iterator[Fix]:
    verdicts = [(run, verdict) for run in benchmark.runs for verdict in run.expectations]
    if blocked := [(run, verdict) for run, verdict in verdicts if verdict.state == "blocked"]:
        count, where = len({(r.case, v.text) for r, v in blocked}), named_cases(r.case for r, _ in blocked)
        text = f"Make {counted(count, 'assertion')} of {where} measurable. {cures(benchmark.runs)}"
        yield _at_run(text, f"Left out of both arms: {named(blocked[0][1].text)}.", blocked[0][0])
    by_reason: dict[str, list[tuple[RunResult, str]]] = {}
    for run, verdict in verdicts:
        if verdict.state == "ungraded":
            by_reason.setdefault(verdict.evidence, []).append((run, verdict.text))
    for reason, found in sorted(by_reason.items(), key=lambda item: -len(item[1]))[:_MOST_OF_A_KIND]:
        texts = listed([named(text, 60) for text in dict.fromkeys(text for _, text in found)], most=1)
        where = named_cases(run.case for run, _ in found)
        evidence = f"Counted neither way: {counted(len(found), 'verdict')} of {where}."
        yield _at_run(f"Get a verdict for {texts}. {sentence(reason)}", evidence, found[0][0])


def _about_lint_errors(preflight: Preflight, clues: Clues) -> Iterator[Fix]:
    errors = [each for each in preflight.findings if each.level == "error" and not preflight.invalid]
    in_skill = [each for each in errors if _is_in_skill_file(each)]
    by_cause: dict[Cause, list[Finding]] = {
        "skill": in_skill,
        "suite": [e for e in errors if e not in in_skill],
    }
    for cause, found in by_cause.items():
        if found:
            text = f"Mend {counted(len(found), 'lint error')}, starting with: {sentence(found[0].message)}"
            yield _at_finding(cause, text, found[0], clues)


def _about_triggers(benchmark: Benchmark, clues: Clues) -> Iterator[Fix]:
    if (accuracy := benchmark.trigger_accuracy) is not None and accuracy < GOOD_TRIGGERING:
        line = clues.lines.of_description()
        yield Fix(
            cause="skill",
            text="Say in the description when to use the skill and when not to. Unloaded, it cannot help.",
            evidence=f"It gets {accuracy:.0%} of the trigger queries right.",
            line=line,
            line_text=clues.lines.text_at(line),
        )


def _about_the_cases(benchmark: Benchmark) -> Iterator[Fix]:
    if skipped := benchmark.provenance.skipped_cases:
        text = f"Mend {named_cases(case.id for case in skipped)}, which could not be run."
        yield Fix(cause="suite", text=text, evidence=f"Case {skipped[0].id}: {sentence(skipped[0].reason)}")
    if "partial" in benchmark.flags:
        return
    if models := at_ceiling(benchmark):
        passing = benchmark.models[models[0]].without_skill
        evidence = f"On {models[0]}, {passing:.0%} of assertions pass without it."
        yield Fix(cause="suite", text="Add cases that the agent fails without the skill.", evidence=evidence)
    elif benchmark.case_count < FEWEST_RANKED_CASES and not benchmark.group:
        evidence = f"It has {benchmark.case_count}."
        yield Fix(cause="suite", text=f"Add cases: a verdict needs {FEWEST_RANKED_CASES}.", evidence=evidence)


def _about_flags(benchmark: Benchmark, preflight: Preflight, clues: Clues) -> Iterator[Fix]:
    for flag, text in _FLAG_FIXES.items():
        if flag in benchmark.flags:
            yield _at_finding("skill", text.format(slug=benchmark.slug), _first(preflight, flag), clues)


def _first(preflight: Preflight, rule: str) -> Finding | None:
    return next((each for each in preflight.findings if each.rule == rule), None)


def _is_in_skill_file(finding: Finding) -> bool:
    return finding.file.lower() in ("", "skill.md")


def _at_finding(cause: Cause, text: str, finding: Finding | None, clues: Clues) -> Fix:
    line = finding.line if finding and _is_in_skill_file(finding) else None
    evidence = sentence(finding.message) if finding and finding.message not in text else ""
    return Fix(cause=cause, text=text, evidence=evidence, line=line, line_text=clues.lines.text_at(line))


def _at_run(text: str, evidence: str, run: RunResult, gain: float | None = None) -> Fix:
    folder = run.folder or None
    return Fix(cause="set-up", text=text, gain=gain, evidence=evidence, case=run.case, run_folder=folder)
