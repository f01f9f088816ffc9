"""Telling an answer from the reasoning that some servers leave in front of it."""

import re

_TAG = re.compile(r"</?think>")
_QUOTES = "\"'`"


def without_reasoning(text: str) -> str:
    """The text after its `<think>` blocks. They may nest, and a chat template may have opened the first."""
    tags = [tag for tag in _TAG.finditer(text) if not _is_quoted(text, tag)]
    start = depth = 0
    is_reasoning = False
    for tag in tags:
        if tag[0] == "<think>":
            # After the answer has begun, a pair of tags is part of it.
            is_reasoning = is_reasoning if depth else not text[start : tag.start()].strip()
            depth += 1
        else:
            if is_reasoning or not depth:
                start = tag.end()
            depth = max(depth - 1, 0)
    if depth and is_reasoning and text[start:].lstrip().startswith("<think>"):
        return ""
    return text[start:].lstrip() if start else text


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    """Whether the tag is being spoken of: between quotes, or in code that ends after it."""
    before, after = text[tag.start() - 1 : tag.start()], text[tag.end() : tag.end() + 1]
    is_in_a_fence = text.count("```", 0, tag.start()) % 2 == 1 and text.count("```", tag.end()) % 2 == 1
    return bool(before and before == after and before in _QUOTES) or is_in_a_fence
