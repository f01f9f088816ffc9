"""What a skill seems to need and its suite does not give, with the lines that would give it.

These are read from the skill's words, so they only warn.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from skilleval.preflight.libraries import npm_packages, package_name, python_packages
from skilleval.preflight.outline import Line
from skilleval.preflight.report import Dependency
from skilleval.preflight.vocabulary import word_lists
from skilleval.project.errors import Finding
from skilleval.project.sandbox_settings import Grants
from skilleval.skills.folder import SKILL_FILE
from skilleval.skills.skill import Skill
from skilleval.suites.companions import linked_folders
from skilleval.suites.suite import Case

_MOST_NAMED = 12
_TOOL = re.compile(r"\bmcp__([A-Za-z0-9-]+(?:_[A-Za-z0-9-]+)*)__[\w-]*\w")
_MCP = re.compile(r"\b(?:use|using|call|via|through|requires?)\b[^.]{0,40}\bmcp\b")
_SKILL_NAME = re.compile(
    r"(?<![\w./-])(?:[\w-]+:|/)?([a-z0-9]+(?:-[a-z0-9]+)+|(?<=[`:])[a-z0-9]+|[a-z0-9]+(?= skill))\b"
)
_HANDED_OVER = re.compile(r"\b(?:use|invoke|load) [`*]*(?:[\w-]+:|/)?([a-z0-9]+(?:-[a-z0-9]+)+)")
_ASKING_CUES = ("ask", "one question", "wait for", "interview", "用户", "ユーザー")
_ASKS = re.compile(
    r"askuserquestion|ask_user|\bone question (?:at a time|per )"
    r"|\bone (?:question )?at a time\b[^.]*\bask|\bask\b[^.]{0,40}\bat a time\b"
    r"|(?<!n't )(?<!not )(?<!never )\b(?:ask|interview) (?:the |your )?(?:user|human)\b|\bask clarifying\b"
    r"|\bwait for (?:the )?(?:user|their|approval|confirmation)|询问用户|向用户提问|ユーザーに(?:質問|確認)"
)


def check_needs(
    skill: Skill,
    cases: Sequence[Case],
    lines: Sequence[Line],
    needs: Sequence[Dependency],
    folder: Path | None,
) -> Iterator[Finding]:
    """A need counts as met once any case meets it, since not every case takes every path through a skill."""
    found = [
        *_siblings(skill, cases, lines, folder),
        *_tools(skill, cases, lines),
        *_user(skill, cases, lines),
    ]
    if not any(case.world.environment.needs_container for case in cases):
        found += [*_libraries(skill, cases, lines), *_programs(skill, needs)]
    for rule, message, line in found:
        yield Finding("warning" if cases else "info", rule, message, skill.file_name, line)


def check_network(cases: Sequence[Case], grants: Grants | None) -> Iterator[Finding]:
    """Worth knowing first, since a grant that comes later has every run bought again."""
    if grants and not grants.network and any(case.world.environment.wants_network for case in cases):
        message = (
            "its suite expects the network, and runs and checks have none; if they need it, add "
            '"network": true to its "grants" in evals/models.json now, since that runs its cases again'
        )
        yield Finding("warning", "needs-network", message)


_Need = tuple[str, str, int | None]


def _listed(names: Sequence[str]) -> str:
    return json.dumps(list(names[:_MOST_NAMED]), ensure_ascii=False)


def _libraries(skill: Skill, cases: Sequence[Case], lines: Sequence[Line]) -> Iterator[_Need]:
    for key, used in (("python", python_packages(skill, lines)), ("npm", npm_packages(skill, lines))):
        given = {package_name(name) for case in cases for name in getattr(case.world.environment, key)}
        if lacking := [name for name in used if name not in given]:
            message = (
                f"the skill uses {', '.join(lacking[:_MOST_NAMED])}, which no case installs; runs have no "
                f'network, so add "environment": {{"{key}": {_listed(lacking)}}} to the suite'
            )
            yield "needs-library", message, None


def _programs(skill: Skill, needs: Sequence[Dependency]) -> Iterator[_Need]:
    """Those that the frontmatter declares have the flag `missing-tools` instead."""
    lacking = [need.name for need in needs if need.kind == "program" and not need.present]
    lacking = [
        name for name in lacking if name not in (*skill.requires.programs, *skill.requires.any_programs)
    ]
    lacking = [name for name in lacking if name not in word_lists("lines")["installers"]]
    if lacking:
        yield (
            "needs-program",
            f"the skill runs {', '.join(lacking[:_MOST_NAMED])}, {program_cure(lacking[0])}",
            None,
        )


def program_cure(name: str) -> str:
    return (
        'which this machine does not have on its PATH; install it, or add "environment": {"image": …} '
        f'or "mocks": {{"commands": {{"{name}": "evals/mocks/{name}"}}}} to the suite'
    )


def _siblings(
    skill: Skill, cases: Sequence[Case], lines: Sequence[Line], folder: Path | None
) -> Iterator[_Need]:
    likely = [
        (name, line.number)
        for line in lines
        if (is_about_skills := "skill" in line.lowered or "skill" in line.heading) or "-" in line.text[2:]
        for name in (_SKILL_NAME if is_about_skills else _HANDED_OVER).findall(line.lowered)
    ]
    if not (folder and likely):
        return
    parent = (folder := folder.resolve()).parent
    had = {companion.skill.name for case in cases for companion in case.world.companions}
    had |= {skill.name, folder.name, *(path.rpartition("/")[2] for path in linked_folders(skill))}
    named: dict[str, int] = {}
    for name, number in likely:
        if name not in had and os.path.isfile(f"{parent}/{name}/{SKILL_FILE}"):
            named[name] = number
        had.add(name)
    if named:
        message = (
            f"the skill names {', '.join(list(named)[:_MOST_NAMED])}, which no run can load; "
            f'if it depends on that, add "companions": {_listed(list(named))} to the suite'
        )
        yield "needs-sibling", message, min(named.values())


def _tools(skill: Skill, cases: Sequence[Case], lines: Sequence[Line]) -> Iterator[_Need]:
    mocked = {tool.name for case in cases for tool in case.world.mocks.tools}
    servers = {server.name for case in cases for server in case.world.mcp_servers}
    calls = _TOOL.finditer(skill.text) if "mcp__" in skill.text else ()
    named = dict.fromkeys(found[0] for found in calls if found[1] not in servers)
    mention = next(
        (line.number for line in lines if "mcp" in line.lowered and _MCP.search(line.lowered)), None
    )
    lacking = [name for name in named if name not in mocked]
    if lacking or (mention and not (mocked or servers)):
        mock = json.dumps(
            {"name": [*lacking, "mcp__server__tool"][0], "description": "…", "returns": "…"},
            ensure_ascii=False,
        )
        message = (
            f"the skill calls {', '.join(lacking[:_MOST_NAMED]) or 'MCP tools'}, which no case provides; "
            f'add "mocks": {{"tools": [{mock}]}} or "mcp_servers" to the suite'
        )
        yield "needs-tool", message, None if lacking else mention


def _user(skill: Skill, cases: Sequence[Case], lines: Sequence[Line]) -> Iterator[_Need]:
    if any(case.replies or case.world.user or case.world.turns for case in cases):
        return
    cues = [*filter(skill.body.lower().__contains__, _ASKING_CUES)]
    likely = (line for line in lines for cue in cues if cue in line.lowered and not line.block)
    if asking := next((line for line in likely if _ASKS.search(line.lowered)), None):
        message = (
            "the skill asks its user questions, and in every case the user is away; "
            'add "user": "who you are, and what you know and want" or "replies": ["…"] to a case'
        )
        yield "needs-user", message, asking.number
