import contextlib
import errno
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import skilleval
from skilleval.store.entries import Store
from tests.conftest import MADE_UP_KEY
from tests.support.project import MODEL, ScriptedProject, make_cases


def test_importing_the_package_loads_nothing_else_and_evaluating_needs_no_doit(project):
    project.add_skill("alpha")
    project.build()
    program = (
        "import sys; before = set(sys.modules); import skilleval\n"
        "print({name for name in set(sys.modules) - before if name.startswith(('skilleval.', 'msgspec'))})\n"
        "sys.modules['doit'] = None\n"
        "print(skilleval.evaluate('skills/alpha').evidence)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=project.root, encoding="utf-8")
    assert output.split() == ["set()", "helps"]


def test_it_uses_the_project_that_holds_the_skill_so_that_doit_pays_for_nothing(project, capsys):
    project.add_skill("alpha", cases=make_cases("alpha", prose=True))
    result = skilleval.evaluate(project.root / "skills/alpha", repeats=3, budget=2)
    assert (result.status, result.score, result.verdict) == ("complete", 10, "Recommended")
    assert (result.delta, result.evidence, result.interval[0] > 0) == (1, "helps", True)
    frame = result.frame()
    assert frame.groupby("arm").passed.agg(["sum", "count"]).values.tolist() == [[18, 18], [0, 18]]
    assert (result.failures("case-1"), capsys.readouterr().out) == ([], "")
    assert project.build("repeats=3") == []
    assert skilleval.load(project.root).frame().equals(frame)
    assert not any(str(project.root).encode() in file[1] for file in project.snapshot().values())


def test_several_threads_and_projects_never_pay_twice(project, tmp_path):
    other = ScriptedProject(tmp_path / "other", project.server)
    for home, slug in ((project, "alpha"), (project, "beta"), (other, "gamma")):
        home.add_skill(slug)
    folders = [project.root / "skills/alpha", project.root / "skills/beta", other.root / "skills/gamma"] * 2
    with ThreadPoolExecutor(6) as pool:
        assert [result.delta for result in pool.map(skilleval.evaluate, folders)] == [1] * 6
    assert len(project.server.take()) == 36
    assert list(skilleval.load(project.root)) == ["alpha", "beta"]


def test_a_skill_in_no_project_keeps_its_results_in_the_current_folder(project, monkeypatch):
    project.add_skill("alpha", cases=[])
    project.write("skills/alpha/evals/evals.json", {"evals": make_cases("alpha")})
    (project.root / "dodo.py").unlink()
    monkeypatch.setenv("OPENAI_API_KEY", MADE_UP_KEY)
    with contextlib.chdir(project.root):
        assert [case.id for case in skilleval.list_cases("skills/alpha")] == ["case-1", "case-2", "case-3"]
        result = skilleval.evaluate(
            "skills/alpha", model=MODEL, api_base=project.server.url, cases=["case-2"]
        )
        assert skilleval.load(".skilleval")["alpha"] == skilleval.load(".")["alpha"] == result
    assert "partial" in result.flags
    assert result.failures("case-1")[0].startswith("case-1 was not run")


def test_a_spent_budget_is_a_status_and_a_mistake_an_error(project):
    project.add_skill("alpha")
    folder = project.root / "skills/alpha"
    result = skilleval.evaluate(folder, budget=0)
    assert (result.status, result.score) == ("incomplete", None)
    assert "budget" in result.failures("case-1")[0]
    with pytest.raises(skilleval.UserError, match='did you mean "budget"'):
        skilleval.evaluate(folder, budjet=5)
    with pytest.raises(skilleval.UserError, match="no results here"):
        skilleval.load(folder)
    assert project.server.take() == []


def test_a_full_disk_never_gives_the_last_builds_result(project, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    project.add_skill("alpha")
    project.build()
    project.add_skill("alpha", "Be rude.")
    monkeypatch.setattr(Store, "put", no_room)
    result = skilleval.evaluate(project.root / "skills/alpha")
    assert (result.status, "room" in result.cause) == ("incomplete", True)


def test_lint_gives_the_findings(project):
    project.add_skill("alpha", "Read [the guide](references/guide.md).")
    findings = skilleval.lint(project.root / "skills/alpha").findings
    assert any("references/guide.md" in finding.message for finding in findings)
