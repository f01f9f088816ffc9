"""A small world: an answer holds the word of each rule that the skill states."""

import re

from skilleval.improve.held_out import split_cases
from skilleval.skills.reader import parse_skill
from skilleval.suites.reader import parse_suite

HEADER = "---\nname: notes\ndescription: Writes notes. Use when asked for a note.\n---\n"
WORDS = ("apple", "birch", "cedar", "dune")
TOPICS = [
    "harbours",
    "comets",
    "violins",
    "glaciers",
    "orchards",
    "lanterns",
    "marshes",
    "turbines",
    "falcons",
    "quarries",
]


def skill_of(body, header=HEADER, files=()):
    return parse_skill(header + body, "notes", files)


def cases_of(count=10, words=WORDS):
    checks = [{"type": "contains", "value": word} for word in words]
    return [
        {
            "id": f"about-{topic}",
            "prompt": f"Please write a note on {topic}.",
            "expected_output": f"A tidy paragraph concerning {topic}.",
            "assertions": [*checks, {"type": "contains", "value": topic, "text": f"It is all about {topic}"}],
        }
        for topic in TOPICS[:count]
    ]


def suite_of(count=10, words=WORDS, **more):
    return parse_suite({"evals": cases_of(count, words), **more}, "cases")


SUITE = suite_of()
HALVES = split_cases(SUITE.cases)
HELD_OUT_TOPICS = [case.id.removeprefix("about-") for case in HALVES.held_out]
TRAIN_TOPICS = [case.id.removeprefix("about-") for case in HALVES.train]


def reply_to(prompt, instructions):
    said = " ".join(re.findall(r"Say ([\w ]+)\.", instructions)).split()
    dropped = re.findall(r"Drop (\w+)\.", instructions)
    return " ".join([prompt, *(word for word in said if word not in dropped)])


def obedient(spec):
    """It follows the rules, but for one word in every third run."""
    body = spec.skill.body if spec.skill else ""
    return reply_to(spec.prompt, body + ("Drop dune." if spec.repeat % 3 == 0 else ""))


def unvarying(spec):
    return reply_to(spec.prompt, spec.skill.body if spec.skill else "")


def adding(text, strategy="my-idea", **more):
    return {
        "strategy": strategy,
        "edits": [{"op": "add", "old": "", "new": text, "reason": "it is missing"}],
        **more,
    }


def in_turn(*replies):
    """An improvement model that gives these replies, and then the last one again."""
    waiting = list(replies)
    return lambda prompt: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def padding(heading, lines=30):
    return (
        f"## {heading}\n\n"
        + "".join(f"{heading} has a long history, part {n}.\n" for n in range(lines))
        + "\n"
    )
