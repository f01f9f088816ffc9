"""Pre-flight: all that can be said of a skill and its suite before any model is called."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from skilleval.preflight.claims import check_claims
from skilleval.preflight.dependencies import Needs, check_dependencies
from skilleval.preflight.links import check_links
from skilleval.preflight.outline import Line, outline
from skilleval.preflight.placeholders import check_placeholders
from skilleval.preflight.report import Preflight, TokenBudget
from skilleval.preflight.rules import check_rule_cases
from skilleval.preflight.shape import check_shape
from skilleval.preflight.skill_type import DATA_FETCH, category, data_statements, skill_type
from skilleval.preflight.specification import check_specification
from skilleval.preflight.suite_review import review_suite
from skilleval.preflight.tooling import Tooling, check_tooling
from skilleval.preflight.unmet_needs import check_needs, check_network
from skilleval.project.errors import Finding
from skilleval.project.sandbox_settings import Grants
from skilleval.project.tokens import estimate_tokens
from skilleval.skills.skill import Member, Skill
from skilleval.suites.suite import Suite

FLAGS = (
    "dependency-gated",
    "missing-tools",
    "phantom-tooling",
    "unsubstantiated-claims",
    "reference-manual",
    "library-as-skill",
)
"""A skill has a flag when it has a finding of that rule."""
_LEVELS = ("error", "warning", "info")
_MOST_OF_A_RULE = 25


class _CheckedText(Struct, frozen=True):
    """Of one SKILL.md."""

    lines: list[Line]
    tooling: Tooling
    needs: Needs
    findings: tuple[Finding, ...]


def run_preflight(
    path: str,
    skill: Skill,
    suite: Suite,
    grants: Grants | None = None,
    tier: str | None = None,
    folder: Path | None = None,
) -> Preflight:
    """`path` is how the report names the skill. With no `grants`, a credential need only be set.

    `folder`, where the skill is on disk, lets the checks see its name, its eval files and its surroundings.
    """
    parts = [_check_member(member, skill, suite, grants, folder) for member in skill.members] or [
        _check_text(skill, suite, grants, folder, (folder.resolve() if folder else Path(path)).name)
    ]
    lines = [line for part in parts for line in part.lines]
    shipped = tuple(name for part in parts for name in part.tooling.shipped)
    phantoms = tuple(name for part in parts for name in part.tooling.phantoms)
    kind, kind_reason = skill_type(skill, lines, (*shipped, *phantoms))
    category_name, category_reason = category(skill)
    freshness, fallback = data_statements(lines) if category_name == DATA_FETCH else (None, None)
    findings = (
        *(finding for part in parts for finding in part.findings),
        *(_unstated(skill, freshness, fallback) if category_name == DATA_FETCH else ()),
        *suite.findings,
        *check_rule_cases(skill, suite, tier, folder),
        *review_suite(skill, suite, lines),
        *check_network(suite.cases, grants),
    )
    gated_reasons = dict.fromkeys(part.needs.gated_reason for part in parts if part.needs.gated_reason)
    rules = {finding.rule for finding in findings}
    return Preflight(
        path=path,
        name=skill.name,
        description=skill.description,
        cases=suite.written_cases,
        assertions=suite.written_assertions,
        trigger_queries=len(suite.trigger_queries),
        flags=tuple(flag for flag in FLAGS if flag in rules),
        findings=tuple(sorted(_abridged(findings), key=lambda finding: _LEVELS.index(finding.level))),
        tokens=_token_budget(skill),
        skill_type=kind,
        type_reason=kind_reason,
        category=category_name,
        category_reason=category_reason,
        dependencies=tuple(dict.fromkeys(need for part in parts for need in part.needs.dependencies)),
        data_freshness=freshness,
        data_fallback=fallback,
        phantom_paths=phantoms,
        shipped_tools=shipped,
        members=tuple(member.skill.name for member in skill.members),
        gated_reason="; ".join(gated_reasons) or None,
    )


def _check_text(
    skill: Skill,
    suite: Suite,
    grants: Grants | None,
    folder: Path | None,
    folder_name: str,
    bundle: Skill | None = None,
) -> _CheckedText:
    lines = outline(skill)
    tooling = check_tooling(skill, lines, folder, (bundle.tree if bundle else skill.plugin_files))
    needs = check_dependencies(skill, suite.cases, lines, grants)
    findings = (
        *skill.findings,
        *check_specification(skill, folder_name),
        *check_links(skill, lines, folder),
        *tooling.findings,
        *needs.findings,
        *check_needs(skill, suite.cases, lines, needs.dependencies, None if bundle else folder),
        *check_placeholders(skill, suite, lines, in_bundle=bool(bundle)),
        *check_claims(skill, lines),
        *check_shape(skill, lines),
    )
    return _CheckedText(lines, tooling, needs, findings)


def _check_member(
    member: Member, bundle: Skill, suite: Suite, grants: Grants | None, root: Path | None
) -> _CheckedText:
    folder = root / member.folder if root else None
    checked = _check_text(member.skill, suite, grants, folder, Path(member.folder).name, bundle)
    findings = (replace(each, file=Path(member.folder, each.file).as_posix()) for each in checked.findings)
    return replace(checked, findings=tuple(findings))


def invalid_preflight(path: str, name: str, cause: str) -> Preflight:
    return Preflight(path=path, name=name, findings=(Finding("error", "invalid", cause),), invalid=cause)


def _abridged(findings: Sequence[Finding]) -> Iterator[Finding]:
    by_rule: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        by_rule[finding.level, finding.rule].append(finding)
    for alike in by_rule.values():
        yield from alike[:_MOST_OF_A_RULE]
        if rest := alike[_MOST_OF_A_RULE:]:
            yield Finding(rest[0].level, rest[0].rule, f"and {len(rest):,} more like these", rest[0].file)


def _token_budget(skill: Skill) -> TokenBudget:
    return TokenBudget(
        always_loaded=sum(estimate_tokens(f"{each.name}: {each.description}") for each in skill.skills),
        on_trigger=sum(estimate_tokens(each.body) for each in skill.skills),
        on_demand=sum(
            estimate_tokens(text) for each in skill.skills for file in each.files if (text := file.text)
        ),
    )


def _unstated(skill: Skill, freshness: str | None, fallback: str | None) -> Iterator[Finding]:
    if freshness is None:
        message = "a data skill should say how fresh its data is, and this one does not"
        yield Finding("info", "data-freshness", message, skill.file_name)
    if fallback is None:
        message = "a data skill should say what to do when its source fails, and this one does not"
        yield Finding("info", "data-fallback", message, skill.file_name)
