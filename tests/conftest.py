import os
import re
import signal

import pytest

from tests.support.server import ScriptedServer

MADE_UP_KEY = "sk-made-up-0123456789"
PROVIDER_VARIABLE = re.compile(
    r"KEY$|TOKEN$|SECRET|_BASE_URL$|_API_BASE$|_PROXY$"
    r"|^(ANTHROPIC|CLAUDE|OPENAI|CODEX|OPENCODE|GEMINI|GOOGLE|VERTEX|AZURE|OLLAMA|LITELLM)",
    re.IGNORECASE,
)

for name in [name for name in os.environ if PROVIDER_VARIABLE.search(name)]:
    del os.environ[name]
# A shell that runs the tests in the background hands down an ignored SIGINT, which children would keep.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Set before the home is replaced, so that the local model is downloaded and converted only once.
os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))


def pytest_xdist_auto_num_workers():
    """Tests spend a fifth of their time waiting for browsers, containers and retries."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(autouse=True)
def _no_real_settings(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("SCRIPTED_KEY", MADE_UP_KEY)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def project(tmp_path, server):
    from tests.support.project import ScriptedProject

    return ScriptedProject(tmp_path / "project", server)
