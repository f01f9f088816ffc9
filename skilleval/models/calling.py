"""litellm's `completion`, with less CPU, which is what limits the calls a second of one process."""

import inspect
import threading
import uuid
from collections.abc import Callable
from datetime import datetime
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx

from skilleval.models.catalogue import load_litellm

_preparing = threading.Lock()


def load_completion() -> Callable[..., Any]:
    with _preparing:
        return _prepare()


@cache
def _prepare() -> Callable[..., Any]:
    litellm = load_litellm()
    from litellm._service_logger import ServiceLogging
    from litellm.litellm_core_utils.litellm_logging import Logging
    from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

    # Made once here. Left to litellm, every thread of the first wave reads the certificates.
    litellm.client_session = _ClientPerThread(get_ssl_configuration())
    # It starts an event loop after every call, to report timings that nothing here listens to.
    ServiceLogging.service_success_hook = lambda *_, **__: None
    # It imports litellm's proxy server, to look up file ids that skilleval never sends.
    litellm.main.update_messages_with_model_file_ids = lambda messages, **_: messages
    # The wrappers add a cache, retries, pricing and callbacks, all of which skilleval does itself.
    bare = inspect.unwrap(litellm.completion)

    def complete(**parameters: Any) -> Any:
        call_id = str(uuid.uuid4())
        log = Logging(
            model=parameters["model"],
            messages=parameters["messages"],
            stream=False,
            call_type="completion",
            start_time=datetime.now(),
            litellm_call_id=call_id,
            function_id=call_id,
        )
        return bare(**parameters, litellm_call_id=call_id, litellm_logging_obj=log)

    return complete


class _ClientPerThread(httpx.Client):
    """A shared pool scans all its connections for each request, keeps only 20 alive and allows only 100."""

    def __init__(self, verify: SSLContext | str | bool) -> None:
        super().__init__(verify=verify, follow_redirects=True)
        self._verify = verify
        self._own = threading.local()

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if not hasattr(self._own, "client"):
            self._own.client = httpx.Client(verify=self._verify, follow_redirects=True)
        client: httpx.Client = self._own.client
        return client.send(request, **options)
