"""Make for agent skills. `evaluate`, `lint` and `load` are the way in from Python: see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "Evaluation",
    "Evaluations",
    "LintResult",
    "UserError",
    "evaluate",
    "lint",
    "list_cases",
    "load",
]

if TYPE_CHECKING:
    from skilleval.api.evaluations import Evaluation, Evaluations, evaluate, list_cases, load
    from skilleval.api.linting import LintResult, lint
    from skilleval.project.errors import UserError
else:
    _HOMES = {"UserError": "project.errors", "lint": "api.linting", "LintResult": "api.linting"}

    def __getattr__(name: str) -> object:
        """Imported on first use, since every command imports this package."""
        if name not in __all__:
            raise AttributeError(f"module 'skilleval' has no attribute {name!r}")
        return getattr(import_module(f"skilleval.{_HOMES.get(name, 'api.evaluations')}"), name)

    def __dir__() -> list[str]:
        return __all__
