"""The review on 127.0.0.1, taking feedback from its own page and from no other."""

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import msgspec
from msgspec import Struct

from skilleval.project.errors import UserError
from skilleval.project.files import write_file
from skilleval.project.paths import Workspace
from skilleval.reports.review.saving import FeedbackEdit
from skilleval.reports.review.site import ATTACHMENTS, ReviewSite

MAX_REQUEST_BYTES = 10_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Submission(Struct):
    identity: str
    edits: list[FeedbackEdit]


class _Answer(NamedTuple):
    status: HTTPStatus
    text: str
    media_type: str = "text/plain"


class ReviewServer(ThreadingHTTPServer):
    """Port 0 takes any. `blind` is how the page opens unless its address says."""

    request_queue_size = 128

    def __init__(self, workspace: Workspace, port: int = 0, blind: bool = False) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.site, self.blind = ReviewSite(workspace), blind

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"


def open_review(workspace: Workspace, port: int | None, blind: bool) -> ReviewServer:
    """With no `port`, one that this skill had before: a tab left open is waiting there with its changes."""
    remembered = workspace.folder / ".build/review-ports"
    earlier = remembered.read_text(encoding="utf-8").split() if remembered.is_file() else []
    server = None
    for known in () if port else earlier:
        with suppress(OSError, ValueError, OverflowError):
            server = server or ReviewServer(workspace, int(known), blind)
    server = server or ReviewServer(workspace, port or 0, blind)
    write_file(remembered, " ".join(dict.fromkeys([str(server.server_port), *earlier])))
    return server


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer

    def do_GET(self) -> None:
        self._answer(self._read)

    def do_POST(self) -> None:
        self._answer(self._save)

    def _read(self) -> _Answer:
        address, site = urlsplit(self.path), self.server.site
        folder, _, name = address.path.lstrip("/").partition("/")
        if address.path == "/":
            asked = parse_qs(address.query, keep_blank_values=True).get("blind")
            return _Answer(
                HTTPStatus.OK, site.page(asked != ["0"] if asked else self.server.blind), "text/html"
            )
        if folder == ATTACHMENTS and (script := site.attachment(name)):
            return _Answer(HTTPStatus.OK, script, "text/javascript")
        return _Answer(HTTPStatus.NOT_FOUND, "The review is at /.")

    def _save(self) -> _Answer:
        length, site = self.headers.get("Content-Length", ""), self.server.site
        if self.headers.get("Origin") != f"http://{self.headers['Host']}":
            return _Answer(HTTPStatus.FORBIDDEN, "only the review page may save feedback")
        if self.path != "/feedback":
            return _Answer(HTTPStatus.NOT_FOUND, "feedback goes to /feedback; reload the page")
        if not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            return _Answer(HTTPStatus.BAD_REQUEST, f"a request has at most {MAX_REQUEST_BYTES:,} bytes")
        try:
            submission = msgspec.json.decode(self.rfile.read(int(length)), type=_Submission)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return _Answer(HTTPStatus.BAD_REQUEST, str(error))
        if submission.identity != site.identity:
            return _Answer(HTTPStatus.CONFLICT, f"this address now serves another review, of {site.slug}")
        state = msgspec.json.encode(site.save(submission.edits))
        return _Answer(HTTPStatus.OK, state.decode(), "application/json")

    def _answer(self, work: Callable[[], _Answer]) -> None:
        # Another site can point a name of its own at 127.0.0.1, but cannot change the name that is sent.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self._send(_Answer(HTTPStatus.FORBIDDEN, "Open the review at 127.0.0.1."))
            return
        try:
            answer = work()
        except (UserError, OSError) as error:
            answer = _Answer(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        # The tab may have been closed meanwhile.
        with suppress(ConnectionError):
            self._send(answer)

    def _send(self, answer: _Answer) -> None:
        body = answer.text.encode(errors="replace")
        self.send_response(answer.status)
        content = {"Content-Type": f"{answer.media_type}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | content).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every keystroke would bury the address."""
