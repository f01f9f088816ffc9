"""What every check is."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from msgspec import Struct

from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.verdict import Verdict


class Spelled:
    """In a field's `Annotated`: the keys under which authors write it, the usual one first."""

    def __init__(self, *keys: str) -> None:
        self.keys = keys


Terms = Annotated[
    list[str],
    Spelled("value", "values", "phrase", "phrases", "substring", "keyword", "keywords", "terms", "section"),
]
Pattern = Annotated[str, Spelled("pattern", "content_pattern", "regex")]
Flags = Annotated[str, Spelled("flags")]
Glob = Annotated[str, Spelled("path", "glob", "file")]
Limit = Annotated[float, Spelled("value", "limit", "max")]


class Check(Struct, frozen=True):
    """A typed check. Its fields are what an author writes beside `type`, required unless defaulted."""

    kind: ClassVar[str]
    """Its `type`. Unless set, the class `ContainsAny` is `contains_any`."""
    aliases: ClassVar[dict[str, dict[str, Any]]]
    """Other names for it, each with the fields that the name implies. Not inherited."""
    value_field: ClassVar[str] = ""
    """The field that may also be written `value`."""
    accepts: ClassVar[str] = ""
    """Exactly what passes, for whoever writes cases."""
    example: ClassVar[str] = "{}"
    """Its fields as someone might write them, in JSON."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.kind = vars(cls).get("kind") or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()
        cls.aliases = vars(cls).get("aliases", {})

    def grade(self, run: FinishedRun) -> Verdict:
        """Decide with no model. May raise `Decided` or `Lacking`, and nothing else, whatever the run made."""
        raise NotImplementedError

    def doubts(self) -> Iterator[tuple[str, str]]:
        """A rule and a message for each thing that lint should say. Raises ValueError if it cannot run."""
        yield from ()

    def is_about_form(self) -> bool:
        """Whether the whole answer must have some form, which a sign-off after it would spoil."""
        return False

    def demands(self) -> list[list[str]]:
        """The texts that it must find, each met by any of its choices: to tell if a baseline could pass."""
        return []


def also(*names: str, **implied: Any) -> dict[str, dict[str, Any]]:
    """Aliases that imply the same fields."""
    return dict.fromkeys(names, implied)
