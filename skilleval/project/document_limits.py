"""The limits on a JSON or YAML document, and the errors of reading one."""

from skilleval.project.errors import UserError

MEGABYTE = 1024 * 1024
MAX_DOCUMENT_BYTES = 10 * MEGABYTE
MAX_DEPTH = 100


class MalformedError(UserError):
    """Text that is not valid JSON or YAML, as against a document that is over a limit."""

    def __init__(self, shown_as: str, line: int | None, cause: str) -> None:
        super().__init__(f"{shown_as}{f', line {line}' if line else ''}: {cause}")
        self.line = line
        self.cause = cause


def too_deep(shown_as: str) -> UserError:
    return UserError(f"{shown_as}: nesting is deeper than the limit of {MAX_DEPTH} levels")
