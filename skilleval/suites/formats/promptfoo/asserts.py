"""promptfoo's assertions, as ours."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skilleval.project.plain_yaml import parse_yaml
from skilleval.suites.formats.graders import (
    hidden_program,
    javascript_pattern,
    matching,
    scored_rubric,
    words,
)
from skilleval.suites.formats.promptfoo.nunjucks import as_javascript_prints, render
from skilleval.suites.formats.promptfoo.prompts import CODE_FILE
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Assertion
from skilleval.suites.values import as_text, excerpt

_CONTAINS = re.compile(r"(i?)contains(?:-(any|all))?")
_OWN_RECORDS = re.compile(
    r"providerResponse|context\W{1,6}(?:get\W{2})?(?:metadata|trace|provider|logProbs)\b"
)
_ARROW_FUNCTION = re.compile(r"\s*(async\s*)?\([\w\s,]*\)\s*=>")
_G_EVAL_PASSING = 0.7


@dataclass(frozen=True)
class AssertReader:
    folder: Path
    """The configuration's, from which every `file://` starts."""
    files: TaskFiles
    variables: dict[str, Any]
    options: Written

    def read(self, written: Written) -> list[Assertion]:
        if written["transform"] or self.options["transform"] or self.options["postprocess"]:
            raise Unsupported('the answer is first changed by a "transform"')
        kind = written["type"].text().removeprefix("not-")
        negate = kind != written["type"].text()
        if kind in ("javascript", "python"):
            return [self._script(kind, written, negate)]
        value = self._value(written["value"])
        if found := _CONTAINS.fullmatch(kind):
            terms = _terms(value) if found[2] else [value.text()]
            return [words(terms, found[2] or "all", ignore_case=bool(found[1]), negate=negate)]
        if kind == "starts-with" or (kind == "equals" and not isinstance(value.value, dict | list)):
            return [words([value.text("")], "start" if kind == "starts-with" else "equal", negate=negate)]
        if kind == "regex":
            return [matching(javascript_pattern(value.text()), negate=negate)]
        assertion = _other(kind, written, value)
        if not negate:
            return [assertion]
        text = assertion.text if assertion.judged else f"Not so: {assertion.text}"
        return [replace(assertion, text=text, params=assertion.params | {"negate": True})]

    def _value(self, written: Written) -> Written:
        if isinstance(written.value, list):
            return written.holding([self._value(item).value for item in written.items()])
        if not isinstance(written.value, str):
            return written
        if not written.value.startswith(("file://", "package:")):
            return written.holding(render(written.value, self.variables))
        if CODE_FILE.fullmatch(written.value) or written.value.startswith("package:"):
            raise Unsupported("its value comes from a program")
        path = self.files.locate(written, self.folder)
        is_data = path.suffix in (".json", ".yaml", ".yml")
        return written.holding(self.files.document(path).value if is_data else self.files.text(path).strip())

    def _script(self, language: str, written: Written, negate: bool) -> Assertion:
        source = written["value"].text()
        params = {
            "language": language,
            "context": {"vars": self.variables, "config": written["config"].value},
            "threshold": written["threshold"].optional_number(),
            "inverse": negate,
        }
        if source.startswith("package:"):
            raise Unsupported("it calls a package that would have to be installed")
        if source.startswith("file://") and (named := CODE_FILE.fullmatch(source)):
            path, hidden = hidden_program(
                self.files.locate(written["value"].holding(named[1]), self.folder), self.files
            )
            params |= {"path": path, "function": named[2] or ""}
            if path.endswith("ts"):
                raise Unsupported("TypeScript would have to be compiled")
        else:
            params["code"], hidden = self._value(written["value"]).text(), ()
            if language == "javascript" and _ARROW_FUNCTION.match(source):
                raise Unsupported(
                    "promptfoo runs it as a function's body, which here returns nothing; drop the `(…) =>`"
                )
        if any(_OWN_RECORDS.search(text or "") for text in (source, *(file.text for file in hidden))):
            raise Unsupported("it reads promptfoo's own record of the run")
        label = f"{'Not so: ' if negate else ''}{written['metric'].text(f'`{excerpt(source)}` holds')}"
        return Assertion(label, "script_result", params, files=hidden)


def _terms(value: Written) -> list[str]:
    if not isinstance(value.value, str):
        terms = [as_javascript_prints(item.value) for item in value.items()]
    else:
        terms = [
            term.strip()
            for term in next(csv.reader([value.value.replace("\n", " ")], skipinitialspace=True), [])
        ]
    if not any(terms):
        raise value.error('"value" is missing')
    return list(filter(None, terms))


def _other(kind: str, written: Written, value: Written) -> Assertion:
    threshold = written["threshold"]
    if kind == "g-eval":
        return scored_rubric(
            "\n".join(value.texts() or [value.text()]), 0, 10, threshold.number(_G_EVAL_PASSING)
        )
    if kind in ("llm-rubric", "model-graded-closedqa"):
        rubric = as_text(value.value).strip() or value.text()
        return scored_rubric(rubric, 0, 10, threshold.number()) if threshold else Assertion(rubric)
    if kind in ("factuality", "model-graded-factuality"):
        return Assertion(f"The answer does not disagree with this: {value.text()}")
    if kind == "equals":
        return Assertion(
            f"The answer is the JSON {excerpt(value.value)}", "answer_json", {"equal_to": value.value}
        )
    if kind in ("is-json", "contains-json"):
        schema = parse_yaml(value.value, "the schema") if isinstance(value.value, str) else value.value
        claim = "The answer is JSON" if kind == "is-json" else "The answer holds JSON"
        claim += " that fits the schema" if schema else ""
        return Assertion(claim, "answer_json", {"schema": schema, "anywhere": kind == "contains-json"})
    if kind == "word-count":
        least, most = (value["min"], value["max"]) if isinstance(value.value, dict) else (value, value)
        claim = f"The answer has {least.number(0):g} to {most.text('any number of')} words"
        return Assertion(claim, "answer_length", {"least": least.number(0), "most": most.optional_number()})
    if kind == "latency":
        return Assertion(
            f"At most {threshold.number() / 1000:g} seconds",
            "max_seconds",
            {"limit": threshold.number() / 1000},
        )
    raise Unsupported(f'the assertion "{excerpt(kind)}" is not supported')
