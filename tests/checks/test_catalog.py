import json

import pytest

from skilleval.checks import catalog
from skilleval.project.errors import UserError
from skilleval.suites.reader import parse_suite
from tests.checks.grading import grade
from tests.support.folders import write_tree

PACKAGE = """
from skilleval.checks import Check, Verdict

class LineCount(Check, frozen=True):
    accepts = "the answer has so many lines."
    example = '{"lines": 3}'
    lines: int

    def grade(self, run):
        count = len(run.answer.splitlines())
        return Verdict(count == self.lines, f"Lines: {count}.", score=min(count / self.lines, 1))
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    entries = "[skilleval.checks]\nlines = line_checks:LineCount\ngone = no_such_module:Gone\n"
    metadata = {"line_checks-1.dist-info/METADATA": "Name: line-checks\nVersion: 1\n"}
    write_tree(
        tmp_path, {"line_checks.py": PACKAGE, "line_checks-1.dist-info/entry_points.txt": entries, **metadata}
    )
    monkeypatch.syspath_prepend(tmp_path)
    caches = (catalog._added, catalog.checks_called, catalog.check_of)
    for cached in caches:
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()


def test_another_package_adds_a_check(installed):
    verdict = grade({"type": "lines", "lines": "4"}, "a\nb")
    assert (verdict.passed, verdict.score) == (False, 0.5)
    assert '{"type": "line_count", "lines": 3}: the answer has so many lines.' in catalog.describe_checks()


def test_another_packages_fault_is_named_and_is_no_verdict(installed):
    assert grade({"type": "line_count", "lines": 0}, "a").state == "error"
    with pytest.raises(UserError, match=r'"gone" \(no_such_module:Gone\) does not load'):
        grade({"type": "gone"})


def test_every_check_is_described_by_an_example_that_reads_as_itself():
    lines = catalog.describe_checks().splitlines()
    examples = [json.JSONDecoder().raw_decode(line)[0] for line in lines]
    suite = parse_suite({"prompt": "Do it", "assertions": examples}, "evals.json")
    assert [each.kind for each in suite.cases[0].assertions] == [check.kind for check in catalog.BUILT_IN]
    assert suite.findings == ()
