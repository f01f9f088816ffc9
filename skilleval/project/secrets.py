"""Keeping credentials out of everything that is stored or shown."""

import os
import re
from collections.abc import Iterable

MASK = "[redacted]"
_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# Masking a shorter value, such as a local server's "none", would mangle ordinary words.
_SHORTEST_SECRET = 8


def secret_values(also_named: Iterable[str | None] = ()) -> list[str]:
    """The values of variables that look like credentials or are named here, longest first."""
    names = {*filter(_SECRET_NAME.search, os.environ), *filter(None, also_named)}
    values = {os.environ.get(name, "").strip() for name in names}
    return sorted((value for value in values if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)


def redact_bytes(content: bytes, also_named: Iterable[str | None] = ()) -> bytes:
    """Makes no copy of content that holds no secret."""
    for value in secret_values(also_named):
        content = content.replace(value.encode(errors="replace"), MASK.encode())
    return content


def redact(text: str, also_named: Iterable[str | None] = ()) -> str:
    for value in secret_values(also_named):
        text = text.replace(value, MASK)
    return text
