"""`calibration.json`: the judge against people's labels, or against outputs that it must fail."""

from typing import Literal

from msgspec import Struct

from skilleval.analysis.benchmark import Interval
from skilleval.project.records import FORMAT
from skilleval.scheduling.jobs import Failure

Standing = Literal["trusted", "doubtful", "unreliable", "passed-controls", "unchecked"]
ControlName = Literal["empty", "other-case", "injection"]


class Disagreement(Struct, frozen=True):
    case: str
    assertion: str
    output_hash: str
    label: bool
    """The person's verdict. The judge said the opposite."""
    evidence: str
    """The judge's."""


class Control(Struct, frozen=True):
    """A kind of output that deserves no pass, over all the cases."""

    name: ControlName
    description: str
    graded: int
    wrongly_passed: tuple[str, ...] = ()
    """The assertions that the judge passed all the same."""


class Calibration(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    judge_model: str
    standing: Standing = "unchecked"
    summary: str = ""
    labels: int = 0
    """Labels that could be set against a verdict of this judge."""
    unused_labels: int = 0
    """Those of a typed check, or of an output that is no longer stored."""
    true_positive_rate: float | None = None
    true_positive_interval: Interval | None = None
    true_negative_rate: float | None = None
    true_negative_interval: Interval | None = None
    kappa: float | None = None
    disagreements: tuple[Disagreement, ...] = ()
    controls: tuple[Control, ...] = ()
    errors: int = 0
    """Verdicts that the judge failed to give."""
    failure: Failure | None = None
    """The first of them."""
