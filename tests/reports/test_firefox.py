"""The main paths in Firefox, driven by Marionette, since Playwright can drive only its own build of it."""

import shutil
import socket

import pytest

from skilleval.project.paths import Project
from tests.reports.made_documents import documents
from tests.reports.made_results import MODELS, helpful_runs, made_run, many_rows, publish, save_results
from tests.reports.reviewing import saved, serving

# It imports telnetlib, which Python 3.13 dropped.
Marionette = pytest.importorskip("marionette_driver.marionette", exc_type=ImportError).Marionette
Wait = pytest.importorskip("marionette_driver").Wait
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(
    not FIREFOX, reason="no Firefox on PATH (on Debian: apt-get install firefox-esr)"
)


class Firefox:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def until(self, condition):
        return Wait(self.driver, timeout=60, interval=0.05).until(lambda _: condition())

    def until_true(self, expression):
        self.until(lambda: self.driver.execute_script(f"return {expression}", sandbox=None))

    def until_shown(self, selector, text):
        found = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText).join()"
        self.until(lambda: text in self.driver.execute_script(found, [selector]))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", [self.find(selector)])
        self.find(selector).click()

    def press(self, keys):
        self.driver.actions.sequence("key", "keyboard").send_keys(keys).perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    folder, downloads = tmp_path_factory.mktemp("firefox"), tmp_path_factory.mktemp("downloads")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    preferences = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    options = {"headless": True, "prefs": preferences, "workspace": str(folder), "gecko_log": str(folder)}
    driver = Marionette(bin=FIREFOX, app="fxdesktop", port=port, **options)
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=900)
        yield Firefox(driver, downloads)
    finally:
        driver.instance.close(clean=True)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("site"))
    files = {
        file.path: file for file in documents() if file.path in ("totals.xlsx", "page.html", "chart.png")
    }
    runs = [run for model in MODELS[:2] for run in helpful_runs(model=model)]
    runs[0] = made_run("alpha", "with_skill", 1, (True, True), files=tuple(files.values()))
    save_results(project, "adder", runs)
    return project, publish(project, many_rows(5)), files


def test_from_a_filtered_leaderboard_to_a_run_and_back(firefox, built):
    firefox.driver.navigate(built[1])
    firefox.click(f"option[value='{MODELS[1]}']")
    firefox.find("[name=q]").send_keys("ADDÉR")
    firefox.until_shown("#count", "1 of 1")
    filtered = firefox.driver.get_url()
    firefox.click(".entry [data-text=delta]")
    firefox.until_shown("#one-model", MODELS[1])
    firefox.click("#grid td:not([hidden]) a.fail")
    firefox.until_shown(".run:has(:target) .answer", f"without_skill, {MODELS[1]}")
    firefox.click("#leaderboard")
    firefox.until(lambda: firefox.driver.get_url() == filtered)
    firefox.click("#clear")
    firefox.until_shown("#count", "6 of 6")
    firefox.driver.go_back()
    firefox.until_shown("#count", "1 of 1")


def test_files_are_shown_and_downloaded_from_the_disk(firefox, built):
    firefox.driver.navigate(f"{built[0].report('adder').as_uri()}#case-1")
    firefox.until_shown(".sheet td", "North,1250")
    firefox.until_true("document.querySelector('.file img').naturalWidth === 410")
    for name, file in built[2].items():
        firefox.click(f"a[download='{name}']")
        path = firefox.downloads / name
        firefox.until(lambda path=path, file=file: path.is_file() and path.read_bytes() == file.content)
    firefox.click(".file:has(a[download='page.html']) summary")
    firefox.until_true("!!document.querySelector('iframe')")
    firefox.driver.switch_to_frame(firefox.find("iframe"))
    firefox.until_shown("h1", "Totals")
    assert firefox.find("h1").value_of_css_property("color") == "rgb(1, 2, 3)"
    firefox.driver.switch_to_frame()


def test_labels_and_feedback_are_saved_in_both_kinds_of_review(firefox, built):
    workspace = built[0].workspace("adder")
    with serving(workspace) as server:
        firefox.driver.navigate(f"{server.url}?blind")
        firefox.press("jd")
        firefox.until_shown(".revealed", "The judge said pass, and you disagree")
        firefox.driver.navigate(server.url)
        firefox.press("jjafToo terse")
        firefox.until(lambda: [each.text for each in saved(workspace).comments] == ["Too terse"])
        firefox.until_shown("#saved", "Saved")
    assert [(label.passed, label.blind) for label in saved(workspace).labels] == [
        (False, True),
        (True, False),
    ]
