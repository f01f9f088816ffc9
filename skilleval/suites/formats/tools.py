"""The formats of other tools that come with skilleval."""

from typing import Any

FORMATS: tuple[Any, ...] = ()
