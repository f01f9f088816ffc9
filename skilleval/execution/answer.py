"""What an agent's words amount to: its answer, and whether it is waiting for one."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from skilleval.documents.markdown import markdown_parser
from skilleval.execution.records import ToolStep
from skilleval.models.chat import Message

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

# What is said before one of these is said without knowing its result.
_ASKING_TOOLS = ("read_file", "list_files", "load_skill", "ask_user")
_LONGEST_ASIDE = 200
# Latin, full-width, Arabic, Greek, Armenian and Ethiopic. One that a letter follows is part of an address.
_QUESTION_MARK = re.compile(r"\?(?![A-Za-z0-9_=&?])|[\uff1f\u061f\u037e\u055e\u1367\u2047-\u2049\u2753]")
_CLOSING_CHARACTERS = 20_000


def answer_of(timeline: Sequence[ToolStep | Message]) -> str:
    return "\n\n".join(answer_parts(timeline))


def answer_parts(timeline: Sequence[ToolStep | Message]) -> list[str]:
    """The agent's last text, after the one before it if that is the answer and the last only a sign-off.

    It is taken for the answer when it outweighs both the sign-off and what the calls between them returned.
    """
    beside, learned, closing = _ending(timeline)
    if closing is None:
        return []
    outweighs = len(beside) > max(learned, min(len(closing), _LONGEST_ASIDE))
    return [beside, closing] if outweighs else [closing]


def said_beside(timeline: Sequence[ToolStep | Message]) -> str:
    """What may be the answer however short it is: the text beside the last calls, which it did not await."""
    return _ending(timeline)[0]


def _ending(timeline: Sequence[ToolStep | Message]) -> tuple[str, int, str | None]:
    """The text before the last, the length of what the calls between them returned, and the last text."""
    said = [(index, event) for index, event in enumerate(timeline) if isinstance(event, Message)]
    while said and said[-1][1].role != "assistant":
        said.pop()
    if len(said) < 2 or said[-2][1].role != "assistant":
        return "", 0, said[-1][1].text if said else None
    (start, beside), (end, closing) = said[-2:]
    calls = [event for event in timeline[start:end] if isinstance(event, ToolStep)]
    learned = sum(len(call.result) for call in calls if call.tool != "write_file")
    is_awaited = any(call.tool in _ASKING_TOOLS or call.failed for call in calls)
    return "" if is_awaited else beside.text, learned, closing.text


def ends_on_a_question(text: str) -> bool:
    """Whether a question mark stands in the last two paragraphs, or in the lists among them.

    So a question may be followed by its options and a remark. Code, quotations and tables ask nothing.
    """
    from markdown_it.tree import SyntaxTreeNode

    if not _QUESTION_MARK.search(text[-_CLOSING_CHARACTERS:]):
        return False
    paragraphs = 0
    for block in reversed(SyntaxTreeNode(markdown_parser().parse(text)).children):
        # A heading with a paragraph under it has had its answer.
        may_ask = block.type in ("paragraph", "bullet_list", "ordered_list") or (
            block.type == "heading" and not paragraphs
        )
        if may_ask and _QUESTION_MARK.search(_words_of(block)):
            return True
        if (paragraphs := paragraphs + (block.type in ("paragraph", "heading"))) == 2:
            break
    return False


def _words_of(block: "SyntaxTreeNode") -> str:
    return " ".join(node.content for node in block.walk() if node.type == "text")
