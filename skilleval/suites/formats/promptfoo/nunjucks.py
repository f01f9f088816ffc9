"""promptfoo's templates, as far as they are plain: variables, a few filters, `if` and one level of `for`."""

import json
from functools import cache
from typing import Any

from jinja2 import ChainableUndefined, TemplateError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from skilleval.project.document_limits import MEGABYTE
from skilleval.suites.formats.written import Unsupported
from skilleval.suites.values import excerpt

# Nothing here can call, or make a value larger than the variables are.
_PLAIN = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.Getattr, nodes.Getitem, nodes.Filter),
    *(nodes.If, nodes.For, nodes.Not, nodes.And, nodes.Or, nodes.Compare, nodes.Operand, nodes.CondExpr),
)
_FILTERS = {"trim", "lower", "upper", "safe", "default", "join", "length", "dump"}


def as_javascript_prints(value: Any) -> str:
    if value is None or isinstance(value, str | ChainableUndefined):
        return str(value or "")
    return ",".join(map(as_javascript_prints, value)) if isinstance(value, list) else _dump(value)


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


@cache
def _environment() -> ImmutableSandboxedEnvironment:
    environment = ImmutableSandboxedEnvironment(
        undefined=ChainableUndefined, finalize=as_javascript_prints, keep_trailing_newline=True
    )
    environment.globals.clear()
    environment.filters["dump"] = _dump
    return environment


def variables_in(template: str) -> set[str]:
    return meta.find_undeclared_variables(_parsed(template)) if _is_template(template) else set()


def render(template: str, variables: dict[str, Any]) -> str:
    if not _is_template(template):
        return template
    if "env" in variables_in(template) - variables.keys():
        raise Unsupported("its template reads your environment")
    pieces, size = [], 0
    try:
        for piece in _environment().from_string(_parsed(template)).generate(variables):
            pieces.append(piece)
            if (size := size + len(piece)) > MEGABYTE:
                raise Unsupported("its template gives more than the limit of 1 MB")
    except (TemplateError, TypeError, ValueError) as error:
        raise Unsupported(f"its template cannot be filled in: {excerpt(str(error))}") from error
    return "".join(pieces)


def _is_template(text: str) -> bool:
    return any(mark in text for mark in ("{{", "{%", "{#"))


def _parsed(template: str) -> nodes.Template:
    try:
        tree = _environment().parse(template)
        found = list(tree.find_all(nodes.Node))
    except (TemplateError, RecursionError) as error:
        raise Unsupported(f"its template cannot be read: {excerpt(str(error))}") from error
    for node in found:
        is_nested = isinstance(node, nodes.For | nodes.Filter) and _repeats_within(node)
        if (
            not isinstance(node, _PLAIN)
            or is_nested
            or (isinstance(node, nodes.Filter) and node.name not in _FILTERS)
        ):
            raise Unsupported("its template is a program, and code runs only in the sandbox")
    return tree


def _repeats_within(node: nodes.For | nodes.Filter) -> bool:
    """A loop in a loop, or a long chain of filters, could multiply the text many times over."""
    if isinstance(node, nodes.For):
        return node.find(nodes.For) is not None
    inner = [each.name for each in node.find_all(nodes.Filter)]
    return len(inner) > 2 or (node.name == "join" and "join" in inner)
