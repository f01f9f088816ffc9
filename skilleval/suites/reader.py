"""A skill's cases, trigger queries and rule cases, from the project or from its own folder."""

from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skilleval.project.documents import read_document
from skilleval.project.errors import Finding, UserError
from skilleval.project.paths import Project
from skilleval.suites.dialects import FindFiles, is_suite, read_dialect
from skilleval.suites.inputs import InputFiles
from skilleval.suites.locate import project_suite_files
from skilleval.suites.merging import merge_suites, without_repeats
from skilleval.suites.own_files import UNKNOWN_SHAPE, read_own_files
from skilleval.suites.suite import Suite


def read_suite(
    skill_folder: Path, project: Project | None = None, slug: str = "", own_cases: bool = True
) -> Suite:
    """Empty where there are no eval files. Without `own_cases`, the skill adds only its rule cases."""
    inputs = InputFiles(skill_folder, project)
    given = _read_project_file(project, slug, inputs) if project and slug else Suite()
    uses_own_cases = own_cases and not given.written_cases
    outside = set(inputs.looked_outside)
    own = read_own_files(skill_folder, inputs, strict=uses_own_cases)
    if uses_own_cases:
        outside = inputs.looked_outside
    else:
        own = _without_cases(own, given)
    # An author's own queries stand beside a model's, but give way to those of the project's owner.
    if not own_cases or (given.trigger_queries and not given.designed_by):
        own = _without_queries(own)
    suite = without_repeats(merge_suites([given, own]))
    return replace(suite, outside_inputs=tuple(sorted(outside)))


def parse_suite(data: Any, shown_as: str) -> Suite:
    """A suite held in memory, whose input files can only be inline."""
    return without_repeats(_require_suite(data, shown_as, InputFiles().for_case))


def _require_suite(data: Any, shown_as: str, find_files: FindFiles) -> Suite:
    if not is_suite(data):
        raise UserError(
            f'{shown_as}: {UNKNOWN_SHAPE}; write {{"evals": [{{"prompt": …, "assertions": […]}}]}}'
        )
    return read_dialect(data, shown_as, find_files)


def _read_project_file(project: Project, slug: str, inputs: InputFiles) -> Suite:
    paths = project_suite_files(project, slug)
    if not paths:
        return Suite()
    shown, *others = map(project.relative, paths)
    if others:
        raise UserError(f"{shown} and {others[0]} both hold this skill's cases; keep one")
    inputs.suites.add(paths[0].resolve())
    return _require_suite(read_document(paths[0], shown), shown, partial(inputs.for_case, own_suite=False))


def _without_cases(own: Suite, given: Suite) -> Suite:
    cause = (
        f"{given.case_files[0]} takes their place"
        if given.case_files
        else "the registry asks for designed ones"
    )
    findings = [finding for finding in own.findings if finding.file not in own.case_files]
    findings += [
        Finding("info", "cases-set-aside", f"these cases are not run: {cause}", name)
        for name in own.case_files
    ]
    return Suite(trigger_queries=own.trigger_queries, rule_cases=own.rule_cases, findings=tuple(findings))


def _without_queries(own: Suite) -> Suite:
    if not own.trigger_queries:
        return own
    finding = Finding("info", "cases-set-aside", "the skill's own trigger queries give way to the project's")
    return replace(own, trigger_queries=(), findings=(*own.findings, finding))
