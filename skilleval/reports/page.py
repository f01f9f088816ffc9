"""One self-contained HTML file, under a policy that lets only its own style and script run."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from markupsafe import Markup

from skilleval.reports.escaping import embedded_json
from skilleval.reports.rendering import render


@cache
def _inline(names: tuple[str, ...]) -> tuple[Markup, str]:
    """These files as one text, and the hash by which a Content-Security-Policy allows it."""
    folder = files("skilleval.reports") / "templates"
    text = "".join((folder / name).read_text(encoding="utf-8") for name in names)
    return Markup(text), f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def render_page(name: str, data: object, *, served: bool = False, **values: object) -> str:
    """Fill `<name>.html.j2`, with `<name>.css` and `<name>.js` inside it and `data` for the script.

    A `served` page also gets the review tools, and may call the server that it came from.
    """
    parts = (name, "review") if served else (name,)
    style, style_hash = _inline(tuple(f"{part}.css" for part in ("page", *parts)))
    script, script_hash = _inline(tuple(f"{part}.js" for part in parts))
    policy = (
        f"default-src 'none'; style-src {style_hash}; script-src {script_hash}; img-src data:; "
        f"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return render(
        f"{name}.html.j2",
        policy=Markup(f"{policy}; connect-src 'self'" if served else policy),
        style=style,
        script=script,
        data=Markup(embedded_json(data)),
        served=served,
        **values,
    )
