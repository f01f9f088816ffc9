"""Patterns written for JavaScript, as the `regex` module must be given them."""

import re

_LITERAL = re.compile(r"/((?:\\.|\[(?:\\.|[^]\\])*\]|[^/\\\[])+)/([dgimsuvy]*)", re.DOTALL)
_PIECE = re.compile(
    r"\\u(?P<high>[dD][89abAB]\w\w)\\u(?P<low>[dD][c-fC-F]\w\w)|\\u\{(?P<point>[0-9a-fA-F]{1,6})\}"
    r"|\\k<(?P<group>\w+)>|\\c(?P<control>[A-Za-z])|\\[pPN]\{[^{}]*\}|(?P<brace>\{(?=[^{}]*[a-z]))"
    r"|\[\^?\]|\\.|.",
    re.DOTALL,
)
_WORD = "A-Za-z0-9_"
_IN_A_CLASS = {r"\d": "0-9", r"\w": _WORD}
_OUTSIDE = {
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": f"[{_WORD}]",
    r"\W": f"[^{_WORD}]",
    r"\b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
    r"\B": f"(?:(?<=[{_WORD}])(?=[{_WORD}])|(?<![{_WORD}])(?![{_WORD}]))",
}


def split_literal(pattern: str) -> tuple[str, str] | None:
    """The body and flags of `/body/flags`. A path such as `/tmp/` has neither flags nor any syntax."""
    found = _LITERAL.fullmatch(pattern)
    if not found or len(set(found[2])) < len(found[2]):
        return None
    has_usual_flags = found[2] and set(found[2]) <= set("gimsu")
    return (found[1], found[2]) if has_usual_flags or re.search(r"[\\^$|(\[+*?]", found[1]) else None


def from_javascript(pattern: str, strictly: bool = False, multiline: bool = False) -> str:
    """Spells out what only JavaScript has. `strictly` also gives shared syntax JavaScript's meaning."""
    pieces, in_class = [], False
    for found in _PIECE.finditer(pattern):
        piece = _spelled_out(found)
        if piece in ("[^]", "[]") and not in_class:
            # In Python these open a class that holds a bracket, if a later one closes it.
            in_class = not strictly and bool(
                re.match(r"(?:\\.|[^]\[\\]|\[(?=\]))*\]", pattern[found.end() :])
            )
            piece = piece if in_class else r"[\s\S]" if piece == "[^]" else "(?!)"
        elif in_class:
            in_class = not found[0].endswith("]") or found[0] == r"\]"
            piece = _IN_A_CLASS.get(piece, piece) if strictly else piece
        elif piece == "[":
            in_class = True
        elif strictly:
            is_end = piece == "$" and not (multiline or re.match(r"\(\?[a-z]*m", pattern))
            piece = r"\Z" if is_end else _OUTSIDE.get(piece, piece)
        pieces.append(piece)
    return "".join(pieces)


def _spelled_out(found: re.Match[str]) -> str:
    if found["high"]:
        return re.escape(bytes.fromhex(found["high"] + found["low"]).decode("utf-16-be"))
    if found["point"]:
        return re.escape(chr(int(found["point"], 16)))
    if found["brace"]:
        # The engine would read `{s}` or `{e}` as leave to match with mistakes.
        return r"\{"
    if found["control"]:
        return f"\\x{ord(found['control']) % 32:02x}"
    return f"(?P={found['group']})" if found["group"] else found[0]
