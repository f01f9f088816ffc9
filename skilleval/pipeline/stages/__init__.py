"""Every stage, and the functions that do it. They are named, not imported, so that loading stays quick.

A function takes what its step is about (a `LoadedSkill`, that and a model, or the `Session`), and then
a scheduler.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    doc: str
    render: str | None
    """Writes the stage's files and returns `Done`. What `purchase` did not buy, it buys as it goes."""
    purchase: str | None = None
    """Makes the stage's model calls and writes nothing, so that they can be planned and bought ahead."""
    foresee: str | None = None
    """Takes the jobs that `purchase` listed in place of a scheduler, and says what will follow them."""
    follow_on: str | None = None
    """Makes the calls that could only be foreseen, once the skill's purchases are in."""
    includes: str | None = None
    """The stage whose purchase is part of this one's."""
    writes_sources: bool = False
    """Rendered as soon as it is bought, since the skill's other purchases read what it writes."""
    always: bool = False
    """Never up to date."""
    shown_on_card: bool = False
    then: tuple[str, ...] = ()
    """Targets that follow it, each in a pass of its own over the sources as they are by then."""


STAGES = {
    "preflight": Stage("lint a skill and its cases, with no model", "stages.write_preflight:write_preflight"),
    "design": Stage(
        "have the improvement model write cases for a skill that has none",
        "stages.design_cases:write_cases",
        "stages.design_cases:buy_cases",
        writes_sources=True,
    ),
    "execute": Stage(
        "run a skill's cases on one model, in every arm",
        "stages.measure:execute",
        "stages.measure:buy_runs",
        "stages.measure:foresee_runs",
    ),
    "grade": Stage(
        "grade those runs, and write their folders",
        "stages.measure:grade",
        "stages.measure:buy_verdicts",
        "stages.measure:foresee_verdicts",
        includes="execute",
    ),
    "trigger": Stage(
        "test whether a skill's description draws the right queries",
        "stages.measure_triggers:write_triggers",
        "stages.measure_triggers:buy_triggers",
        "stages.measure_triggers:foresee_triggers",
    ),
    "benchmark": Stage(
        "turn a skill's graded runs into its interval, score and analysis",
        "stages.write_benchmark:write_benchmark",
    ),
    "card": Stage("write a skill's card and its report page", "stages.publish:write_card"),
    "leaderboard": Stage("rank every skill (the default)", "stages.publish:publish_leaderboard"),
    "plan": Stage(
        "say what would run, why and at what price, with no model call; for=TARGET prices that target",
        "stages.write_plan:write_plan",
        always=True,
    ),
    "gate": Stage(
        "pass or fail, for CI; with against=REF, only for the skills that changed",
        "stages.run_gate:run_gate",
        always=True,
    ),
    "verify": Stage(
        "try each case's checks on its solution and on a run that does nothing",
        "stages.verify_cases:verify_cases",
        foresee="stages.verify_cases:foresee_verification",
        always=True,
    ),
    "compare": Stage(
        "have the judge choose blind between the skill and the baseline, or against=REF",
        "stages.compare_outputs:write_comparison",
        "stages.compare_outputs:buy_comparison",
        "stages.compare_outputs:foresee_comparison",
        shown_on_card=True,
    ),
    "versus": Stage(
        "set a skill against rival=SLUG, on the cases of both",
        "stages.run_versus:run_versus",
        "stages.run_versus:buy_versus",
        "stages.run_versus:foresee_versus",
        shown_on_card=True,
        always=True,
    ),
    "explain": Stage(
        "have a model read a skill's failed runs, and name their causes",
        "stages.explain_failures:explain_failures",
        foresee="stages.explain_failures:foresee_explanation",
        shown_on_card=True,
    ),
    "calibrate": Stage(
        "check the judge against your labels, and against outputs whose verdicts are known",
        "stages.calibrate_judge:write_calibration",
        foresee="stages.calibrate_judge:foresee_calibration",
        shown_on_card=True,
    ),
    "ablate": Stage(
        "measure what each section of a skill earns, against the tokens it costs",
        "stages.improving.improve_skill:write_ablation",
        foresee="stages.improving.foresee_attempt:foresee_ablation",
        shown_on_card=True,
    ),
    "brief": Stage(
        "write advice on a skill as YAML, and change nothing",
        "stages.improving.improve_skill:brief_skill",
        always=True,
    ),
    "improve": Stage(
        "rewrite a weak skill behind a held-out gate, beside the original",
        "stages.improving.improve_skill:improve_skill",
        foresee="stages.improving.foresee_attempt:foresee_attempt",
        follow_on="stages.improving.improve_skill:attempt_ahead",
        then=("leaderboard",),
    ),
    "adopt": Stage(
        "replace a skill with its confirmed rewrite",
        "stages.improving.improve_skill:adopt_rewrite",
        always=True,
    ),
    # Nothing in knowledge/ may be a dependency, so these always run, and write only what differs.
    "learn": Stage(
        "update knowledge/ from the results; reflect=1 has a model read failed runs too",
        "stages.improving.learn_lessons:learn_lessons",
        always=True,
    ),
    "absorb": Stage(
        "fold well-supported lessons into the method, and raise its version",
        "stages.improving.learn_lessons:absorb_lessons",
        always=True,
    ),
    "batch": Stage(
        "evaluate, learn, improve, learn, absorb, and rebuild the leaderboard",
        None,
        always=True,
        then=("learn", "improve", "absorb", "leaderboard"),
    ),
}
