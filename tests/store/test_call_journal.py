import base64
import json

import pytest

from skilleval.store.call_journal import CallJournal
from skilleval.store.entries import Store

KEYS = ["a" * 64]
LARGE = json.dumps(base64.b64encode(bytes(range(256)) * 100).decode()).encode()


def journal_in(folder):
    return CallJournal(Store(folder), KEYS)


def recalled(journal, step):
    entry = journal.recall(step)
    return entry and bytes(entry.value)


def test_a_later_try_gets_each_step_once_with_its_files(tmp_path):
    first = journal_in(tmp_path)
    first.keep("reply", b'"one\\ntwo"', 0.1)
    first.keep("tool", LARGE, 0.3)
    assert recalled(first, "reply") is None
    second = journal_in(tmp_path)
    assert second.paid_usd() == 0.3
    assert [recalled(second, step) for step in ("reply", "tool", "reply")] == [b'"one\\ntwo"', LARGE, None]


def test_a_step_that_was_cut_short_or_altered_is_lost_alone(tmp_path):
    first = journal_in(tmp_path)
    for step in ("whole", "altered", "cut"):
        first.keep(step, f'"{step}"'.encode(), None)
    (path,) = tmp_path.rglob("*.jsonl")
    path.write_bytes(path.read_bytes().replace(b'"altered"', b'"changed"')[:-5])
    first.keep("later", b'"later"', None)
    second = journal_in(tmp_path)
    found = [recalled(second, step) for step in ("whole", "altered", "cut", "later")]
    assert found == [b'"whole"', None, None, b'"later"']


def test_a_resumed_job_that_starts_again_gets_the_steps_of_every_try(tmp_path):
    journal_in(tmp_path).keep("first", b"1", 0.1)
    second = journal_in(tmp_path)
    second.recall("first")
    second.keep("second", b"2", 0.2)
    second.rewind()
    assert [recalled(second, step) for step in ("first", "second")] == [b"1", b"2"]


def test_the_journals_of_two_stores_merge_by_copying(tmp_path):
    journal_in(tmp_path / "here").keep("first", b"1", 0.1)
    journal_in(tmp_path / "there").keep("second", b"2", 0.2)
    Store(tmp_path / "here").copy_from(Store(tmp_path / "there"))
    merged = journal_in(tmp_path / "here")
    assert [recalled(merged, step) for step in ("first", "second")] == [b"1", b"2"]


@pytest.mark.parametrize("earlier_tries", [0, 1])
@pytest.mark.parametrize("values", [[], [b"1"], [LARGE]], ids=["no step", "small", "large"])
def test_a_discarded_journal_leaves_nothing(tmp_path, earlier_tries, values):
    for _ in range(earlier_tries):
        journal_in(tmp_path).keep("earlier", b"0", None)
    journal = journal_in(tmp_path)
    for value in values:
        journal.keep("step", value, None)
    journal.discard()
    assert list(tmp_path.glob("unfinished/*")) == []
