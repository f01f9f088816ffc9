"""The scripts that a skill's text mentions, and whose each one seems to be.

Most cited paths that are not in the skill's folder are innocent: an example, a file that the agent is
told to write, or one in the user's project. The words around a path tell them apart.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from msgspec import Struct

from skilleval.preflight.outline import SHELL_LANGUAGES, Line

_ENDING = re.compile(r"\.(?:py|sh|bash|js|mjs|cjs|ts|mts|rb|pl|ps1|php|R|swift|go)(?![\w/-]|\.\w)", re.ASCII)
# With no ending, only what follows shows that a path is a program and not a folder.
_PROGRAM = re.compile(r"(?:scripts|bin)/[\w-]+(?= [-\"<])", re.ASCII)
# Matched against the text before an ending, reversed: a pattern cannot scan leftwards.
_REVERSED_PATH = re.compile(r"""(?:[./\\~$*@-]|[^\W\u2e80-\uffef]|\}[^{}]*\{+|>[\w -]{1,40}<|"(?<=/"))*""")
_OWN_FOLDER = re.compile(
    r"(?:[$<{][^/]*(?:skill(?![_-]?bank)|base_?dir)[^/]*|skill[_-](?:dir|path|root)|/?path/to/skill)/",
    re.IGNORECASE,
)
_TOOL_FOLDERS = ("scripts/", "script/", "bin/", "tools/")
_COMMAND_LANGUAGES = SHELL_LANGUAGES | {"", "text", "txt", "plaintext"}
_CHANGES_FOLDER = re.compile(r"\s*(?:\$ )?(?:git clone |cd (?!\S*(?:skill|basedir|scripts)))")
_PLACEHOLDER = re.compile(
    r"[*<>{}$]|path/to|\.\.\.|(?:^|/)(?:(?:my|your|some|example)[_-]\w[\w-]*|foo|bar|x+|example)\."
    r"|(?:^|/)script(?:\d|[_-]name)?\."
)
_CONVENTIONAL = re.compile(
    r"(?:manage|setup|main|app|server|index|train|tests?|run|build|install|configure|deploy|cli)\."
    r"|test[_-]|.*[._](?:test|spec|config|script)\."
)

# Each of these reads the words that come just before a path.
_RUN = re.compile(r"(?:\b(?:python[\d.]*|node|(?:ba|z)?sh|ruby|perl|rscript|tsx|bun|run|execute)|运行|执行)$")
_EXAMPLE = re.compile(
    r"(?:\be\.g\.|\bfor (?:example|instance)|\bsuch as|\blike\b|例如|比如)"
    r"(?:(?!\. |\)).)*$"
)
# "Example: `scripts/a.py`" and "a `scripts/a.py` would help" name a kind of file, and run nothing.
_KIND_OF_FILE = re.compile(r"(?:\bexamples?\W*:|(?:^|\s)an?)$")
_WRITTEN = re.compile(
    r"(?:\b(?:create|write|save|generate|add|put|place|scaffold)s?"
    r"(?:(?: \w+){0,5} (?:as|to|at|in|into|called|named|file|script))?"
    r"|创建|新建|保存[到为]|写入|\b(?:cat|echo .*) ?>|\btouch|\btee| -o| --out(?:put)?)$"
)
_OWNER = r"(?:project|repo|repository|codebase|user)"
_USERS_BEFORE = re.compile(
    rf"\b(?:your|their|{_OWNER}'s)(?: \w+){{0,2}}$"
    rf"|\b{_OWNER} (?:already )?(?:has|contains|provides|includes)\b"
    r"|\b(?:look for|check for|if there is)(?: \w+){0,2}$|项目|存在$"
)
_USERS_AFTER = re.compile(
    r"(?:exists?\b|is present|\(?if (?:it )?(?:exists|present|is present)|存在"
    rf"|(?:in|from) (?:the|your|their) (?:user's |target |current )?{_OWNER}\b(?! root))"
)
_USERS_LIST = re.compile(rf"\b(?:exist|are present|{_OWNER} (?:has|contains))\b[^.]*:\W*$")
_SHIPPED = re.compile(
    r"(?:\b(?:bundled|included|packaged|provided|skill (?:ships|includes|provides))(?: \w+){0,2}"
    r"|自带的?|内置的?)$"
)
_MARKS = " `\"'*"
_CONTEXT = 200
_MOST_ON_A_LINE = 10


class Whose(Enum):
    SKILLS = auto()
    """Cited through the skill's own folder, which settles it."""
    PROBABLY_SKILLS = auto()
    USERS = auto()
    ELSEWHERE = auto()
    UNCLEAR = auto()


class Mention(Struct, frozen=True):
    path: str
    whose: Whose
    line: int


def find_mentions(lines: Sequence[Line], skill_name: str) -> Iterator[Mention]:
    moved_in_block = None
    for line in lines:
        if line.block and _CHANGES_FOLDER.match(line.lowered) and skill_name not in line.text:
            moved_in_block = line.block
        for start, end in _spans(line.text) if "/" in line.text or _ENDING.search(line.text) else ():
            written = line.text[start:end].replace("\\", "/").replace('"', "").lstrip("*@")
            before = line.text[max(start - _CONTEXT, 0) : start].lower().rstrip(_MARKS)
            after = line.text[end : end + _CONTEXT].lower().lstrip(_MARKS)
            if (own := _own_path(written, skill_name)) is not None:
                is_example = _PLACEHOLDER.search(own) or _WRITTEN.search(before)
                yield Mention(own, Whose.UNCLEAR if is_example else Whose.SKILLS, line.number)
            elif line.block == moved_in_block or written.startswith(("/", "~", "$", "<", "{", "../")):
                yield Mention(written, Whose.ELSEWHERE, line.number)
            else:
                yield Mention(written.removeprefix("./"), _whose(written, line, before, after), line.number)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    found = [
        ending for ending in _ENDING.finditer(text) if text[ending.start() - 1 : ending.start()].isalnum()
    ]
    if "scripts/" in text or "bin/" in text:
        found += _PROGRAM.finditer(text)
    for tail in found[:_MOST_ON_A_LINE]:
        head = _REVERSED_PATH.match(text[max(tail.start() - _CONTEXT, 0) : tail.start()][::-1])
        yield tail.start() - (head.end() if head else 0), tail.end()


def _own_path(written: str, skill_name: str) -> str | None:
    """The rest of a path that goes through the skill's folder, by its name or by a variable."""
    above, through_name, rest = written.rpartition(f"/{skill_name}/")
    if through_name and "skill" in above.lower() and not above.startswith("//"):
        return rest
    variable = _OWN_FOLDER.match(written)
    rest = written[variable.end() :] if variable else ""
    return rest if rest and ("/" not in rest or rest.startswith(_TOOL_FOLDERS)) else None


def _whose(written: str, line: Line, before: str, after: str) -> Whose:
    path = written.removeprefix("./")
    if _is_users(line, before, after):
        return Whose.USERS
    if (
        _PLACEHOLDER.search(path.lower())
        or _EXAMPLE.search(before)
        or (not line.block and _KIND_OF_FILE.search(before))
        or line.language not in _COMMAND_LANGUAGES
    ):
        return Whose.UNCLEAR
    is_run = _RUN.search(before) or (written != path and before in ("", "$"))
    has_ending = "." in path
    if path.startswith("scripts/") or (is_run and has_ending and path.startswith(_TOOL_FOLDERS)):
        return Whose.PROBABLY_SKILLS
    # "Run Node.js" and "the bundled Chart.js" speak of products.
    if "/" in path or _CONVENTIONAL.match(path) or (path.endswith(".js") and path[0].isupper()):
        return Whose.UNCLEAR
    return Whose.PROBABLY_SKILLS if is_run or _SHIPPED.search(before) else Whose.UNCLEAR


def _is_users(line: Line, before: str, after: str) -> bool:
    titles_a_listing = line.number == line.block + 1 and before in ("#", "//") and not after
    return bool(
        titles_a_listing
        or _WRITTEN.search(before)
        or _USERS_BEFORE.search(before)
        or _USERS_AFTER.match(after)
        or _USERS_LIST.search(line.lead_in[-_CONTEXT:])
    )
