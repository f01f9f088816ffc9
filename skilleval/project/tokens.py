"""Counting tokens with no tokenizer."""


def estimate_tokens(text: str) -> int:
    """About four bytes a token, which errs little in any script."""
    return len(text.encode(errors="replace")) // 4 + 1
