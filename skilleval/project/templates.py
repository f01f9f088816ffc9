"""Prompts are Jinja files in a package's `prompts/` folder."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("skilleval", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def render_prompt(package: str | None, template: str, /, **values: object) -> str:
    folder = "/".join(str(package).split(".")[1:])
    return _environment().get_template(f"{folder}/prompts/{template}").render(values).strip()
