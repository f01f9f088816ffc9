"""The parts of a page that are loaded when they are looked at, so that the page stays small.

Each is a script that hands over one string. A page opened from `file://` can load nothing else, and
what a model wrote never lies on the site as a file that a browser would run.
"""

import json
from collections.abc import Callable

from markupsafe import Markup

from skilleval.project.files import digest_bytes

LARGEST_INLINE = 16_000
INLINE_BUDGET = 1_500_000

Maker = Callable[[], str]


class Attachments:
    """`keep` is given each attachment's file name, and a function that makes its content."""

    def __init__(self, folder: str, keep: Callable[[str, Maker], None]) -> None:
        self.folder = folder
        """Their address, relative to the page."""
        self._keep = keep
        self._inline_left = INLINE_BUDGET

    def fits_inline(self, size: int) -> bool:
        """Whether a part of this size goes in the page itself. If so, its room is taken."""
        fits = size <= min(LARGEST_INLINE, self._inline_left)
        self._inline_left -= size if fits else 0
        return fits

    def attach(self, identity: str, make: Maker) -> str:
        """Returns its file name. Equal identities must make equal text, which is then made once."""
        name = f"{digest_bytes(identity.encode(errors='replace'))[:24]}.js"
        self._keep(name, lambda: f"document.currentScript.attachment = {json.dumps(make())};\n")
        return name

    def html(self, html: str) -> Markup:
        """The markup itself, or a placeholder for it."""
        return Markup(html) if self.fits_inline(len(html)) else self.later_html(html, lambda: html)

    def later_html(self, identity: str, make: Maker) -> Markup:
        return Markup('<div class="waiting" data-html="{}">Loading…</div>').format(
            self.attach(identity, make)
        )
