"""Where an answer comes closest to what a typed check sought. It is evidence for advice, never a verdict."""

from difflib import get_close_matches

_MOST_PIECES = 2_000
_LONGEST_PIECE = 500


def near_miss(sought: str, answer: str) -> str | None:
    """Words that differ from those sought by little, such as a misspelling."""
    words, length = answer.split()[:_MOST_PIECES], len(sought.split())
    phrases = {" ".join(words[at : at + length]).strip(".,;:") for at in range(len(words))}
    return next(iter(get_close_matches(sought, sorted(phrases - {sought}), 1, 0.85)), None)


def differing_lines(sought: str, failed: str, passed: str) -> tuple[str, str] | None:
    """The line of a passing answer that has what was sought, after its counterpart in a failed one."""
    right = next((line for line in _lines(passed) if sought.casefold() in line.casefold()), None)
    wrong = get_close_matches(right, _lines(failed), 1, 0.4) if right else []
    return (wrong[0], right) if wrong and right else None


def _lines(answer: str) -> list[str]:
    return [line.strip()[:_LONGEST_PIECE] for line in answer.splitlines()[:_MOST_PIECES]]
