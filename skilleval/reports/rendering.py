"""Jinja templates in which every value is escaped for the format, unless a filter has done so."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from markupsafe import Markup

from skilleval.reports import escaping, formatting

if TYPE_CHECKING:
    from jinja2 import Environment


def _as_markup(escape: Callable[..., str]) -> Callable[..., Markup]:
    def apply(value: object, *options: object) -> Markup:
        return value if isinstance(value, Markup) else Markup(escape(str(value), *options))

    return apply


def _xml_value(value: object) -> object:
    return escaping.xml_characters(value) if type(value) is str else value


@cache
def _environment(markdown: bool) -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from skilleval.project.template_cache import TemplateCache

    environment = Environment(
        bytecode_cache=TemplateCache(),
        loader=PackageLoader("skilleval.reports"),
        undefined=StrictUndefined,
        autoescape=True,
        finalize=_as_markup(escaping.markdown_text) if markdown else _xml_value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    for escape in (escaping.markdown_text, escaping.markdown_cell, escaping.fenced):
        environment.filters[escape.__name__] = _as_markup(escape)
    environment.filters["embedded_json"] = lambda value: Markup(escaping.embedded_json(value))
    environment.filters.update(formatting.FILTERS)
    return environment


def render(template: str, /, **values: object) -> str:
    """Fill a file of `templates/`. One named `*.md.j2` is Markdown; any other is HTML or XML."""
    return _environment(template.endswith(".md.j2")).get_template(template).render(values)


def template_text(name: str) -> str:
    return (files("skilleval.reports") / "templates" / name).read_text(encoding="utf-8")
