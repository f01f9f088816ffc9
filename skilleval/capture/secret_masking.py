"""Masking the credentials in a conversation, by their shape or by the name that they stand under."""

import re

from skilleval.project.secrets import MASK, redact

_SECRET_NAME = (
    r"[\w.-]{0,40}(?:(?:api|access|private)[_-]?key|token|secret|passw(?:or)?d|passphrase|_pass\b|pwd)"
)
# In JSON a line starts after the letters of an escape, where `\b` sees no boundary.
_START = r"(?:\b|(?<=\\[nrt]))"
_VALUE = r"[^\s\"'\\,;&]"
_QUOTE = r"""\\?["']?"""
_EQUALS = r" {0,20}(?:[:=]| is ) {0,20}"
_SHAPES = re.compile(
    "|".join(
        (
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
            _START + r"(?:sk|pk|rk)[-_][\w-]{16,}",
            _START + r"(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|AIza|SG\.)[\w.-]{16,}",
            _START + r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",
            _START + r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
            r"(?<=hooks\.slack\.com/services/)[\w/]+",
        )
    )
)
_AFTER_A_NAME = re.compile(
    "|".join(
        (
            rf"(\b{_SECRET_NAME}(?:[_-]\w{{1,20}})?{_QUOTE}{_EQUALS}{_QUOTE}){_VALUE}{{6,}}",
            rf"(--{_SECRET_NAME} {_QUOTE})(?!-){_VALUE}{{6,}}",
            rf"({_START}(?:Bearer|Basic)[ \t]+)(?={_VALUE}*[\d=]){_VALUE}{{8,}}",
            r"(://[^\s:/@]{0,100}:)[^\s@/]{1,200}(?=@)",
        )
    ),
    re.IGNORECASE,
)


def mask_secrets(text: str) -> str:
    masked = _SHAPES.sub(MASK, redact(text))
    return _AFTER_A_NAME.sub(lambda found: found[found.lastindex or 0] + MASK, masked)
