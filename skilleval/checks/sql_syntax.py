"""Whether a text is SQL. sqlglot reads much that no database would, so its tree is checked as well."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from skilleval.checks.verdict import listed

_DIALECTS = ("postgres", "mysql", "sqlite", "tsql", "bigquery")
_OBJECT = (
    "table|view|index|schema|database|sequence|function|proc|procedure|trigger|type|domain|extension|policy|role"
    "|user|login|group|rule|event|server|publication|subscription|aggregate|operator|cast|collation|language"
    "|statistics|synonym|tablespace|privileges|system|search|wrapper|model|owned|routine|partition|fulltext"
)
# What sqlglot cannot parse, it keeps as a command. These must at least begin as statements do.
_COMMAND_OPENINGS = {
    "CREATE": rf"(?:\S+\s+){{0,6}}(?:{_OBJECT})\s+\S",
    "DROP": rf"(?:\S+\s+){{0,2}}(?:{_OBJECT})\s+\S",
    "ALTER": rf"(?:\S+\s+){{0,2}}(?:{_OBJECT})\s+\S+\s+\S",
    "EXPLAIN": r".*\b(?:select|insert|update|delete|merge|execute|create)\b",
}


def check_sql(text: str) -> None:
    """Raises ValueError unless it is valid in some common dialect."""
    problems = []
    for dialect in _DIALECTS:
        if (problem := next(_problems(text, dialect), None)) is None:
            return
        problems.append(problem)
    raise ValueError(problems[0])


def _problems(text: str, dialect: str) -> Iterator[str]:
    import sqlglot
    from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        statements = [found for found in sqlglot.parse(text, dialect) if found and found.key != "semicolon"]
        tokens = sqlglot.tokenize(text, dialect)
    except Exception as error:  # On odd text sqlglot raises more than its own errors.
        first = next(iter(getattr(error, "errors", ())), None)
        place = first and f"line {first['line']} goes wrong at {listed([first['highlight']])}"
        yield place or "it cannot be parsed"
        return
    if not statements:
        yield "it holds no statement"
    for statement in statements:
        # Two English words parse as a column and its alias, and any text after "Show" as a command.
        is_words = isinstance(statement, exp.Condition | exp.Alias | exp.Aliases | exp.Tuple | exp.Star)
        if is_words or (isinstance(statement, exp.Command) and tokens[-1].text != ";"):
            yield "it is not a statement"
        yield from filter(None, map(_lack, statement.walk()))
    yield from _stray_marks([(token.token_type.name, token.text) for token in tokens], dialect)


def _lack(node: Any) -> str | None:
    """What a part of a statement is missing."""
    has = {name.rstrip("_") for name, value in node.args.items() if value}
    if node.key == "select" and "expressions" not in has:
        return "a SELECT has no columns"
    if (
        node.key == "select"
        and "from" not in has
        and any(each.unalias().is_star for each in node.expressions)
    ):
        return "SELECT * has no FROM"
    if node.key == "alias" and node.this.is_star and node.this.key in ("star", "column"):
        return "* cannot be given a name"
    if node.key == "command" and (opening := _COMMAND_OPENINGS.get(node.name.upper())):
        is_sound = re.match(opening, node.text("expression").strip(), re.IGNORECASE | re.DOTALL)
        return None if is_sound else f"it is not clear what to {node.name.upper()}"
    if node.key == "group" and not has:
        return "a GROUP BY names nothing"
    is_a_statement = node.key in ("update", "insert") and node.parent is None
    if is_a_statement and not has & {"expressions", "expression", "default", "source"}:
        return f"an {node.key.upper()} gives no values"
    if is_a_statement and node.key == "update" and any(each.key != "eq" for each in node.expressions):
        return "a SET has no ="
    return None


def _stray_marks(tokens: list[tuple[str, str]], dialect: str) -> Iterator[str]:
    ends = {"COMMA", "WHERE", "GROUP_BY", "ORDER_BY", "HAVING", "LIMIT", "SEMICOLON", "END OF TEXT"}
    # BigQuery alone allows a comma after the last column.
    ends |= set() if dialect == "bigquery" else {"FROM", "R_PAREN"}
    for (kind, text), (following, _) in zip(tokens, [*tokens[1:], ("END OF TEXT", "")], strict=False):
        if kind == "UNKNOWN" or (kind == "VAR" and "`" in text):
            yield f"a stray {text[:20]}"
        if (
            kind in ("COMMA", "ALIAS", "ON", "IN")
            and following in ends
            and not (kind == "ON" and following != "WHERE")
        ):
            yield f"nothing follows {text}"
        if kind == "SELECT" and following == "COMMA":
            yield "a comma comes before the first column"
