"""The arms of a comparison."""

from skilleval.analysis.runs import OLD_SKILL, PLACEBO, WITH_SKILL, WITHOUT_SKILL
from skilleval.evaluation.harness import Arm
from skilleval.skills.skill import Skill

# Statements with no advice in them, so that they change the prompt's length and nothing else.
_NEUTRAL_TEXT = """\
# Background

A year has twelve months, and most years have 365 days. Rivers flow downhill, and many end in the sea. \
Granite forms where molten rock cools slowly. Oak trees grow from acorns and can live for centuries.

The tide rises and falls about twice a day. Clouds are made of small drops of water or crystals of ice. \
Sand is rock that wind and water have worn down. Many birds travel south before the winter.

Copper turns green after years in damp air. The moon always shows the same side to the earth. \
Moss grows well in shade. Lakes warm and cool more slowly than the land around them.

"""


def placebo_for(skill: Skill) -> Skill:
    """Neutral text that depends on the length of the skill's body (a bundle's bodies) alone."""
    length = sum(len(each.body.strip().encode()) for each in skill.skills)
    body = (_NEUTRAL_TEXT * (length // len(_NEUTRAL_TEXT) + 1))[:length]
    name, description = "background-notes", "General background notes. Use for any task."
    return Skill(name, description, body, header=f"---\nname: {name}\ndescription: {description}\n---\n")


def paired_arms(skill: Skill, placebo: bool = False, old: Skill | None = None) -> list[Arm]:
    return [
        Arm(WITH_SKILL, skill),
        Arm(WITHOUT_SKILL, None),
        *([Arm(PLACEBO, placebo_for(skill))] if placebo else []),
        *([Arm(OLD_SKILL, old)] if old else []),
    ]
