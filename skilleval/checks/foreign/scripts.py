"""Assertions that are JavaScript or Python, run in the sandbox with the answer on standard input."""

import json
import re
import shlex
import textwrap
from typing import Any

from skilleval.checks.base import Check
from skilleval.checks.finished_run import FinishedRun, Program
from skilleval.checks.foreign.grader_programs import as_share, json_object, last_words
from skilleval.checks.verdict import Decided, Verdict, listed

_SECONDS = 60
# Each prints, as its last line, what the code returned or threw. Code that cannot load prints neither.
_JAVASCRIPT = """
const given = JSON.parse(require("fs").readFileSync(0, "utf8"));
(async () => {
  let check = given.path ? await import(require("path").resolve(given.path)) : null;
  if (check && given.function) check = check[given.function] ?? check.default[given.function];
  else if (check) check = check.default?.default ?? check.default;
  else check = new Function(...Object.keys(given.names), "require", given.code);
  if (typeof check !== "function") throw new Error("the script exports no such function");
  let outcome;
  const values = [...Object.values(given.names), ...(given.path ? [] : [require])];
  try { outcome = {returned: await check(...values) ?? null}; }
  catch (error) { outcome = {threw: String(error)}; }
  console.log("\\n" + JSON.stringify(outcome));
})();
"""
_PYTHON = """
import dataclasses, json, math, os, re, runpy, sys
given = json.load(sys.stdin)
if given.get("path"):
    sys.path.insert(0, os.path.dirname(given["path"]))
    check = runpy.run_path(given["path"])[given["function"] or "get_assert"]
else:
    scope = {"json": json, "math": math, "re": re}
    exec("def check(" + ", ".join(given["names"]) + "):\\n" + given["code"], scope)
    check = scope["check"]
try:
    outcome = {"returned": check(*given["names"].values())}
except ImportError:
    raise
except Exception as error:
    outcome = {"threw": repr(error)}
plain = lambda value: dataclasses.asdict(value) if dataclasses.is_dataclass(value) else str(value)
print("\\n" + json.dumps(outcome, default=plain))
"""


class ScriptResult(Check, frozen=True):
    """promptfoo's: the code returns true or false, a score, or an object with both."""

    language: str
    context: dict[str, Any]
    threshold: float | None
    inverse: bool
    """promptfoo's `not-`, which leaves a score as it is and code that throws a failure."""
    code: str = ""
    path: str = ""
    function: str = ""

    def grade(self, run: FinishedRun) -> Verdict:
        context = {**self.context, "prompt": run.prompt, "test": {"vars": self.context["vars"]}}
        given = {"path": self.path, "function": self.function, "code": self._body()}
        returned = _returned(run, self.language, given, {"output": run.answer, "context": context})
        if self.language == "python" and isinstance(returned, str):
            returned = json_object(
                f'{{"value": {returned if returned.startswith("{") else returned.lower()}}}'
            ).get("value")
        if isinstance(returned, bool):
            return Verdict(returned != self.inverse, f"It returned {str(returned).lower()}.")
        if isinstance(returned, int | float):
            passed = returned > 0 if self.threshold is None else returned >= self.threshold
            return Verdict(passed != self.inverse, f"It returned {returned:g}.", score=as_share(returned))
        return self._of_object(returned)

    def _of_object(self, returned: Any) -> Verdict:
        passed = returned.get("pass", returned.get("pass_")) if isinstance(returned, dict) else None
        if not isinstance(passed, bool):
            return Verdict(False, f"It returned {listed([json.dumps(returned)])}, which is no verdict.")
        score = as_share(returned.get("score", int(passed)))
        if self.language == "python" and self.threshold is not None and score < self.threshold:
            passed = False
        return Verdict(
            passed != self.inverse, str(returned.get("reason") or f"Score {score:g}.")[:400], score=score
        )

    def _body(self) -> str:
        """One line is an expression. More are a function's body."""
        if self.language == "python":
            return textwrap.indent(
                self.code
                if "\n" in self.code.strip() or self.code.startswith("return ")
                else f"return {self.code}",
                "    ",
            )
        code = self.code.strip()
        if "\n" in code:
            return code
        declarations, _, last = (
            code.rstrip("; ").rpartition(";") if re.match(r"(const|let|var)\s", code) else ("", "", code)
        )
        return f"{declarations}; return {last.strip().removeprefix('return ')}"


class TrueExpression(Check, frozen=True):
    """waza's `code`."""

    expression: str
    language: str

    def grade(self, run: FinishedRun) -> Verdict:
        code = (
            f"    return bool({self.expression}\n)"
            if self.language == "python"
            else f"return !!({self.expression}\n)"
        )
        names = {
            "output": run.answer,
            "duration_ms": 1000 * (run.seconds or 0),
            "tool_calls": [call.tool for call in run.calls or ()],
        }
        holds = _returned(run, self.language, {"code": code}, names) is True
        return Verdict(holds, f"It is {str(holds).lower()}.")


def _returned(run: FinishedRun, language: str, given: dict[str, str], names: dict[str, Any]) -> Any:
    command = shlex.join(["python3", "-c", _PYTHON] if language == "python" else ["node", "-e", _JAVASCRIPT])
    result = run.run_program(Program(command, stdin=json.dumps({**given, "names": names}), seconds=_SECONDS))
    outcome = json_object(result.stdout.rstrip().rpartition("\n")[2])
    if "threw" in outcome:
        raise Decided(Verdict(False, f"It threw {listed([outcome['threw']])}."))
    if "returned" not in outcome:
        raise Decided(
            Verdict(None, f"Not graded: the code could not be run. {last_words(result)}", "ungraded")
        )
    return outcome["returned"]
