"""Prompts are Jinja files in a package's `prompts/` folder."""

import threading
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment

# Or each thread of a build's first wave loads the same template.
_loading = threading.Lock()


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from skilleval.project.template_cache import TemplateCache

    return Environment(
        bytecode_cache=TemplateCache(),
        loader=PackageLoader("skilleval", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def render_prompt(package: str | None, template: str, /, **values: object) -> str:
    folder = "/".join(str(package).split(".")[1:])
    with _loading:
        loaded = _environment().get_template(f"{folder}/prompts/{template}")
    return loaded.render(values).strip()
