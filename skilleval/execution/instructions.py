"""A skill's body as an agent gets it once the skill is invoked: with arguments and commands filled in."""

import re
import shlex
from collections.abc import Callable

from skilleval.execution.staging import StagedSkill

_ALL_ARGUMENTS = re.compile(r"\$ARGUMENTS\b(?!\[)|\$\{ARGUMENTS\}")
_ONE_ARGUMENT = re.compile(r"\$ARGUMENTS\[(\d{1,3})\]|(?<!\\)\$(\d)(?!\w|[.,]\d)")
_COMMAND = re.compile(r"(?<!\S)!`([^`\n]+)`|^```![ \t]*\n([^`]+)\n```$", re.MULTILINE)


def typed_arguments(name: str, prompt: str) -> list[str] | None:
    """The words after `/name` or `/plugin:name`. None if the prompt is not such a command."""
    if not (found := re.match(rf"/(?:[\w.-]+:)?{re.escape(name)}(?!\S)", prompt)):
        return None
    try:
        return shlex.split(prompt[found.end() :])
    except ValueError:
        return prompt[found.end() :].split()


def with_arguments(staged: StagedSkill, prompt: str) -> str:
    """The body with `$0` and `$ARGUMENTS[0]` filled in. One for which nothing was typed stays as it is."""
    if not (words := typed_arguments(staged.skill.name, prompt)):
        return staged.body

    def word(found: re.Match[str]) -> str:
        return words[place] if (place := int(found[1] or found[2])) < len(words) else found[0]

    return _ONE_ARGUMENT.sub(word, staged.body)


def has_commands(body: str) -> bool:
    return ("!`" in body or "```!" in body) and bool(_COMMAND.search(body))


def instructions(staged: StagedSkill, prompt: str, run: Callable[[str], str] | None = None) -> str:
    """`run` gives the output of each of the body's `` !`commands` ``. Without it they stay as written."""

    def filled(text: str) -> str:
        return _ALL_ARGUMENTS.sub(lambda _: prompt, text)

    body = with_arguments(staged, prompt)
    if not (run and has_commands(body)):
        return filled(body)
    either = re.compile(f"{_COMMAND.pattern}|{_ALL_ARGUMENTS.pattern}", re.MULTILINE)
    return either.sub(lambda found: run(filled(line)) if (line := found[1] or found[2]) else prompt, body)
