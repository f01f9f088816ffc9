"""Whether a text is in a language. Each function raises ValueError with the first mistake."""

import ast
import json
import re
import warnings
from typing import Any, NoReturn

from skilleval.documents.markdown import parse_blocks
from skilleval.project.errors import UserError
from skilleval.project.plain_yaml import holds_yaml_structure

_SOURCE_NAME = "<output>"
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
