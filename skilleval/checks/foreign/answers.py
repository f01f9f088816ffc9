"""Checks on the answer as a whole, and on what it cost."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn

import msgspec

from skilleval.checks.base import Check
from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.tool_names import canonical, traced_calls
from skilleval.checks.validity import JsonSchema
from skilleval.checks.verdict import Verdict

_MOST_OBJECTS_TRIED = 1000


class AnswerJson(Check, frozen=True):
    """A fence around the answer makes it no JSON."""

    schema: dict[str, Any] | None = None
    equal_to: Any = None
    anywhere: bool = False
    """Whether any object within the answer will do."""

    def grade(self, run: FinishedRun) -> Verdict:
        verdict = Verdict(False, f"The answer {'holds no JSON object' if self.anywhere else 'is not JSON'}.")
        for value in self._values(run.answer):
            verdict = self._of_value(value)
            if verdict.passed is not False:
                break
        return verdict

    def is_about_form(self) -> bool:
        return not self.anywhere

    def _of_value(self, value: Any) -> Verdict:
        if self.equal_to is not None:
            is_equal = _canonical(value) == _canonical(self.equal_to)
            return Verdict(is_equal, f"The answer is {'that' if is_equal else 'other'} JSON.")
        if self.schema:
            return JsonSchema(self.schema).grade(FinishedRun(json.dumps(value)))
        return Verdict(True, "Found JSON.")

    def _values(self, answer: str) -> Iterator[Any]:
        decoder = json.JSONDecoder(parse_constant=_refuse)
        if not self.anywhere:
            with suppress(ValueError, RecursionError):
                yield decoder.decode(answer)
            return
        end = 0
        for start in [found.start() for found in re.finditer("{", answer)][:_MOST_OBJECTS_TRIED]:
            with suppress(ValueError, RecursionError):
                if start >= end:
                    value, end = decoder.raw_decode(answer, start)
                    yield value


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _canonical(value: Any) -> bytes:
    """In JavaScript 1 equals 1.0, and neither equals true."""
    return msgspec.json.encode(json.loads(json.dumps(value), parse_int=float), order="sorted")


class AnswerLength(Check, frozen=True):
    least: float
    most: float | None

    def grade(self, run: FinishedRun) -> Verdict:
        count = len(run.answer.split())
        return Verdict(
            self.least <= count and (self.most is None or count <= self.most), f"Words: {count:,}."
        )


class GaveAnswer(Check, frozen=True):
    def grade(self, run: FinishedRun) -> Verdict:
        return Verdict(bool(run.answer), f"The answer has {len(run.answer):,} characters.")


class WithinBudget(Check, frozen=True):
    """Past the limit, the score falls to 0 at twice the limit."""

    measure: str
    limit: float

    def grade(self, run: FinishedRun) -> Verdict:
        if self.measure == "calls":
            used: float | None = sum(canonical(call.tool) != "load_skill" for call in traced_calls(run))
        else:
            used = run.tokens if self.measure == "tokens" else run.seconds or None
        if used is None:
            return Verdict(None, f"The run's {self.measure} are not known.", "ungraded")
        score = min(max(1 - (used - self.limit) / max(self.limit, 1), 0), 1)
        return Verdict(used <= self.limit, f"Used {round(used, 2):,} {self.measure}.", score=score)


class Ungraded(Check, frozen=True):
    """Stands for a check that cannot have its own tool's meaning here."""

    kind = "unsupported"
    reason: str

    def grade(self, run: FinishedRun) -> Verdict:
        return Verdict(None, f"Not graded: {self.reason}.", "ungraded")
