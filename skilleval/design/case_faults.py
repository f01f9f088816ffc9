"""What would make a designed case unfair to any skill, though it reads without a mistake."""

import re

from skilleval.documents.contents import Unreadable
from skilleval.documents.reading import is_document, is_image, read_document
from skilleval.project.files import File
from skilleval.suites.suite import Case

_WRITTEN_AS_TEXT = re.compile(
    r"""(?:\b(?:echo|printf|cat)\b[^\n|&;>]*>>?\s*|\btouch\s+|\bto_csv\(|\bopen\((?=[^)]*,\s*["']w["']))"""
    r"""["']?([\w./-]+\.(?:xlsx|docx|pptx|pdf|png|jpe?g))\b"""
)
_CURE = 'make it in "setup" with a library that is listed under "environment", or give it a text file\'s name'


def fault_of(case: Case) -> str | None:
    """In words for the model that wrote it."""
    fakes = [file.path for file in (*case.files, *case.world.workspace) if _is_fake(file)]
    if fake := next(iter([*fakes, *_WRITTEN_AS_TEXT.findall(case.setup or "")]), None):
        return f'"{fake}" would hold plain text, which is not a file of that kind; {_CURE}'
    if case.world.environment.needs_container or case.world.mcp_servers:
        return 'a container or a server may not be there; use "environment.python", ".npm" and "mocks"'
    return None


def _is_fake(file: File) -> bool:
    """A reply is text, and of these kinds only a PDF can be written as text."""
    if not is_document(file.path):
        return is_image(file.path)
    try:
        read_document(file)
    except Unreadable:
        return True
    return False
