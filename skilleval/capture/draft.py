"""A case drafted from one exchange of a conversation: its prompt, the turns before, and the files read."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from skilleval.capture.claude_code_log import read_claude_code_log
from skilleval.capture.codex_log import read_codex_log
from skilleval.capture.logged_conversation import Exchange, LoggedCall, LoggedConversation
from skilleval.capture.secret_masking import mask_secrets
from skilleval.project.document_limits import MEGABYTE
from skilleval.project.documents import read_text
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.paths import safe_name
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case, PastCall, Turn

_LARGEST_LOG = 200 * MEGABYTE
_WORDS_IN_AN_ID = 5


@dataclass(frozen=True)
class Draft:
    case: Case
    answer: str
    """What the agent answered then."""
    gaps: list[str]
    """What the log did not hold."""


def read_log(path: Path) -> LoggedConversation:
    lines = read_text(path, str(path), _LARGEST_LOG).split("\n")
    records = []
    for number, line in ((number, line) for number, line in enumerate(lines, 1) if line.strip()):
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError) as error:
            # The last line of a conversation that is still open may be half written.
            if number != len(lines) or not records:
                raise UserError(
                    f"{path}, line {number}: not JSON; give the conversation's .jsonl log"
                ) from error
    try:
        is_codex = any("payload" in record or record.get("type") == "message" for record in records)
        conversation = read_codex_log(records) if is_codex else read_claude_code_log(records)
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path}: not a log of Claude Code or Codex") from error
    if not conversation.exchanges:
        raise UserError(
            f"{path}: no message of a user; give a log from ~/.claude/projects or ~/.codex/sessions"
        )
    return conversation


def draft_case(conversation: LoggedConversation, number: int, skill: Skill) -> Draft:
    """`number` counts the person's messages from 1."""
    *earlier, chosen = conversation.exchanges[:number]
    cleaner = _Cleaner(conversation.folder, skill)
    prompt = cleaner.prompt(chosen)
    files, gaps = _files_read(earlier, chosen, cleaner)
    if any(exchange.has_pictures for exchange in (*earlier, chosen)):
        gaps.append("A picture was pasted into the conversation: add it to the files.")
    history = tuple(turn for exchange in earlier for turn in _turns(exchange, cleaner))
    name = safe_name("-".join(re.findall(r"\w+", prompt.lower())[:_WORDS_IN_AN_ID]))
    answers = [reply for reply in chosen.replies if isinstance(reply, str)]
    return Draft(Case(name, prompt, files=files, history=history), cleaner.text("".join(answers[-1:])), gaps)


class _Cleaner:
    """Takes out secrets, the author's folders, and the skill, which the baseline must not learn of."""

    def __init__(self, folder: str, skill: Skill) -> None:
        self._folder = folder.rstrip("/")
        name = re.escape(skill.name)
        self._invocation = re.compile(rf"(?<!\S)[$/](?:[\w-]+:)?{name}(?![\w/-])\s*")
        self._skill_file = re.compile(rf"SKILL\.md|skills/{name}/")

    def text(self, text: str) -> str:
        if self._folder:
            text = re.sub(rf"{re.escape(self._folder)}(/|(?![\w.-]))", lambda at: "" if at[1] else ".", text)
        return mask_secrets(re.sub(r"(?<![\w.])/(?:home|Users)/[\w.-]+", "~", text))

    def prompt(self, exchange: Exchange) -> str:
        return self.text(self._invocation.sub("", exchange.prompt) or exchange.prompt)

    def is_of_a_skill(self, call: LoggedCall) -> bool:
        return call.loads_a_skill or bool(self._skill_file.search(call.arguments))

    def path(self, written: str) -> str:
        path = posixpath.normpath(self.text(written))
        return posixpath.basename(path) if path.startswith(("/", "~", "..")) else path


def _turns(exchange: Exchange, cleaner: _Cleaner) -> Iterator[Turn]:
    yield Turn("user", cleaner.prompt(exchange))
    for reply in exchange.replies:
        if isinstance(reply, str):
            yield Turn("assistant", cleaner.text(reply))
        elif not cleaner.is_of_a_skill(reply):
            yield Turn(
                "assistant", "", tool_calls=(PastCall(reply.id, reply.name, cleaner.text(reply.arguments)),)
            )
            yield Turn("tool", cleaner.text(reply.result), tool_call_id=reply.id)


def _files_read(
    earlier: list[Exchange], chosen: Exchange, cleaner: _Cleaner
) -> tuple[tuple[File, ...], list[str]]:
    """As they were when the prompt was sent: what the agent then wrote itself is no input."""
    reads: dict[str, LoggedCall] = {}
    settled: set[str] = set()
    for exchange in (*earlier, chosen):
        for call in (call for call in exchange.calls if not cleaner.is_of_a_skill(call)):
            touched = set(map(cleaner.path, (*call.writes, *filter(None, [call.reads]))))
            if call.reads and not call.is_whole:
                touched -= {path for path, known in reads.items() if known.content and known.is_whole}
            if call.reads or exchange is not chosen:
                reads |= dict.fromkeys(touched - settled, call)
            if exchange is chosen and (call.writes or call.is_whole):
                settled |= touched
    partial = [path for path, call in reads.items() if call.content is None or not call.is_whole]
    gaps = [f"The log does not hold all of {path}: add the file itself." for path in partial]
    texts = {path: call.content for path, call in reads.items() if call.content is not None}
    return tuple(
        File(path, cleaner.text(text).encode(errors="replace")) for path, text in texts.items()
    ), gaps
