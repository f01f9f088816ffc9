"""Sorting a provider's errors by what can be done about them."""

import math
import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

import httpx

from skilleval.models.catalogue import load_litellm
from skilleval.models.retries import TransientError
from skilleval.project.secrets import redact
from skilleval.project.settings import ModelSettings
from skilleval.scheduling.jobs import JobError

_LONGEST_MESSAGE = 400
# Gemini words a limit per minute just as OpenAI words an empty account, so its status tells them apart.
_NO_QUOTA = re.compile(
    r"insufficient_quota|credit balance is too low|specified API usage limits|\"quotaId\": *\"\w*PerDay"
    r"|\A(?!.*RESOURCE_EXHAUSTED).*exceeded your current quota",
    re.DOTALL,
)
_TOO_LONG = re.compile(r"context_length_exceeded|exceeds the maximum number of tokens|request_too_large")
_GEMINI_DELAY = re.compile(r'"retryDelay": *"(\d+(?:\.\d+)?)s"')
_LITELLM_WORDS = re.compile(
    r"^(?:litellm\.\w+: |\w+Error: |\w+Exception(?: \w+)?(?: -|:) )+|\.? Handle with `.*|\nTraceback .*",
    re.DOTALL,
)


class Fault:
    """What litellm raised, read from the HTTP exchange beneath: litellm's own classes vary by provider."""

    def __init__(self, error: Exception, settings: ModelSettings) -> None:
        self._error, self._settings = error, settings
        self._causes = list(_causes(error))
        responses = (cause.response for cause in self._causes if isinstance(cause, httpx.HTTPStatusError))
        self._response = next(responses, None)
        self._status = self._response.status_code if self._response is not None else None
        self._text = f"{error} {self._response.text if self._response is not None else ''}"

    @property
    def is_refusal(self) -> bool:
        return isinstance(self._error, load_litellm().ContentPolicyViolationError)

    @property
    def was_free(self) -> bool:
        """Whether the provider surely charged nothing. After a time-out or a lost reply it may have."""
        return self._never_connected or self._never_sent or self._status not in (None, 408, 504)

    @property
    def words(self) -> str:
        """The provider's message on one line, with no key in it."""
        text = _LITELLM_WORDS.sub("", redact(str(self._error), [self._settings.api_key_env]))
        return " ".join(text.split())[:_LONGEST_MESSAGE]

    def as_job_error(self) -> JobError:
        litellm = load_litellm()
        name, status = self._settings.name, self._status
        said = f"HTTP {status}: {self.words}" if status else self.words
        if self._never_connected:
            cure = "check its api_base and the network"
            return TransientError(f"{name}: nothing answers ({self._causes[-1]}); {cure}", "connection")
        if status in (408, 504) or self._caused_by(httpx.TimeoutException):
            return TransientError(f"{name}: timed out; its timeout_seconds may be too low", "timeout")
        if status == 402 or (status in (400, 403, 429) and _NO_QUOTA.search(self._text)):
            return JobError("unavailable", f"{name}: no quota or credit is left ({said})")
        if status in (401, 403) or self._caused_by(litellm.AuthenticationError):
            return JobError("unavailable", f"{name}: the key was refused ({said})")
        if status == 404:
            return JobError("unavailable", f"{name}: no such model; check its name and api_base ({said})")
        if status == 429:
            return TransientError(f"{name}: rate limited ({said})", "rate_limit", self._retry_after())
        if (
            status == 413
            or self._caused_by(litellm.ContextWindowExceededError)
            or _TOO_LONG.search(self._text)
        ):
            return JobError("context", f"{name}: the prompt does not fit its context ({said})")
        if self._never_sent or (status is not None and status < 500 and status != 409):
            return JobError("rejected", f"{name}: the request was refused ({said})")
        return TransientError(f"{name}: no usable reply ({said})", "server", self._retry_after())

    def _caused_by(self, *kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in self._causes)

    @property
    def _never_connected(self) -> bool:
        return self._caused_by(httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol)

    @property
    def _never_sent(self) -> bool:
        """Whether litellm refused the request itself. It uses 422 for a reply that it cannot read."""
        return self._status is None and getattr(self._error, "status_code", None) in (400, 401)

    def _retry_after(self) -> float | None:
        if found := _GEMINI_DELAY.search(self._text):
            return float(found[1])
        return _delay(self._response.headers.get("retry-after", "")) if self._response is not None else None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _delay(header: str) -> float | None:
    """Retry-After, which is either seconds or a date."""
    try:
        seconds = float(header)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
