"""How often the improvement loop reports a gain, for edits of known worth.

It drives `skilleval.improve.attempt` whole. Only the models are simulated.

    python -m benchmarks.improve_simulation [--trials 400] [--cases 10] [--copies] [--candidates 3]
"""

import argparse
import math
import random
import re
from itertools import count
from statistics import fmean
from typing import NamedTuple

from skilleval.analysis.proportions import wilson
from skilleval.improve.attempt import improve
from skilleval.improve.held_out import split_cases
from skilleval.skills.reader import parse_skill
from skilleval.suites.reader import parse_suite
from tests.support.simulated import SimulatedModels, make_assignment

WORDS = ("alpha", "bravo", "charlie", "delta")
CORRELATION = 0.3
SKILL = parse_skill("---\nname: demo\ndescription: Answers. Use when asked.\n---\nAnswer well.\n", "demo")


class Scenario(NamedTuple):
    worths: tuple = ()
    """What each round's edit adds on train and on held-out cases. Later rounds add nothing."""
    original: tuple = (0.35, 0.6)
    """The range of the original's pass rates."""
    breaks: bool = False
    """Whether the first edit takes one assertion of a train case from 0.95 to 0.15."""


SCENARIOS = {
    "worthless edits": Scenario(),
    "an edit worth 0.30 on train cases only": Scenario(((0.3, 0.0),)),
    "an edit worth 0.30": Scenario(((0.3, 0.3),)),
    "an edit worth 0.30, after a worthless one": Scenario(((0.0, 0.0), (0.3, 0.3))),
    "an edit worth 0.15": Scenario(((0.15, 0.15),)),
    "an edit that takes 30% to 90%": Scenario(((0.6, 0.6),), original=(0.3, 0.3)),
    "an edit worth 0.30 that breaks one assertion": Scenario(((0.3, 0.3),), breaks=True),
}


def noisy_answer(chance, generator):
    """Each word with this chance. Any two share one draw 30% of the time, and so correlate at 0.3."""
    shared = generator.random()
    draws = [shared if generator.random() < math.sqrt(CORRELATION) else generator.random() for _ in WORDS]
    return " ".join(word for word, draw in zip(WORDS, draws, strict=True) if draw < chance) or "nothing"


def simulate(scenario, seed, case_count=10, copies=False, candidates=1):
    """Whether a gain was reported, and the runs that the attempt took.

    With `copies`, chance changes an answer only when the prompt or the skill does, as at temperature 0.
    """
    worths = scenario.worths
    generator, rounds = random.Random(f"{worths} {seed}"), count()
    checks = [{"type": "contains", "value": word} for word in WORDS]
    cases = [{"prompt": f"Question {number}", "assertions": checks} for number in range(case_count)]
    suite = parse_suite({"evals": cases}, "the simulation")
    held_out = {case.prompt for case in split_cases(suite.cases).held_out}
    fragile = split_cases(suite.cases).train[0].prompt if scenario.breaks else None
    original = {case.prompt: generator.uniform(*scenario.original) for case in suite.cases}

    def answer(spec):
        body = spec.skill.body if spec.skill else ""
        applied = map(int, re.findall(r"Rule (\d+)", body))
        effect = sum(worths[rule][spec.prompt in held_out] for rule in applied if rule < len(worths))
        source = random.Random(f"{worths} {seed} {spec.prompt} {body}") if copies else generator
        said = noisy_answer(original[spec.prompt] - 0.1 * (not spec.skill) + effect, source)
        if spec.prompt != fragile:
            return said
        keeps = source.random() < (0.15 if "Rule 0." in body else 0.95)
        return f"{said.replace(WORDS[0], '')} {WORDS[0] if keeps else '-'}"

    def proposal(rule):
        return {"strategy": f"idea-{rule}", "edits": [{"op": "add", "new": f"Rule {rule}."}]}

    def improver(_):
        """The round's own edit, at a random place among worthless ones."""
        number = next(rounds)
        rules = [number, *(100 * (number + 1) + other for other in range(candidates - 1))]
        generator.shuffle(rules)
        return {"candidates": list(map(proposal, rules))}

    models = SimulatedModels(answer, improver)
    assignment = make_assignment(SKILL, suite, models)
    evaluated = len(models.specs)
    result = improve(assignment)
    return any(found.result == "gain" for found in result.confirmations), len(models.specs) - evaluated


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--cases", type=int, default=10)
    parser.add_argument("--copies", action="store_true", help="every repeat gives the same answer")
    parser.add_argument("--candidates", type=int, default=1, help="proposed in each round")
    arguments = parser.parse_args()
    print(
        "| The improvement model offers | Reported as a gain | 95% interval | Mean runs |\n|---|--:|---|--:|"
    )
    for name, scenario in SCENARIOS.items():
        shape = arguments.cases, arguments.copies, arguments.candidates
        trials = [simulate(scenario, seed, *shape) for seed in range(arguments.trials)]
        gains, runs = zip(*trials, strict=True)
        low, high = wilson(sum(gains), arguments.trials)
        print(f"| {name} | {fmean(gains):.1%} | {low:.1%} to {high:.1%} | {fmean(runs):.0f} |", flush=True)


if __name__ == "__main__":
    main()
