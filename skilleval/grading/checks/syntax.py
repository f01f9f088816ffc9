"""Whether a text is in a language. Each function raises ValueError with the first mistake."""

import ast
import json
import logging
import re
import warnings
from typing import Any, NoReturn

from skilleval.grading.checks.markdown import parse_blocks
from skilleval.project.errors import UserError
from skilleval.project.plain_yaml import holds_yaml_structure

_SOURCE_NAME = "<output>"
_SQL_DIALECTS = ("postgres", "mysql", "sqlite", "tsql", "bigquery")
_TABLE_RULE = re.compile(r"^ *\|(?: *:?-+:? *\|)+ *$", re.MULTILINE)
_JAMMED_HEADING = re.compile(r"^#{2,6}[^\s#]", re.MULTILINE)


def load_json(text: str) -> Any:
    def refuse(name: str) -> NoReturn:
        raise ValueError(f"{name} is not a JSON number")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def check_yaml(text: str) -> None:
    try:
        is_structured = holds_yaml_structure(text, "YAML")
    except UserError as error:
        raise ValueError(str(error).removeprefix("YAML").lstrip(",: ")) from error
    if not is_structured:
        raise ValueError("it is plain text, with no mapping or list")


def check_python(text: str) -> None:
    warnings.filterwarnings("ignore", module=_SOURCE_NAME)
    try:
        statements = ast.parse(text, _SOURCE_NAME).body
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from error
    except (RecursionError, MemoryError) as error:
        raise ValueError("it is nested too deeply") from error
    # "Done" is a Python expression too.
    if all(isinstance(line, ast.Expr) and isinstance(line.value, ast.Name) for line in statements):
        raise ValueError("it holds no code")


def check_sql(text: str) -> None:
    """Valid in any common dialect."""
    problems = []
    for dialect in _SQL_DIALECTS:
        if (problem := _sql_problem(text, dialect)) is None:
            return
        problems.append(problem)
    raise ValueError(problems[0])


def _sql_problem(text: str, dialect: str) -> str | None:
    import sqlglot
    from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        statements = [found for found in sqlglot.parse(text, dialect) if found and found.key != "semicolon"]
    except Exception as error:  # On odd text sqlglot raises more than its own errors.
        return str(error).partition("\n")[0]
    for statement in statements:
        # Two English words parse as a column and its alias, and any text after "Show" as a command.
        is_words = isinstance(statement, exp.Condition | exp.Alias | exp.Aliases | exp.Tuple | exp.Star)
        if is_words or (isinstance(statement, exp.Command) and ";" not in text):
            return "it is not a statement"
        if any(not select.expressions for select in statement.find_all(exp.Select)):
            return "a SELECT has no columns"
    return None if statements else "it holds no statement"


def check_markdown(text: str) -> None:
    """Any text is CommonMark, so this looks for markup that fails to be what it was meant as."""
    if not text.strip():
        raise ValueError("it is empty")
    for token in parse_blocks(f"{text}\n"):
        first, end = token.map or (0, 0)
        if token.type == "fence" and end - first < token.content.count("\n") + 2:
            raise ValueError(f"line {first + 1}: a code fence is never closed")
        if token.type == "inline" and _TABLE_RULE.search(token.content):
            raise ValueError(f"line {first + 1}: a table's header and rule have different numbers of columns")
        if token.type == "inline" and _JAMMED_HEADING.search(token.content):
            raise ValueError(f"line {first + 1}: a heading needs a space after its #")
