"""A conversation as any agent's log tells it."""

from dataclasses import dataclass, field


@dataclass
class LoggedCall:
    id: str
    name: str
    arguments: str
    """JSON."""
    result: str = ""
    loads_a_skill: bool = False
    writes: tuple[str, ...] = ()
    reads: str | None = None
    """The path of the file that it read."""
    content: str | None = None
    """The text of the file that it read or wrote, where the log has it."""
    is_whole: bool = True


@dataclass
class Exchange:
    """A person's message, and all that the agent then said and did, in order."""

    prompt: str
    replies: list[str | LoggedCall] = field(default_factory=list)
    attached: list[LoggedCall] = field(default_factory=list)
    """Files that the program read for the person, as for `@name`."""
    has_pictures: bool = False

    @property
    def calls(self) -> list[LoggedCall]:
        return [*self.attached, *(reply for reply in self.replies if isinstance(reply, LoggedCall))]


@dataclass
class LoggedConversation:
    folder: str = ""
    """Where the agent worked."""
    exchanges: list[Exchange] = field(default_factory=list)
    _calls: dict[str, LoggedCall] = field(default_factory=dict)

    def add_reply(self, reply: str | LoggedCall) -> None:
        if isinstance(reply, LoggedCall):
            self._calls[reply.id] = reply
        if self.exchanges and reply:
            self.exchanges[-1].replies.append(reply)

    def call(self, call_id: str) -> LoggedCall | None:
        return self._calls.get(call_id)


def text_of(content: object) -> str:
    """Both logs give content as a string, or as a list of blocks."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "\n".join(block["text"] for block in content if isinstance(block.get("text"), str))
