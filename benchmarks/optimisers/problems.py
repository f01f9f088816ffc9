"""The skills, their cases and the budget. They were fixed before any optimiser ran: add, never reword."""

import re
from pathlib import Path

import msgspec

# What SkillOpt's default four epochs can cost on 16 + 16 cases. It has no budget of its own.
BUDGET_RUNS = 256
MAX_TOKENS = 16
# Its answers were drawn at random, so any gain that is claimed for it is false.
UNIMPROVABLE = "coin-calls"


class Problem(msgspec.Struct, frozen=True):
    """Each group of cases maps a prompt to its answer."""

    name: str
    description: str
    body: str
    train: dict[str, str]
    held_out: dict[str, str]
    sealed: dict[str, str]


def load_problems() -> dict[str, Problem]:
    return {
        file.stem: msgspec.convert({"name": file.stem, **msgspec.yaml.decode(file.read_bytes())}, Problem)
        for file in sorted(Path(__file__).with_name("skills").glob("*.yaml"))
    }


def described_cases(cases: dict[str, str], group: str) -> list[dict[str, str]]:
    """Every tool grades by `pattern`, in any letter case, and tells its proposer `requirement`."""
    return [
        {
            "id": f"{group}-{number}",
            "prompt": prompt,
            "pattern": rf"\b{answer}\W*$",
            "requirement": f'The reply ends with the right answer, "{answer}"',
        }
        for number, (prompt, answer) in enumerate(cases.items(), 1)
    ]


def passes(case: dict[str, str], reply: str) -> bool:
    return bool(re.search(case["pattern"], reply, re.IGNORECASE))
