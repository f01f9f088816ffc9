"""A review server on a thread, and what it has saved."""

import threading
from contextlib import contextmanager

from playwright.sync_api import expect

from skilleval.evaluation.feedback import read_feedback
from skilleval.reports.review.server import open_review


@contextmanager
def serving(workspace, port=None, blind=False):
    with open_review(workspace, port, blind) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def saved(workspace):
    return read_feedback(map(workspace.feedback, workspace.iterations()))


def until_saved(page):
    expect(page.locator("#saved")).to_contain_text("Saved to feedback.json")


def press(page, keys):
    page.keyboard.type(keys)
    until_saved(page)


def poll(page):
    """As when the tab comes back into view, which saves waiting for its timer."""
    page.evaluate("dispatchEvent(new Event('visibilitychange'))")
