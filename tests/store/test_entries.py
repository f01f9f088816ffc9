import json
import random
import shutil
from base64 import b64encode

import pytest

from skilleval.project.files import digest_bytes
from skilleval.store.entries import Store
from tests.support.git import git

KEY, OTHER = "a" * 64, "b" * 64
LARGE = random.Random(0).randbytes(50_000)


def value(store, key=KEY):
    entry = Store(store.folder).get(key)
    return entry and bytes(entry.value)


def with_a_file(name):
    return json.dumps({"path": name, "content": b64encode(LARGE).decode(), "more": "x"}).encode()


def test_an_entry_of_the_first_release_is_read_and_can_be_superseded(tmp_path):
    old = {"format": 1, "key": KEY, "checksum": digest_bytes(b"1"), "cost_usd": None, "value": 1}
    (tmp_path / "aa").mkdir()
    (tmp_path / f"aa/{KEY}.json").write_text(json.dumps(old))
    store = Store(tmp_path)
    assert value(store) == b"1"
    for number in range(2, 13):
        store.put(KEY, b"%d" % number, 0.0)
    assert [int(bytes(entry.value)) for entry in store.versions(KEY)] == list(range(12, 0, -1))


def test_a_retired_key_is_missing_and_its_file_stays(tmp_path):
    (store := Store(tmp_path)).put(KEY, b"1", 0.0)
    store.retire(KEY)
    assert value(store) is None
    store.put(KEY, b"1", 0.0)
    assert (value(store), len(list(tmp_path.glob("aa/*.json")))) == (b"1", 2)


def test_equal_large_files_are_stored_once(tmp_path):
    store = Store(tmp_path)
    store.put(KEY, with_a_file("a"), 0.0)
    store.put(OTHER, with_a_file("b"), 0.0)
    assert (value(store), value(store, OTHER)) == (with_a_file("a"), with_a_file("b"))
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 1.1 * len(LARGE)


@pytest.mark.parametrize(
    "text", ["x" * 9001, "x" * 9002 + "==", "x" * 9000, 'say "' + "x" * 9000 + '"'], ids=len
)
def test_text_that_looks_like_a_file_comes_back_as_it_was(tmp_path, text):
    (store := Store(tmp_path)).put(KEY, written := json.dumps([text, text]).encode(), 0.0)
    assert value(store) == written


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"other")])
def test_an_entry_whose_large_file_is_damaged_is_missing_until_it_is_put_again(tmp_path, damage):
    Store(tmp_path).put(KEY, with_a_file("a"), 0.0)
    damage(tmp_path / "files" / digest_bytes(LARGE))
    store = Store(tmp_path)
    assert store.get(KEY) is None
    store.put(KEY, with_a_file("a"), 0.0)
    assert value(store) == with_a_file("a")


def test_two_branches_that_bought_the_same_results_merge_cleanly_and_agree(tmp_path):
    git(tmp_path, "init", "-b", "base")
    git(tmp_path, "commit", "--allow-empty", "-m", "Start")
    for branch in ("one", "two"):
        git(tmp_path, "checkout", "-b", branch, "base")
        Store(tmp_path / "store").put(KEY, with_a_file(branch), 0.0)
        git(tmp_path, "add", ".")
        git(tmp_path, "commit", "-m", branch)
    copied = shutil.copytree(tmp_path / "store", tmp_path / ".git/copy")
    git(tmp_path, "checkout", "one")
    Store(copied).copy_from(Store(tmp_path / "store"))
    git(tmp_path, "merge", "two", "-m", "Merge")
    assert (
        value(Store(tmp_path / "store")) == value(Store(copied)) in (with_a_file("one"), with_a_file("two"))
    )
