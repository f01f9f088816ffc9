import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skilleval.project.paths import Project


class Site(ThreadingHTTPServer):
    """Serves `pages`: by path and query, a body, or a list of (status, body) to give in turn."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}
        self.asked = []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        page = self.server.pages.get(self.path, [(404, b"")])
        status, body = page.pop(0) if isinstance(page, list) else (200, page)
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def site(monkeypatch):
    """Stands in for ClawHub and GitHub in every test here, so that none can reach the real ones."""
    with Site() as server:
        monkeypatch.setenv("CLAWHUB_REGISTRY", server.url)
        monkeypatch.setenv("CLAWHUB_GITHUB_CODELOAD_BASE_URL", f"{server.url}/codeload")
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")
