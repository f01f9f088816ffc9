"""One request through litellm's `completion`, within a deadline, with the provider's own reply beside it."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx

from skilleval.models.catalogue import load_litellm

# litellm prices and logs every reply for its callbacks, which takes a fifth of a call's CPU. It passes over
# a call whose record has these marks. They are set once the reply is here, so they cannot change a request.
_ACCOUNTED_FOR = {"cache_hit": True, "has_logged_sync_success": True}
_preparing = threading.Lock()
_current = threading.local()


@dataclass
class Exchange:
    response: dict[str, Any] = field(default_factory=dict)
    """In litellm's shape, which is that of OpenAI's chat."""
    error: Exception | None = None
    body: dict[str, Any] = field(default_factory=dict)
    """A 200 as the provider sent it. litellm drops refusals, errors and the order of blocks."""


def prepare() -> None:
    with _preparing:
        _prepare_once()


def send(parameters: dict[str, Any], seconds: float) -> Exchange:
    """httpx times each read, so a reply that trickles would outlast it. Hence a thread to leave behind."""
    exchange = Exchange()
    thread = threading.Thread(target=_send, args=(parameters, exchange), daemon=True)
    thread.start()
    thread.join(seconds)
    return Exchange(error=httpx.ReadTimeout("the reply took too long")) if thread.is_alive() else exchange


def _send(parameters: dict[str, Any], exchange: Exchange) -> None:
    _current.exchange, _current.marks = exchange, _ACCOUNTED_FOR if _needs_no_accounting(parameters) else {}
    try:
        exchange.response = load_litellm().completion(**parameters).model_dump(exclude_none=True)
    except Exception as error:
        exchange.error = error


def _needs_no_accounting(parameters: dict[str, Any]) -> bool:
    """Only on OpenAI-style servers. Elsewhere litellm may write its price over the one that was reported."""
    litellm = load_litellm()
    listeners = [parameters.get(name) or getattr(litellm, name) for name in ("callbacks", "success_callback")]
    return parameters["model"].startswith("openai/") and not (any(listeners) or litellm.max_budget)


@cache
def _prepare_once() -> None:
    litellm = load_litellm()
    from litellm.integrations.custom_logger import CustomLogger
    from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

    class BodyKeeper(CustomLogger):  # type: ignore[misc,unused-ignore]
        def log_post_api_call(self, kwargs: Any, *_: Any, **__: Any) -> None:  # type: ignore[override,unused-ignore]
            # A call of the surrounding program has nothing in `_current`.
            with suppress(AttributeError, TypeError, ValueError):
                kwargs.update(_current.marks)
                if isinstance(body := json.loads(kwargs.get("original_response")), dict):
                    _current.exchange.body = _current.exchange.body or body

    litellm.input_callback.append(BodyKeeper())
    # Made once here. Left to litellm, every thread of the first wave reads the certificates.
    litellm.client_session = _ClientPerRequest(get_ssl_configuration())


class _ClientPerRequest(httpx.Client):
    """A shared pool scans all its connections for each request, keeps only 20 alive and allows only 100."""

    def __init__(self, verify: SSLContext | str | bool) -> None:
        super().__init__(verify=verify, follow_redirects=True)
        self._verify = verify
        self._idle: deque[httpx.Client] = deque()

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        try:
            client = self._idle.pop()
        except IndexError:
            client = httpx.Client(verify=self._verify, follow_redirects=True)
        try:
            return client.send(request, **options)
        finally:
            self._idle.append(client)
