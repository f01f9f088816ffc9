"""promptfoo's prompts, and what each says once a test fills it in."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skilleval.skills.discovery import is_skill_file
from skilleval.suites.formats.promptfoo.nunjucks import render, variables_in
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Turn

CODE_FILE = re.compile(r"(.+\.(?:py|[cm]?[jt]s|rb|sh))(?::([\w.]+))?")
_TEXT_FILE = re.compile(r"[^\s{}]+\.(txt|md|j2|json|ya?ml)")


@dataclass(frozen=True)
class Prompt:
    messages: tuple[tuple[str, str], ...]
    """Roles and templates. Empty where a program builds the prompt, or it is the skill itself."""
    labels: tuple[str, ...] = ()
    skill: Path | None = None

    @property
    def variables(self) -> set[str]:
        return {name for _, template in self.messages for name in variables_in(template)}


@dataclass(frozen=True)
class Conversation:
    prompt: str
    system: str | None = None
    history: tuple[Turn, ...] = ()


def read_prompts(written: Written, files: TaskFiles) -> list[Prompt]:
    items = (
        [written.holding(key) for key in written.entries()]
        if isinstance(written.value, dict)
        else written.items()
    )
    return [prompt for item in items for prompt in _prompts_of(item, files)] or [
        Prompt((("user", "{{prompt}}"),))
    ]


def _prompts_of(item: Written, files: TaskFiles) -> Iterator[Prompt]:
    labels: tuple[str, ...] = ()
    if isinstance(item.value, dict):
        labels = tuple(item[key].text() for key in ("label", "id") if item[key])
        item = item["raw"] or item["id"]
    if isinstance(item.value, list):
        yield Prompt(_messages(item), labels)
        return
    text = item.text()
    name = text.removeprefix("file://")
    if CODE_FILE.fullmatch(name) and (name != text or " " not in text):
        yield Prompt((), labels)
    elif name != text or _TEXT_FILE.fullmatch(text):
        for path in files.matching(name, item.document.path.parent) or [files.locate(item)]:
            yield from _file_prompts(path, (*labels, text), files)
    else:
        yield Prompt(_inline_messages(item), labels)


def _file_prompts(path: Path, labels: tuple[str, ...], files: TaskFiles) -> Iterator[Prompt]:
    if is_skill_file(path.name):
        yield Prompt((), labels, path.parent)
    elif path.suffix in (".yaml", ".yml"):
        yield Prompt(_messages(files.document(path)), labels)
    else:
        text = files.required_text(path)
        for part in re.split(r"^---$", text, flags=re.MULTILINE) if path.suffix == ".txt" else [text]:
            if part.strip():
                yield Prompt(_inline_messages(files.about(path).holding(part.strip())), labels)


def _inline_messages(written: Written) -> tuple[tuple[str, str], ...]:
    """Text, or a chat as JSON, in which `{{ name | dump }}` may stand for a whole string."""
    text = written.text()
    if re.match(r"\s*\[\s*\{", text):
        with suppress(ValueError, RecursionError):
            return _messages(
                written.holding(json.loads(re.sub(r"\{\{\s*([\w.]+)\s*\|\s*dump\s*\}\}", r'"{{\1}}"', text)))
            )
        raise Unsupported("its prompt is a chat that only a program could put together")
    return (("user", text),)


def _messages(chat: Written) -> tuple[tuple[str, str], ...]:
    if not all(isinstance(each["content"].value, str) for each in chat.items()):
        raise Unsupported("its prompt holds more than text")
    return tuple((each["role"].text(), each["content"].text()) for each in chat.items())


def filled_in(prompt: Prompt, variables: dict[str, Any]) -> Conversation:
    said = [(role, render(template, variables)) for role, template in prompt.messages]
    system = "\n\n".join(text for role, text in said if role in ("system", "developer")).strip()
    turns = [
        Turn("user" if role == "user" else "assistant", text)
        for role, text in said
        if role in ("user", "assistant")
    ]
    if not turns or turns[-1].role != "user" or not turns[-1].content.strip():
        raise Unsupported("its prompt ends with no message from the user")
    return Conversation(turns[-1].content.strip(), system or None, tuple(turns[:-1]))
