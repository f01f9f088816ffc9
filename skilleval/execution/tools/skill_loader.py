"""`load_skill`: how an agent gets at companions and at the members of a bundle."""

from collections import defaultdict
from collections.abc import Sequence
from posixpath import relpath

from skilleval.execution.instructions import has_commands, instructions, typed_arguments
from skilleval.execution.records import Obstacle, RunSpec
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import (
    SKILL_FOLDER,
    StagedSkill,
    folders_of,
    own_relative_paths,
    staged_skills,
)
from skilleval.execution.tools.source import Action, Arguments, ToolError, ToolResult, text_tool, texts_for

LOAD_SKILL = text_tool("load_skill", "Load a skill's instructions.", name="The skill's name, as listed.")


def invoked_skills(spec: RunSpec) -> list[StagedSkill]:
    """Those whose text is in the system prompt. Of a bundle, that is the one that the prompt calls, if any.

    A model with no tools can load nothing, so it is given them all.
    """
    staged = staged_skills(spec.skill) if spec.skill else []
    if not (spec.skill and spec.skill.members and spec.tools):
        return staged
    return [each for each in staged if typed_arguments(each.skill.name, spec.prompt) is not None]


def loadable_skills(spec: RunSpec) -> list[StagedSkill]:
    members = staged_skills(spec.skill) if spec.skill and spec.skill.members else []
    companions = [
        staged
        for companion in spec.world.companions
        for staged in staged_skills(companion.skill, folders_of(companion)[0])
    ]
    listed = [*companions, *(member for member in members if member.skill.model_may_invoke)]
    return sorted({each.skill.name: each for each in listed}.values(), key=lambda each: each.skill.name)


def relative_paths_of_others(spec: RunSpec) -> dict[str, str]:
    """Where the relative paths of members and companions lead, for those that only one skill has."""
    places = defaultdict(set)
    for staged in (*invoked_skills(spec), *loadable_skills(spec)):
        for path in own_relative_paths(staged.files):
            places[path].add(f"{staged.folder}/{path}")
    unique = {path: found.pop() for path, found in places.items() if len(found) == 1}
    return {path: place for path, place in unique.items() if place != f"{SKILL_FOLDER}/{path}"}


class SkillLoader:
    def __init__(self, spec: RunSpec, bench: Workbench) -> None:
        self._spec, self._bench = spec, bench
        self._by_name = {staged.skill.name.casefold(): staged for staged in loadable_skills(spec)}

    def actions(self) -> Sequence[Action]:
        runs_commands = any(has_commands(staged.body) for staged in self._by_name.values())
        return [Action(LOAD_SKILL, self._load, "runs" if runs_commands else "reads")] if self._by_name else []

    def invoke(self, staged: StagedSkill, seconds: float) -> ToolResult:
        """The skill's instructions, for which its commands are run."""
        obstacles: list[Obstacle] = []
        own = staged.folder.startswith(f"{SKILL_FOLDER}/") or staged.folder == SKILL_FOLDER
        opened = [relpath(f"{staged.folder}/SKILL.md", SKILL_FOLDER)] if own else []

        def run(command: str) -> str:
            result, named = self._bench.shell_near_skill(command, seconds)
            obstacles.extend(self._bench.obstacles_in(command, result))
            opened.extend(named)
            return result.output.strip()

        text = instructions(staged, self._spec.prompt, run if "bash" in self._spec.tools else None)
        return ToolResult(text, opened=tuple(opened), obstacles=tuple(obstacles))

    def _load(self, given: Arguments, seconds: float) -> ToolResult:
        (name,) = texts_for(LOAD_SKILL, given)
        # Skills call each other `plugin:name` and `/name` too.
        asked = name.strip().removeprefix("/").casefold()
        if not (staged := self._by_name.get(asked) or self._by_name.get(asked.rpartition(":")[2])):
            names = ", ".join(each.skill.name for each in self._by_name.values())
            raise ToolError(f'There is no skill "{name}" to load. The skills are: {names}')
        result = self.invoke(staged, seconds)
        place = f"This skill's files are in {staged.folder}, and its relative paths start there."
        return ToolResult(f"{place}\n\n{result.text}", opened=result.opened, obstacles=result.obstacles)
