"""The word lists in `vocabulary.toml`."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def word_lists(table: str) -> dict[str, frozenset[str]]:
    """One table's lists by name, in the file's order."""
    tables = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))
    return {name: frozenset(words.split()) for name, words in tables[table].items()}
