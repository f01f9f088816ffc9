"""What a judge is given to measure a run against, beside the assertions."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from skilleval.project.files import File
from skilleval.skills.skill import Skill
from skilleval.suites.skill_only import PROGRAM_ENDINGS, is_named
from skilleval.suites.suite import Assertion


def skill_texts(skill: Skill | None, assertions: Sequence[Assertion], asked_for: bool = False) -> list[File]:
    """The skill's texts that the assertions name, or all of them where the judge has asked.

    Naming saves the judge from asking, and decides nothing else. Frontmatter is left out, so that a new
    description has nothing judged again.
    """
    if skill is None:
        return []
    text = "\n".join(assertion.text for assertion in assertions)
    speaks_of_it = asked_for or is_named("skill", text) or ("-" in skill.name and is_named(skill.name, text))
    bodies = [File(f"{each.name}/SKILL.md", each.body.encode()) for each in skill.skills if speaks_of_it]
    return bodies + [
        file
        for file in skill.tree
        if (name := PurePosixPath(file.path).name) != "SKILL.md" and not name.endswith(PROGRAM_ENDINGS)
        if (asked_for or is_named(name, text)) and file.text
    ]
