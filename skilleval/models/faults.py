"""Sorting a provider's errors by what can be done about them."""

import json
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from msgspec import Struct

from skilleval.models.credentials import missing_variable
from skilleval.models.retries import TransientError
from skilleval.project.model_settings import ModelSettings
from skilleval.project.secrets import redact
from skilleval.scheduling.jobs import Cause, FailureKind, JobError

_LONGEST_MESSAGE = 400
_TIMED_OUT = (408, 504)
_PACKAGES = {"google": "google-cloud-aiplatform", "azure": "azure-identity", "botocore": "boto3"}
_CODES = {"rate_limit_exceeded": 429, "insufficient_quota": 402, "context_length_exceeded": 413}
_REFUSAL = re.compile(
    r'ContentPolicyViolationError|content_policy_violation|"content_filter"|ResponsibleAIPolicyViolation'
    r"|flagged_input|requires moderation"
)
_NO_SIGN_IN = re.compile(r"credential|api[_ ]?key|api[_ ]?base|endpoint", re.IGNORECASE)
_PROVIDER_MESSAGE = re.compile(r'"message": *"((?:[^"\\]|\\.)+)"')
_GEMINI_DELAY = re.compile(r'"retryDelay": *"(\d+(?:\.\d+)?)s"')
_LITELLM_WORDS = re.compile(
    r"^(?:litellm\.\w+: |\w+Error: |\w+Exception(?: \w+)?(?: -|:) )+|\.? Handle with `.*|\nTraceback .*",
    re.DOTALL,
)


class _Lasting(Struct, frozen=True):
    """A fault that no retry can mend, known by its status or by a sign in the error's text."""

    kind: FailureKind
    meaning: str
    statuses: tuple[int, ...]
    sign: str


_LASTING = (
    _Lasting(
        "unavailable",
        "no quota or credit is left",
        (402,),
        r'insufficient_quota|credit balance is too low|specified API usage limits|"quotaId": *"\w*PerDay'
        # Gemini uses these words for a limit per minute too.
        r"|\A(?s:(?!.*RESOURCE_EXHAUSTED).*)exceeded your current quota",
    ),
    _Lasting(
        "unavailable",
        'it cannot call tools; set "tools": false in its model_settings',
        (),
        r"does not support tools|support tool use|enable-auto-tool-choice|tools param requires",
    ),
    _Lasting(
        "rejected", "one request is more than its limit of tokens a minute", (), r"Request too large for"
    ),
    _Lasting("unavailable", "the key was refused", (401, 403), r"AuthenticationError|API_KEY_INVALID"),
    _Lasting("unavailable", "no such model; check its name and api_base", (404,), r"model_not_found"),
    _Lasting(
        "context",
        "the prompt does not fit its context",
        (413,),
        r"ContextWindowExceededError|context_length_exceeded|exceeds the maximum number of tokens"
        r"|exceeds the (?:available )?context (?:length|size|window)",
    ),
)


class Fault:
    """What litellm raised, read from the HTTP exchange beneath: litellm's own classes vary by provider."""

    def __init__(self, error: Exception, body: dict[str, Any], settings: ModelSettings) -> None:
        """`body` is that of a 200, in which a gateway may pass on an error."""
        self._error, self._settings, self._was_answered = error, settings, bool(body)
        self._causes = list(_causes(error))
        responses = (cause.response for cause in self._causes if isinstance(cause, httpx.HTTPStatusError))
        self._response = next(responses, None)
        self._status = self._response.status_code if self._response is not None else None
        self._sent = self._response.text if self._response is not None else ""
        if passed_on := body.get("error"):
            code = str(passed_on.get("code")) if isinstance(passed_on, dict) else ""
            self._status = int(code) if re.fullmatch(r"[45]\d\d", code) else _CODES.get(code, 500)
            self._sent = json.dumps(passed_on if isinstance(passed_on, dict) else {"message": passed_on})
        self._text = f"{type(error).__name__} {error} {self._sent}"

    @property
    def is_refusal(self) -> bool:
        return self._is_about_the_request and bool(_REFUSAL.search(self._text))

    @property
    def was_free(self) -> bool:
        """Whether the provider surely charged nothing. After a time-out or a lost reply it may have."""
        broke_off = self._was_answered and not self._is_about_the_request
        refused = self._status not in (None, *_TIMED_OUT) and not broke_off
        return self._never_connected or self._never_sent or refused

    @property
    def words(self) -> str:
        """The provider's message on one line, with no key in it."""
        text = _LITELLM_WORDS.sub("", str(self._error))
        if found := _PROVIDER_MESSAGE.search(self._sent) or _PROVIDER_MESSAGE.search(text):
            with suppress(ValueError):
                text = json.loads(f'"{found[1]}"', strict=False)
        text = redact(text, [self._settings.api_key_env]).encode(errors="replace").decode()
        return " ".join(text.split())[:_LONGEST_MESSAGE]

    def as_job_error(self) -> JobError:
        name, status = self._settings.name, self._status
        if self._never_connected:
            cure = "check its api_base and the network"
            return TransientError(f"{name}: nothing answers ({self._causes[-1]}); {cure}", "connection")
        if status == 408 or self._caused_by(httpx.TimeoutException):
            return TransientError(f"{name}: timed out; its timeout_seconds may be too low", "timeout")
        if missing := next((each for each in self._causes if isinstance(each, ImportError)), None):
            package = _PACKAGES.get(
                (missing.name or "").partition(".")[0], missing.name or "the one that it names"
            )
            return JobError("unavailable", f"{name}: needs a library; pip install {package} ({missing})")
        if self._never_sent and _NO_SIGN_IN.search(self.words):
            return JobError("unavailable", f"{name}: has no key or endpoint ({self.words})")
        said = f"HTTP {status}: {self.words}" if status else self.words
        if status == 401 and not self._settings.api_key_env and (unset := missing_variable(self._settings)):
            return JobError("unavailable", f"{name}: its server wants a key; set {unset} ({said})")
        for lasting in _LASTING:
            if status in lasting.statuses or (
                self._is_about_the_request and re.search(lasting.sign, self._text)
            ):
                return JobError(lasting.kind, f"{name}: {lasting.meaning} ({said})")
        if status == 429:
            return TransientError(f"{name}: rate limited ({said})", "rate_limit", self._retry_after())
        if self._is_about_the_request:
            return JobError("rejected", f"{name}: the request was refused ({said})")
        return TransientError(f"{name}: no usable reply ({said})", self._cause, self._retry_after())

    @property
    def _cause(self) -> Cause:
        if self._status in (503, 529):
            return "overloaded"
        # Ollama answers 500 where its model wrote a tool call that it cannot read.
        is_garbled = (self._was_answered and self._status is None) or "error parsing tool call" in self._text
        return "bad_reply" if is_garbled else "server"

    @property
    def _is_about_the_request(self) -> bool:
        return self._never_sent or (self._status is not None and self._status < 500 and self._status != 409)

    def _caused_by(self, *kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in self._causes)

    @property
    def _never_connected(self) -> bool:
        return self._caused_by(httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol)

    @property
    def _never_sent(self) -> bool:
        """Whether litellm failed before any request. It uses 422 for a reply that it cannot read."""
        was_sent = self._was_answered or self._caused_by(httpx.HTTPError, json.JSONDecodeError)
        status = getattr(self._error, "status_code", None)
        is_local = (
            status in (400, 401) or self._caused_by(ImportError) or _NO_SIGN_IN.search(str(self._error))
        )
        return bool(is_local) and not was_sent

    def _retry_after(self) -> float | None:
        if found := _GEMINI_DELAY.search(self._text):
            return float(found[1])
        headers = self._response.headers if self._response is not None else httpx.Headers()
        if (milliseconds := _delay(headers.get("retry-after-ms", ""))) is not None:
            return milliseconds / 1000
        return _delay(headers.get("retry-after", ""))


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
