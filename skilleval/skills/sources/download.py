"""HTTP downloads with a size limit, retried where that can help."""

from collections.abc import Collection

import httpx
from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt

from skilleval import __version__
from skilleval.project.errors import UserError
from skilleval.skills.folder import check_limits

_TIMEOUT_SECONDS = 30
_LONGEST_WAIT_SECONDS = 60


def download(url: str, accepted_errors: Collection[int] = ()) -> bytes:
    try:
        return _get(url, accepted_errors)
    except httpx.HTTPStatusError as error:
        raise UserError(f"HTTP {error.response.status_code} {error.response.reason_phrase}") from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"no download ({error or type(error).__name__}); check the address") from error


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
        if reply.status_code not in accepted_errors:
            reply.raise_for_status()
        check_limits("the download", 1, int(reply.headers.get("Content-Length", 0)))
        content = bytearray()
        for chunk in reply.iter_bytes():
            content += chunk
            check_limits("the download", 1, len(content))
        return bytes(content)
