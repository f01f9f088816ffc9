"""Words for the names that records use."""

from skilleval.analysis.benchmark import Row
from skilleval.analysis.ranking import has_rank
from skilleval.analysis.runs import OLD_SKILL, PLACEBO, WITH_SKILL, WITHOUT_SKILL, Expectation
from skilleval.suites.suite import Assertion

ARM_LABELS = {
    WITH_SKILL: "With skill",
    WITHOUT_SKILL: "Without skill",
    PLACEBO: "Placebo",
    OLD_SKILL: "Old version",
}

FLAG_MEANINGS = {
    "dependency-gated": "It needs a credential that is missing or not granted.",
    "missing-tools": "It needs programs that were not installed.",
    "phantom-tooling": "It tells the agent to run files that it does not ship.",
    "unsubstantiated-claims": "It quotes figures with no source. They play no part in the score.",
    "reference-manual": "It mostly explains a subject, and gives few instructions.",
    "library-as-skill": "It is mostly code, and gives few instructions.",
    "high-overhead": "It more than doubles tokens or time, for little or no gain.",
    "saves-tokens": "Runs with it use at least 20% fewer tokens (an input token counts a fifth).",
    "cut-short": "A tenth or more of an arm's runs stopped at a limit, which may explain the result.",
    "refused": "The model refused, or the provider filtered, a tenth or more of an arm's runs.",
    "partial": "Only some of its cases were run.",
    "improvement-attempted": "A rewrite was tried, and none passed the held-out gate.",
}

DOUBTING_FLAGS = ("cut-short", "refused", "partial")
"""They put the result itself in doubt, and each comes with a warning."""

VERDICT_COLOURS = {
    "Recommended": "#0a7059",
    "Conditional": "#1d62a8",
    "Marginal": "#8a5a00",
    "Not Recommended": "#b9381f",
}
"""Best first."""


def _why_unranked(row: Row) -> str:
    if row.status != "complete":
        return row.status
    return "one task" if row.group else "too few cases"


def verdict_or_why_not(row: Row) -> str:
    """What the leaderboard, the badge and the report all say."""
    if row.verdict and "partial" in row.flags:
        return "partial run"
    return row.verdict if row.verdict and has_rank(row) else _why_unranked(row)


def counts_toward_calibrate(verdict: Expectation) -> bool:
    """Whether a label on it says anything of the judge."""
    return verdict.passed is not None and Assertion(verdict.text, verdict.kind).judged
