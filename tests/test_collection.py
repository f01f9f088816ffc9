from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]


def test_pytest_collects_every_test_file(request):
    if request.config.args_source is pytest.Config.ArgsSource.ARGS or request.config.option.keyword:
        pytest.skip("only some tests were asked for")
    collected = {item.path for item in request.session.items}
    written = {
        path for path in REPOSITORY.glob("tests/**/*.py") if "\ndef test_" in path.read_text(encoding="utf-8")
    }
    assert written - collected == set()
