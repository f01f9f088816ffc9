"""The limit on a reply where the user set none. It must never be what cuts one."""

import re
from collections.abc import Callable

from skilleval.models.chat import ChatReply
from skilleval.scheduling.jobs import JobError

_LOWEST, _LOWEST_OPENING, _HIGHEST_OPENING, _HIGHEST = 1024, 4096, 32_768, 131_072
_GROWTH = 4
# A call reserves the price of its whole limit, so under a budget it opens with only a part of what is left.
_BUDGET_SHARE = 8
# No server's default is shorter, so such a cut is the model's own.
_SHORTEST_DEFAULT = 256
_ABOUT_THE_LIMIT = re.compile(
    r"max_?(?:completion|output|new)?_?tokens|in the (?:completion|output)|output tokens|Request too large",
    re.IGNORECASE,
)


class DefaultReplyLimit:
    """Sends no limit, unless a budget needs one. A cut reply is asked for again with a higher one."""

    def __init__(self, model_most: int | None, needs_a_limit: bool) -> None:
        self._most = model_most or _HIGHEST
        self._opening = self._most if needs_a_limit else None
        """What this model has been found to need."""

    def complete(self, ask: Callable[[int | None], ChatReply], affordable: int | None) -> ChatReply:
        """`affordable` is how many tokens the rest of the budget would buy."""
        limit, most = self._first(affordable), self._most
        cut: ChatReply | None = None
        cut_at = 0
        while True:
            try:
                reply = ask(limit)
            except JobError as error:
                if error.kind not in ("rejected", "context") or not _ABOUT_THE_LIMIT.search(error.message):
                    raise
                limit = most = (limit or _HIGHEST_OPENING) // 2
                if cut and limit <= cut_at:
                    return cut
                if limit < _LOWEST:
                    raise
                continue
            if cut and reply.finish != "length":
                self._opening = max(self._opening or 0, limit or 0)
            cut, cut_at = reply, limit or reply.usage.output_tokens or _LOWEST_OPENING
            if not _was_cut_by(limit, reply) or cut_at >= most:
                return reply
            limit = min(max(cut_at, _LOWEST_OPENING) * _GROWTH, most, max(affordable or most, 2 * cut_at))

    def _first(self, affordable: int | None) -> int | None:
        if affordable is None:
            return self._opening
        wanted = max(min(affordable // _BUDGET_SHARE, _HIGHEST_OPENING), min(self._opening or 0, affordable))
        return min(max(wanted, _LOWEST_OPENING), self._most)


def _was_cut_by(limit: int | None, reply: ChatReply) -> bool:
    """Whether a higher limit could help. A reply that ended well short of it met the model's own."""
    tokens = reply.usage.output_tokens
    return reply.finish == "length" and (
        tokens is None or tokens >= (limit // 2 if limit else _SHORTEST_DEFAULT)
    )
