import pytest
from playwright.sync_api import expect

from skilleval.project.paths import Project
from tests.reports.chromium import CHROMIUM, NO_CHROMIUM, launch_chromium

# Only a test that fails waits this long, and a loaded machine can need more than the usual 5 s.
expect.set_options(timeout=30_000)


@pytest.fixture
def site(tmp_path):
    return Project(tmp_path)


# Not for the whole session: Playwright holds this thread's event loop while it runs.
@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip(NO_CHROMIUM)
    with launch_chromium() as launched:
        yield launched


@pytest.fixture
def tabs(browser):
    """Opens an address in a new tab of one window. Unlike `page`, a request may fail."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as window:
        window.on("weberror", lambda found: errors.append(found.error))

        def open_tab(address):
            tab = window.new_page()
            tab.goto(address)
            return tab

        yield open_tab
    assert errors == []


@pytest.fixture
def page(browser):
    """Fails the test on any console message, script error, dialog or request that leaves the machine."""
    faults = []

    def check_request(request):
        if not request.url.startswith(("file:", "data:", "blob:", "http://127.0.0.1:")):
            faults.append(request.url)

    with browser.new_page(viewport={"width": 1280, "height": 900}) as opened:
        opened.on("console", lambda message: faults.append(message.text))
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        opened.on("request", check_request)
        yield opened
    assert faults == []
