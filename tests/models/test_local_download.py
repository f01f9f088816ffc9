"""Getting a local model from a hub, which here is a server on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.models.tiny import write_tiny_model

COMMIT, UNLISTED_COMMIT = "a" * 40, "b" * 40
# The hub's client reads its address once, on import.
PROGRAM = """
from skilleval.models.local.checkpoint import Checkpoint
from skilleval.scheduling.jobs import JobError
try:
    print("converted", (Checkpoint("maker/tiny").converted() / "weights" / "model.bin").is_file())
except JobError as error:
    print(error.kind, error.message)
"""


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        if path.endswith("/revision/main"):
            self.answer(200, json.dumps({"id": "maker/tiny", "sha": hub.main}).encode())
        elif path.endswith(f"/tree/{COMMIT}"):
            listed = [
                {"type": "file", "path": file, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
                for file, body in hub.files.items()
            ]
            self.answer(200, json.dumps(listed).encode())
        elif name == hub.refused and self.command == "GET":
            self.answer(400, b"")
        elif name in hub.files:
            self.answer(200, hub.files[name])
        else:
            self.answer(404, b"")

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        if status == 404 and "/resolve/" in self.path:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files = {
            file.name: file.read_bytes() for file in write_tiny_model(tmp_path / "tiny").iterdir()
        }
        server.main, server.refused = COMMIT, None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(hub, tmp_path):
    def run(**variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "cache")}
        command = [sys.executable, "-c", PROGRAM]
        done = subprocess.run(command, env=inherited | own | variables, capture_output=True, text=True)
        return done.stdout.strip() or done.stderr

    return run


def test_every_file_is_of_one_commit_though_a_mirror_names_another(hub, download):
    hub.main = UNLISTED_COMMIT
    assert download() == "converted True"


def test_a_download_that_breaks_off_is_unreachable_and_the_next_one_finishes(hub, download):
    hub.refused = "model.safetensors"
    assert download().startswith("unreachable local/maker/tiny: could not be downloaded")
    hub.refused = None
    assert download() == "converted True"


def test_files_downloaded_earlier_are_converted_offline(hub, download, tmp_path):
    assert download() == "converted True"
    hub.files = {}
    assert download(HF_HUB_OFFLINE="1", HF_ASSETS_CACHE=str(tmp_path / "empty")) == "converted True"


def test_a_repository_with_no_config_is_unavailable(hub, download):
    del hub.files["config.json"]
    assert download().startswith("unavailable local/maker/tiny: no config.json")
