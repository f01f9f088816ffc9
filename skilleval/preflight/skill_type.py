"""A skill's type and category, each with its reason, and what a data skill says of its data."""

import re
from collections.abc import Sequence
from typing import Literal

from skilleval.preflight.outline import Line
from skilleval.preflight.vocabulary import word_lists
from skilleval.skills.skill import Skill

SkillType = Literal["capability-uplift", "encoded-preference"]
DATA_FETCH = "data-fetch"

_CODE_SHARE_OF_UPLIFT = 0.25
_PROSE_LANGUAGES = frozenset({"", "markdown", "md", "text", "txt"})
_LONGEST_STATEMENT = 240
_FRESHNESS = re.compile(
    r"\b(?:freshness|real-?time|delayed|as of|stale|last updated"
    r"|updated? (?:every|daily|hourly|weekly)|cached? for|ttl)\b|实时|延迟|时效|更新时间"
)
_FALLBACK = re.compile(
    r"\bfall(?:s|ing)?[ -]?back\b"
    r"|\b(?:if|when)\b[^.]{0,80}\b(?:fails?|unavailable|unreachable|is down|times out)\b"
    r"|降级|备用|失败时|不可用"
)


def skill_type(skill: Skill, lines: Sequence[Line], scripts: Sequence[str]) -> tuple[SkillType, str]:
    """An uplift gives the agent something that it lacks; a preference says how its author wants work done."""
    if scripts:
        return "capability-uplift", f"it works through scripts, such as {scripts[0]}"
    if tools := (*skill.requires.programs, *skill.requires.any_programs, *skill.requires.credentials):
        return "capability-uplift", f"it teaches an outside tool, and requires {tools[0]}"
    code_share = sum(line.language not in _PROSE_LANGUAGES for line in lines) / max(len(lines), 1)
    if code_share >= _CODE_SHARE_OF_UPLIFT:
        return "capability-uplift", f"{code_share:.0%} of its lines are code or commands"
    return (
        "encoded-preference",
        "it gives steps and conventions, with no script, no required tool and little code",
    )


def category(skill: Skill) -> tuple[str, str]:
    """The category whose words are most used in the description, a word of the name counting three times."""
    name = set(re.findall(r"[a-z]+", skill.name.lower()))
    description = skill.description[:2000].lower()
    used = name.union(re.findall(r"[a-z]+(?:-line)?", description))
    # Chinese has no spaces, and its words in the lists are two or three characters long.
    used.update(*(re.findall(rf"(?=([\u4e00-\u9fff]{{{size}}}))", description) for size in (2, 3)))
    matches = {category: sorted(words & used) for category, words in word_lists("categories").items()}
    points = {
        category: sum(3 if word in name else 1 for word in words) for category, words in matches.items()
    }
    # One stray word should not bring on the questions that are asked of a data skill.
    if points[DATA_FETCH] == 1:
        del points[DATA_FETCH]
    best = max(points, key=points.__getitem__)
    if not points[best]:
        return "general", "its name and description point to no category"
    return best, f"its name and description speak of {', '.join(matches[best][:4])}"


def data_statements(lines: Sequence[Line]) -> tuple[str | None, str | None]:
    """The first lines that say how fresh the data is, and what to do when the source fails."""
    return _first_statement(lines, _FRESHNESS), _first_statement(lines, _FALLBACK)


def _first_statement(lines: Sequence[Line], cue: re.Pattern[str]) -> str | None:
    for line in lines:
        if not (line.block or line.heading_level) and (cue.search(line.lowered) or cue.search(line.heading)):
            return line.text.strip(" -*>|")[:_LONGEST_STATEMENT]
    return None
