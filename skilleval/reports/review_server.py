"""The report on 127.0.0.1, taking feedback from its own page and from no other."""

import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

import msgspec

from skilleval.evaluation.feedback import Comment
from skilleval.project.errors import UserError
from skilleval.project.paths import Workspace
from skilleval.reports.inputs import load_report_inputs
from skilleval.reports.review_notes import LabelChange, save_comment, save_label
from skilleval.reports.skill_page import render_report

MAX_REQUEST_BYTES = 1_000_000
_SAVERS: dict[str, tuple[type, Callable[[Workspace, Any], None]]] = {
    "/label": (LabelChange, save_label),
    "/comment": (Comment, save_comment),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Reply = tuple[HTTPStatus, str]


class ReviewServer(ThreadingHTTPServer):
    """Reads the workspace for each request, so that a reload shows the latest build. Port 0 takes any."""

    def __init__(self, workspace: Workspace, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.workspace = workspace
        self.saving = threading.Lock()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer

    def do_GET(self) -> None:
        self._answer(self._report)

    def do_POST(self) -> None:
        self._answer(self._save)

    def _report(self) -> Reply:
        if urlsplit(self.path).path != "/":
            return HTTPStatus.NOT_FOUND, "The report is at /."
        with self.server.saving:
            inputs = load_report_inputs(self.server.workspace)
        return HTTPStatus.OK, render_report(inputs, served=True)

    def _save(self) -> Reply:
        length = self.headers.get("Content-Length", "")
        if self.headers.get("Origin") != f"http://{self.headers['Host']}":
            return HTTPStatus.FORBIDDEN, "Only the review page may save feedback."
        if self.path not in _SAVERS:
            return HTTPStatus.NOT_FOUND, "Feedback goes to /label or /comment."
        if not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            return HTTPStatus.BAD_REQUEST, f"Feedback needs a length of at most {MAX_REQUEST_BYTES:,} bytes."
        kind, save = _SAVERS[self.path]
        try:
            change: object = msgspec.json.decode(self.rfile.read(int(length)), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return HTTPStatus.BAD_REQUEST, str(error)
        with self.server.saving:
            save(self.server.workspace, change)
        return HTTPStatus.NO_CONTENT, ""

    def _answer(self, work: Callable[[], Reply]) -> None:
        # Another site can point a name of its own at 127.0.0.1, but cannot change the name that is sent.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self._send(HTTPStatus.FORBIDDEN, "Open the review at 127.0.0.1.")
            return
        try:
            reply = work()
        except (UserError, OSError) as error:
            reply = HTTPStatus.INTERNAL_SERVER_ERROR, str(error)
        self._send(*reply)

    def _send(self, status: HTTPStatus, text: str) -> None:
        body = text.encode(errors="replace")
        kind = "text/html" if status == HTTPStatus.OK else "text/plain"
        self.send_response(status)
        headers = {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every keystroke would bury the address."""
