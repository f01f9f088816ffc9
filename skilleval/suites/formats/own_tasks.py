"""Of another tool's tasks, those that are one skill's, as its suite."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from skilleval.project.errors import Finding
from skilleval.project.files import digest_value
from skilleval.skills.skill import Skill
from skilleval.suites.assertions import with_unique_labels
from skilleval.suites.formats.task import Task
from skilleval.suites.formats.written import Unsupported
from skilleval.suites.merging import merge_suites
from skilleval.suites.place import Place, UnusableInput
from skilleval.suites.suite import Assertion, Case, SkippedCase, Suite, TriggerQuery
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.values import excerpt

# A line shorter than this may well be in a prompt by chance.
_TELLING_LINE = 30
_FEWEST_PASTED_LINES = 3


def suite_of(tasks: Sequence[Task], start: Path, files: SuiteFiles) -> Suite:
    entry, shown = files.entry, files.shown(start)
    share = dict(zip((path.resolve() for path in entry.suite_files), entry.shares, strict=False)).get(start)
    others: list[Task] = []
    if share:
        tasks, queries = [task for task in tasks if task.key in share.tasks], list(share.queries)
    else:
        others = [task for task in tasks if _is_for_others(task, files)]
        tasks = [task for task in tasks if not _is_for_others(task, files)]
        tasks = [task.as_routing() if _is_own(task.expected_name, files) else task for task in tasks]
        queries = [
            (routing.prompt, routing.should_load)
            for task in tasks
            for routing in task.routing
            if routing.skill is None or _is_own(routing.skill, files)
        ]
    suite = merge_suites([_suite_of_task(task, shown, files) for task in tasks])
    return replace(
        suite,
        trigger_queries=tuple(
            TriggerQuery(prompt.strip(), wanted) for prompt, wanted in dict.fromkeys(queries)
        ),
        findings=(*dict.fromkeys(suite.findings), *_left_for_others(others, shown)),
    )


def _is_for_others(task: Task, files: SuiteFiles) -> bool:
    """A skill at a repository's root holds the suites of the skills below it too."""
    folders = [Path(name) for name in task.skills if os.path.isabs(name)]
    are_below = (files.folder in each.parents and (each / "SKILL.md").is_file() for each in folders)
    return bool(folders) and all(are_below) and not any(_is_own(each.name, files) for each in folders)


def _left_for_others(tasks: Sequence[Task], shown: str) -> list[Finding]:
    if not tasks:
        return []
    cure = 'list the file under that skill\'s "suites" in evals/skill-registry.json'
    message = f"its tasks for {Path(tasks[0].skills[0]).name} are not this skill's; to run them, {cure}"
    return [Finding("warning", "unassigned-tasks", message, shown)]


def _is_own(named: str | None, files: SuiteFiles) -> bool:
    if named is None or files.skill.members:
        return False
    return named == str(files.folder) or named.rpartition(":")[2] in (files.skill.name, files.folder.name)


def _suite_of_task(task: Task, shown: str, files: SuiteFiles) -> Suite:
    findings = list(task.findings)
    if not task.is_case:
        return Suite(findings=tuple(findings))
    if any(
        not each.should_load and (each.skill is None or _is_own(each.skill, files)) for each in task.routing
    ):
        message = (
            f'case "{excerpt(task.id)}" should not trigger the skill, so its other checks are not graded'
        )
        return Suite(findings=(Finding("info", "trigger-only", message, shown),))
    counted, reason = Suite(written_cases=1, written_assertions=len(task.assertions)), task.skipped
    if task.case and not reason:
        try:
            return replace(
                counted, cases=(_finished(task, task.case, shown, files),), findings=tuple(findings)
            )
        except (Unsupported, UnusableInput) as problem:
            reason = str(problem)
            findings.append(
                Finding("warning", "case-skipped", f'case "{excerpt(task.id)}" is skipped: {reason}', shown)
            )
    return replace(counted, skipped=(SkippedCase(task.id, reason or ""),), findings=tuple(findings))


def _finished(task: Task, case: Case, shown: str, files: SuiteFiles) -> Case:
    if not any(assertion.kind != "unsupported" and assertion.weight for assertion in task.assertions):
        raise Unsupported("none of its checks can be graded" if task.assertions else "it has no checks")
    for skill in files.skill.skills:
        case = _without_text_of(skill, case)
    own = {files.folder, *(member.resolve() for member in files.entry.members)}
    others = [
        Path(name) for name in task.skills if os.path.isfile(f"{name}/SKILL.md") and os.path.isabs(name)
    ]
    companions = (
        tuple(files.companion(folder) for folder in dict.fromkeys(others) if folder not in own)
        if own.intersection(others)
        else ()
    )
    assertions = with_unique_labels(_summed(task.assertions), Place(shown))
    return replace(case, assertions=assertions, world=replace(case.world, companions=companions))


def _summed(assertions: Sequence[Assertion]) -> list[Assertion]:
    """A check that is written twice is graded once, with both its weights."""
    distinct: dict[str, Assertion] = {}
    for assertion in assertions:
        key = digest_value([assertion.identity, assertion.arm])
        earlier = distinct.get(key)
        distinct[key] = replace(earlier, weight=earlier.weight + assertion.weight) if earlier else assertion
    return list(distinct.values())


def _without_text_of(skill: Skill, case: Case) -> Case:
    """A prompt that has the skill pasted in would hand it to the baseline."""
    lines = {line for line in map(str.strip, skill.body.split("\n")) if len(line) >= _TELLING_LINE}

    def cleaned(text: str) -> str:
        for pasted in filter(None, (skill.text.strip(), skill.body.strip() if lines else "")):
            text = text.replace(pasted, "")
        if sum(line in text for line in lines) >= max(len(lines) / 2, _FEWEST_PASTED_LINES):
            raise Unsupported("its prompt holds most of the skill's text, which the baseline must not see")
        return text.strip()

    if not (prompt := cleaned(case.prompt)):
        raise Unsupported("its prompt is the skill's own text, and asks for nothing")
    return replace(
        case,
        prompt=prompt,
        history=tuple(replace(turn, content=cleaned(turn.content)) for turn in case.history),
        world=replace(case.world, system_prompt=cleaned(case.world.system_prompt or "") or None),
    )
