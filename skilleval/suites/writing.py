"""A Suite's cases and queries in skilleval's own format, which `suite.schema.json` describes."""

from typing import Any

import msgspec

from skilleval.suites.assertions import default_label
from skilleval.suites.suite import Assertion, Case, Suite


def suite_document(suite: Suite) -> dict[str, Any]:
    """Input files are written inline, so they have to be text."""
    queries = [
        _filled({"query": query.query, "should_trigger": query.should_trigger, "split": query.split})
        for query in suite.trigger_queries
    ]
    return _filled({"evals": [_case(case) for case in suite.cases], "trigger_queries": queries})


def _case(case: Case) -> dict[str, Any]:
    return _filled(
        {
            "id": case.id,
            "prompt": case.prompt,
            "expected_output": case.expected_output,
            "files": [{"path": file.path, "content": file.content.decode()} for file in case.files],
            "assertions": [_assertion(assertion) for assertion in case.assertions],
            "split": case.split,
            "history": msgspec.to_builtins(list(case.history)),
            "replies": list(case.replies),
            "setup": case.setup,
        }
    )


def _assertion(assertion: Assertion) -> str | dict[str, Any]:
    if assertion.kind == "prose":
        return assertion.text
    fields = dict(assertion.params)
    if "limit" in fields:
        fields["value"] = fields.pop("limit")
    if assertion.kind != "contains_any" and (values := fields.pop("values", None)):
        fields = {"value": values[0] if len(values) == 1 else values, **fields}
    is_labelled = assertion.judged or assertion.text != default_label(assertion.kind, assertion.params)
    return {"type": assertion.kind, **fields, **({"text": assertion.text} if is_labelled else {})}


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, "", [])}
