"""The check that an output has a section."""

import re
from itertools import pairwise

import regex

from skilleval.checks.base import Check, Glob, Terms, also
from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.outputs import read_output
from skilleval.checks.verdict import Verdict, listed
from skilleval.checks.words import comparable, visible
from skilleval.documents.markdown import Heading, headings, parse_blocks, plain_text

_NUMBER = r"(?:\d+(?:\.\d+)*[.)、](?!\d)|\d+(?:\.\d+)+ |\d\u20e3|(?:[IVX]{1,4}|[A-Z])[.)] )"
_ENDING = r"(?<![\s:：\p{Extended_Pictographic}])[\s:：\p{Extended_Pictographic}]++\Z"
_DECORATION = regex.compile(rf"\A[\W_]*(?:{_NUMBER}\s*)?(?=\w)|(?!\A){_ENDING}")
_BOLD_OPENING = re.compile(r"(?:[^\w*_]+|[\d.)]+ )?(\*\*|__)(.+?)\1")


class Section(Check, frozen=True):
    aliases = also("required_section")
    accepts = (
        "a Markdown heading (# or underlined), a Word heading or a slide title is exactly this, apart from "
        'case, a number, an emoji or a colon. With "loose", so is a bold, numbered or plain line of its own.'
    )
    example = '{"value": "Next steps", "loose": true}'
    values: Terms
    path: Glob = ""
    case_sensitive: bool = False
    loose: bool = False

    def grade(self, run: FinishedRun) -> Verdict:
        reading = read_output(run, self.path)
        present = headings(reading.text)
        missing = [title for title in self.values if not any(self._heads(each, title) for each in present)]
        lines = _title_lines(reading.text) if missing else []
        as_lines = [title for title in missing if any(self._is_it(line, title) for line in lines)]
        if missing == (as_lines if self.loose else []):
            return Verdict(True, f"Found the heading {listed(self.values)}.")
        reading.require_whole()
        evidence = f"Headings: {listed(each.plain for each in present)}."
        if self.loose:
            missing = [title for title in missing if title not in as_lines]
        elif as_lines:
            evidence += (
                f' {listed(as_lines)} stands as a line that is no heading; "loose": true accepts that.'
            )
        return Verdict(False, f"No heading {listed(missing)}. {evidence}")

    def _heads(self, heading: Heading, title: str) -> bool:
        return self._is_it(heading.plain, title) or (not self.case_sensitive and is_titled(heading, title))

    def _is_it(self, written: str, title: str) -> bool:
        """A number, an emoji or a closing colon does not make it another section."""
        bare, wanted = (_DECORATION.sub("", visible(text).strip()) for text in (written, title))
        return comparable(bare, self.case_sensitive) == comparable(wanted, self.case_sensitive)


def is_titled(heading: Heading, title: str) -> bool:
    wanted = comparable(title.strip().lstrip("#").strip())
    return wanted in (comparable(heading.written), comparable(heading.plain))


def _title_lines(text: str) -> list[str]:
    """Every line outside code and tables, and the bold words that open one."""
    lines = [
        line.strip()
        for opening, block in pairwise(parse_blocks(text))
        if opening.type == "paragraph_open"
        for line in block.content.split("\n")
    ]
    bold = [found[2] for line in lines if (found := _BOLD_OPENING.match(line[:200]))]
    return [plain_text(line) for line in (*lines, *bold) if len(line) <= 200]
