"""Figures of merit, such as "7.8x faster", that cite nothing."""

import re
from collections.abc import Iterator, Sequence

from skilleval.preflight.outline import Line, quoted
from skilleval.project.errors import Finding
from skilleval.skills.skill import Skill

_FIGURE = re.compile(r"[0-9０-９] ?(?:[%x×倍％]|times|percent)")
_AMOUNT = r"(?<![\w.])\d[\d.,]{0,9}(?: ?[-–] ?\d[\d.,]{0,9})?\+? ?(?:%|[x×]|times|percent)\+?(?!\w)"
_BETTER = (
    r"faster|quicker|cheaper|better|smaller|fewer|less|more|higher|lower|speed-?ups?|reduction|improvement"
    r"|increase|boost|savings?|accura(?:te|cy)|success rate|productivity"
)
_IMPROVES = r"(?:reduc|improv|increas|boost|sav|cut|lower|accelerat|speed)\w*"
_CLAIM = re.compile(
    rf"{_AMOUNT}\** (?:(?!is )\w+ )?(?:{_BETTER})\b"
    rf"|\b{_IMPROVES} (?:[\w-]+ ){{0,4}}by (?:up to |over |about |~)?{_AMOUNT}"
    rf"|\b(?:saves|cuts|reduces|boosts|catches|eliminates|prevents) (?:up to |over |about |~)?{_AMOUNT}"
    r"|(?:提升|提高|降低|减少|节省|加快|快)了? ?\d[\d.]{0,9} ?[%％倍]"
)
_SOURCE = re.compile(
    r"https?://|\]\(|\[\^?\d+\]|\b(?:sources?:|according to|et al\b|measured|doi\b)|\b(?:19|20)\d\d\)"
    r"|\bsee \S+\.\w|来源|根据"
)
# A goal, a condition or a sample of wording claims nothing.
_NO_CLAIM = re.compile(
    r"\b(?:if|when|unless|aim|target|goal|must|should|at least|threshold|example"
    r"|instead of|avoid|never|don't|do not)\b|e\.g\.|[<>≥≤❌✅]|目标|例如"
)
_NO_CLAIM_SECTION = re.compile(r"example|sample|template|criteria|target|goal|success metric|kpi|示例")


def check_claims(skill: Skill, lines: Sequence[Line]) -> Iterator[Finding]:
    description = skill.description[:2000]
    prose = [Line(0, description, description.lower()), *(line for line in lines if not line.block)]
    for index, line in enumerate(prose):
        claim = _FIGURE.search(line.lowered) and _CLAIM.search(line.lowered)
        if not claim or _is_no_claim(line, claim.start()):
            continue
        nearby = [near.lowered for near in prose[index : index + 2] if near.heading == line.heading]
        if not _SOURCE.search(" ".join([line.lead_in, *nearby])):
            message = f"{quoted(claim[0])} has no source; link to the measurement, or drop the figure"
            yield Finding("warning", "unsubstantiated-claims", message, skill.file_name, line.number or None)


def _is_no_claim(line: Line, start: int) -> bool:
    before = line.lowered[:start]
    is_quoted = before.count('"') % 2 or before.count("`") % 2 or before.count("“") > before.count("”")
    sentence = before.rpartition(". ")[2].lstrip("> ")
    is_question = line.lowered[start:].partition(". ")[0].endswith("?")
    return bool(
        is_quoted or is_question or _NO_CLAIM.search(sentence) or _NO_CLAIM_SECTION.search(line.heading)
    )
