"""Advice on a skill, with nothing changed."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import yaml
from msgspec import Struct

from skilleval.analysis.improvement import Ablation, Edit
from skilleval.analysis.runs import WITH_SKILL
from skilleval.improve.ablate import is_idle
from skilleval.improve.assignment import Assignment
from skilleval.improve.attempt import searches_for
from skilleval.improve.frozen_cases import own_exam
from skilleval.knowledge.strategies import fitting
from skilleval.project.records import FORMAT
from skilleval.skills.sections import sections_of
from skilleval.skills.skill import Skill

_WHOLE_BODY = "(body)"
_DESCRIPTION = "(description)"
_MOST_FAILURES = 10


class _BlockDumper(yaml.SafeDumper):
    """Text of several lines as a block, so that a suggestion can be copied as it stands."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


class Change(Struct, frozen=True):
    type: str
    section: str
    reason: str
    suggestion: str


class Brief(Struct, frozen=True):
    skill_path: str
    iteration: int
    benchmark_delta: float | None
    changes: tuple[Change, ...]
    format: int = FORMAT

    def as_yaml(self) -> str:
        data = msgspec.json.decode(msgspec.json.encode(self))
        return yaml.dump(data, Dumper=_BlockDumper, sort_keys=False, allow_unicode=True)


def write_brief(assignment: Assignment, skill_path: str, ablation: Ablation | None) -> Brief:
    """It quotes train cases only, so it can be handed to any model. Raises Unfinished."""
    changes = (
        *_proposed(assignment),
        *_diagnosed(assignment),
        *_failing(assignment),
        *_idle(assignment, ablation),
    )
    benchmark = assignment.benchmark
    return Brief(skill_path, benchmark.provenance.iteration, benchmark.delta, changes)


def _proposed(assignment: Assignment) -> Iterator[Change]:
    """The improvement model's first step, untried, whatever the score."""
    for search in searches_for(replace(assignment, force=True), own_exam(assignment)):
        for edit in search.first_edits():
            section = (
                _DESCRIPTION if search.layer.name == "activation" else _section_of(edit, assignment.skill)
            )
            wording = {
                "replace": f"Replace:\n{edit.old}\nwith:\n{edit.new}",
                "add": f"Add:\n{edit.new}",
                "delete": f"Delete:\n{edit.old}" + (f"\nup to:\n{edit.until}" if edit.until else ""),
            }
            yield Change(edit.op, section, edit.reason, wording[edit.op])


def _section_of(edit: Edit, skill: Skill) -> str:
    holding = (
        section.heading for section in sections_of(skill.body) if edit.old and edit.old in section.text
    )
    return edit.path or next(holding, _WHOLE_BODY)


def _diagnosed(assignment: Assignment) -> Iterator[Change]:
    dossier = assignment.dossier
    for found in assignment.diagnoses():
        for strategy in fitting(dossier.strategies, [found.cause], dossier.failed)[:1]:
            section = _DESCRIPTION if found.cause == "bad-trigger" else _WHOLE_BODY
            yield Change(
                "rewrite",
                section,
                f"{found.cause}: {found.evidence}",
                " ".join(strategy.instructions.split()),
            )


def _failing(assignment: Assignment) -> Iterator[Change]:
    train = {case.id for case in own_exam(assignment).cases.train}
    tallies: dict[str, tuple[int, int]] = {}
    for found in assignment.benchmark.assertions:
        if found.case in train:
            (passed, graded), so_far = found.tallies.get(WITH_SKILL, (0, 0)), tallies.get(found.text, (0, 0))
            tallies[found.text] = so_far[0] + graded - passed, so_far[1] + graded
    for text, (failed, graded) in sorted(tallies.items(), key=lambda item: -item[1][0])[:_MOST_FAILURES]:
        if failed:
            cure = (
                "State the rule behind it"
                if failed == graded
                else "Make its rule unambiguous, with an example"
            )
            yield Change("add", _WHOLE_BODY, f"{failed} of {graded} runs fail: {text}", f"{cure}.")
    for case, remarks in assignment.dossier.feedback.items():
        yield from (Change("rewrite", _WHOLE_BODY, f"feedback on case {case}", remark) for remark in remarks)


def _idle(assignment: Assignment, ablation: Ablation | None) -> Iterator[Change]:
    if ablation and ablation.skill_fingerprint == assignment.skill.fingerprint:
        for worth in ablation.sections:
            if is_idle(worth, assignment.settings.saving_margin):
                reason = f"it costs {worth.tokens} tokens and earns {worth.earns:+.2f}"
                yield Change(
                    "delete", worth.heading, reason, "Delete it, or move it to a file under references/."
                )
