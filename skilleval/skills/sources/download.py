"""HTTP downloads with a size limit, retried where that can help."""

from collections.abc import Collection

import httpx
import msgspec
from msgspec import Struct
from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt

from skilleval import __version__
from skilleval.project.errors import UserError
from skilleval.skills.folder import check_limits

_TIMEOUT_SECONDS = 30
_LONGEST_WAIT_SECONDS = 60
_LONGEST_REFUSAL = 65_536
_LONGEST_EXPLANATION = 300


class _Match(Struct):
    ref: str = ""


class _Refusal(Struct):
    message: str = ""
    error: str = ""
    matches: tuple[_Match, ...] = ()
    """On ClawHub, the skills of several owners that share a slug."""


def download(url: str, accepted_errors: Collection[int] = ()) -> bytes:
    try:
        return _get(url, accepted_errors)
    except httpx.HTTPStatusError as error:
        status = f"HTTP {error.response.status_code} {error.response.reason_phrase}"
        raise UserError(": ".join([status, *getattr(error, "__notes__", ())])) from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"no download ({error or type(error).__name__}); check the address") from error


def _explanation(body: bytes) -> str:
    """What the server says is wrong, unless it sent a web page."""
    try:
        refusal = msgspec.json.decode(body, type=_Refusal)
        choices = ", ".join(match.ref for match in refusal.matches if match.ref)
        text = f"{refusal.message or refusal.error} {f'Write one of {choices}' if choices else ''}"
    except (msgspec.DecodeError, UnicodeDecodeError):
        text = "" if body.lstrip().startswith((b"<", b"{")) else body.decode(errors="replace")
    return "".join(filter(str.isprintable, " ".join(text.split())))[:_LONGEST_EXPLANATION]


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(error, httpx.ReadError | httpx.RemoteProtocolError)


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return min(int(asked), _LONGEST_WAIT_SECONDS) if asked.isdecimal() else 0.5 * state.attempt_number


@retry(retry=retry_if_exception(_may_pass), stop=stop_after_attempt(3), wait=_pause, reraise=True)
def _get(url: str, accepted_errors: Collection[int]) -> bytes:
    headers = {"User-Agent": f"skilleval/{__version__}"}
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as reply:
        if reply.status_code not in accepted_errors and not reply.is_success:
            refusal = httpx.HTTPStatusError("refused", request=reply.request, response=reply)
            if reason := _explanation(next(reply.iter_bytes(_LONGEST_REFUSAL), b"")):
                refusal.add_note(reason)
            raise refusal
        check_limits("the download", 1, int(reply.headers.get("Content-Length", 0)))
        content = bytearray()
        for chunk in reply.iter_bytes():
            content += chunk
            check_limits("the download", 1, len(content))
        return bytes(content)
