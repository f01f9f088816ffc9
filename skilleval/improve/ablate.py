"""What each section of a skill earns, and the cut that follows from it."""

from collections.abc import Sequence

from skilleval.analysis.improvement import Ablation, Edit, SectionWorth
from skilleval.analysis.runs import WITH_SKILL
from skilleval.evaluation.harness import Arm
from skilleval.improve.trial import Trial, results_of, rival_arms
from skilleval.project.tokens import estimate_tokens
from skilleval.skills.sections import Section, sections_of, without_sections
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case


def ablate(skill: Skill, cases: Sequence[Case], trial: Trial) -> Ablation:
    """Remove each section in turn. The whole skill's runs are those that its evaluation stored."""
    sections = sections_of(skill.body)
    arms = [Arm(f"without-{section.start}", without_sections(skill, [section])) for section in sections]
    whole = results_of(trial.run([Arm(WITH_SKILL, skill)], cases))
    worths = []
    # One text at a time, so that a model's cache of the prompt's beginning is of use.
    for section, arm in zip(sections, arms, strict=True):
        found = trial.difference([*whole, *results_of(trial.run([arm], cases))], arm.name)
        tokens = estimate_tokens(section.text)
        worths.append(
            SectionWorth(
                heading=section.heading,
                line=skill.header.count("\n") + section.start + 1,
                tokens=tokens,
                earns=found.delta,
                interval=found.interval,
                evidence=found.evidence,
                earns_per_thousand_tokens=round(1000 * found.delta / tokens, 3),
            )
        )
    return Ablation(
        skill_fingerprint=skill.fingerprint,
        tokens=estimate_tokens(skill.body),
        cases=len(cases),
        repeats=trial.repeats,
        sections=tuple(worths),
    )


def is_idle(worth: SectionWorth, margin: float) -> bool:
    return worth.evidence != "helps" and worth.earns < margin


def cut_idle_sections(
    skill: Skill, cases: Sequence[Case], trial: Trial, margin: float
) -> tuple[Skill, tuple[Edit, ...]]:
    """The skill without the sections that earn nothing, and the deletions that make it."""
    sections = sections_of(skill.body)
    if len(sections) < 2:
        return skill, ()
    worths = dict(zip(sections, ablate(skill, cases, trial).sections, strict=True))
    _best, *rest = sorted(sections, key=lambda section: (-worths[section].earns, worths[section].tokens))
    idle = [section for section in rest if is_idle(worths[section], margin)]
    # Two sections that say the same are each idle, yet cannot both go.
    while idle:
        shorter = without_sections(skill, idle)
        if trial.difference(results_of(trial.run(rival_arms(shorter, skill), cases))).delta > -margin:
            return shorter, tuple(
                _deletion(section, worths[section]) for section in sections if section in idle
            )
        idle.pop(0)
    return skill, ()


def _deletion(section: Section, worth: SectionWorth) -> Edit:
    reason = f'"{worth.heading}" costs {worth.tokens} tokens and earned {worth.earns:+.2f} on the train cases'
    return Edit("delete", section.text, reason=reason)
