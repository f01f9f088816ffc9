"""One HTML file with its style and script inside, under a policy that lets no other script run."""

import base64
import hashlib
from functools import cache

from markupsafe import Markup
from msgspec import Struct

from skilleval.reports.escaping import embedded_json
from skilleval.reports.rendering import render, template_text


class Layout(Struct, frozen=True):
    """What a page is put together from, by names in `templates/`."""

    template: str
    styles: tuple[str, ...]
    scripts: tuple[str, ...]
    """Joined into one module, in this order."""
    calls_server: bool = False


def render_page(layout: Layout, data: object, **values: object) -> str:
    """`data` is put in the page as JSON."""
    return render(f"{layout.template}.html.j2", **_frame(layout), data=Markup(embedded_json(data)), **values)


@cache
def _frame(layout: Layout) -> dict[str, Markup]:
    style = "\n".join(template_text(f"styles/{name}.css") for name in ("page", *layout.styles))
    script = "\n".join(template_text(f"scripts/{name}.js") for name in ("page", *layout.scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = [
        "default-src 'none'",
        # The page's script may load its attachments.
        f"script-src 'sha256-{digest}' 'strict-dynamic'",
        # The frame that shows a run's HTML is under this policy too, and needs its own styles.
        "style-src 'unsafe-inline'",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
        *(["connect-src 'self'"] if layout.calls_server else []),
    ]
    return {"style": Markup(style), "script": Markup(script), "policy": Markup("; ".join(policy))}
