"""Graded runs written as text: "110 100" is two repeats of three assertions."""

from msgspec.structs import replace

from skilleval.analysis.benchmark import Provenance
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, Expectation, RunResult
from skilleval.analysis.summary import summarise
from skilleval.preflight.report import Preflight

PREFLIGHT = Preflight(path="skills/demo", name="demo", cases=4)
_STATES = {"b": "blocked", "u": "ungraded", "e": "error"}
_USUAL = {"seconds": 1.0, "input_tokens": 100, "output_tokens": 20, "cost_usd": 0.01}


def expectation(number, mark):
    """1 passed, 0 failed, b blocked, u ungraded, e an error."""
    state = _STATES.get(mark, "graded")
    return Expectation(f"check {number}", mark == "1" if state == "graded" else None, f"{state}", state=state)


def arm_runs(arm, cases, model="m", **fields):
    return [
        RunResult(
            f"c{case}",
            model,
            arm,
            repeat,
            tuple(expectation(number, mark) for number, mark in enumerate(marks, 1)),
            **{**_USUAL, **fields},
        )
        for case, repeats in enumerate(cases, 1)
        for repeat, marks in enumerate(repeats.split(), 1)
    ]


def paired(with_skill, without_skill, model="m", **skill_fields):
    return arm_runs(WITH_SKILL, with_skill, model, **skill_fields) + arm_runs(
        WITHOUT_SKILL, without_skill, model
    )


def word_for_word(runs):
    """Runs with the same verdicts have the same words."""
    return [replace(run, wording_hash=str([each.passed for each in run.expectations])) for run in runs]


def benchmark_of(runs, preflight=PREFLIGHT, provenance=None, **options):
    return summarise("demo", runs, preflight, provenance or Provenance(), **options)
