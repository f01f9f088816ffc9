import json

import pytest

from skilleval.preflight.report import Dependency
from skilleval.project.sandbox_settings import Grants
from tests.preflight.helpers import findings, inspect


def requiring(**requires):
    return f"metadata: {json.dumps({'openclaw': {'requires': requires}})}\n"


@pytest.mark.parametrize(
    ("value", "grants", "cures"),
    [
        ("", None, ["set NOTES_API_KEY"]),
        ("made-up-value", None, []),
        ("", Grants(), ["set NOTES_API_KEY", '"grants"']),
        ("made-up-value", Grants(), ['"grants"']),
        ("", Grants(env=("NOTES_API_KEY",)), ["set NOTES_API_KEY"]),
        ("made-up-value", Grants(env=("NOTES_API_KEY",)), []),
    ],
)
def test_a_credential_has_to_be_present_and_in_a_project_granted(monkeypatch, value, grants, cures):
    monkeypatch.setenv("NOTES_API_KEY", value)
    report = inspect(more=requiring(env=["NOTES_API_KEY"]), grants=grants)
    assert report.flags == (("dependency-gated",) if cures else ())
    assert [
        cure for cure in ("set NOTES_API_KEY", '"grants"') if cure in (report.gated_reason or "")
    ] == cures
    assert "made-up-value" not in repr(report)


@pytest.mark.parametrize(
    ("requires", "flags"),
    [
        ({"bins": ["sh"]}, ()),
        ({"bins": ["sh", "no-such-program"]}, ("missing-tools",)),
        ({"anyBins": ["no-such-program", "sh"]}, ()),
        ({"anyBins": ["no-such-program"]}, ("missing-tools",)),
        ({"env": [], "optionalEnv": ["NOTES_API_KEY"]}, ()),
    ],
)
def test_a_missing_program_flags_and_never_gates(requires, flags):
    report = inspect(more=requiring(**requires))
    assert (report.flags, report.gated_reason) == (flags, None)


def test_what_the_text_only_uses_is_listed_and_not_required():
    report = inspect(
        "Set NOTES_API_KEY to YOUR_API_KEY.\n```bash\ncd out\nnotes-cli list \\\n  open items\n"
        "cat <<EOF\nplain words\nEOF\n```"
    )
    assert report.dependencies == (
        Dependency("notes-cli", "program", required=False, present=False),
        Dependency("NOTES_API_KEY", "variable", required=False, present=False),
    )
    assert (report.flags, findings(report, "undeclared-credential")[0].line) == ((), 5)
