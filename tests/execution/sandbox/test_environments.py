"""A case's environment through the real build: what is installed, when, and what a bad one costs."""

from tests.execution.support import bash, in_turn, needs_sandbox
from tests.support.git import commit_all
from tests.support.project import RULE

pytestmark = needs_sandbox

WRITTEN = {"type": "file_contains", "path": "out.txt", "pattern": "made"}


def case(name, *assertions, **environment):
    return {"id": name, "prompt": f"Do {name}.", "assertions": assertions, "environment": environment}


def with_the_skill(project, *replies):
    project.server.script = lambda request: in_turn(*replies * (RULE in request.text))(request)


def verdicts(project):
    runs = project.json("workspaces/maker/benchmark.json")["runs"]
    return {(run["case"], run["arm"]): [each["passed"] for each in run["expectations"]] for run in runs}


def test_what_does_not_install_costs_only_its_own_case_and_no_call(project, podman_image):
    project.configure(repeats=1)
    project.write("evals/broken/Dockerfile", f"FROM {podman_image}\nCOPY absent.csv /\n")
    cases = [
        case("package", WRITTEN, python=["tabulate==0.0.0.2"]),
        case("dockerfile", WRITTEN, dockerfile="evals/broken/Dockerfile"),
        case("container", {"type": "command", "command": "test -e /srv/made"}, image=podman_image),
    ]
    project.add_skill("maker", cases=cases)
    start_a_server = bash("mkdir /srv; sleep 600 &> /dev/null & echo $! >/pid")
    with_the_skill(project, start_a_server, bash("kill -0 $(</pid) && touch /srv/made"))

    project.build("plan")
    assert len(project.json("workspaces/plan.json")["installs"]) == 2
    finished = project.doit()

    said = " ".join(finished.output.split())
    assert (finished.code != 0, project.rows()["maker"]["status"]) == (True, "incomplete")
    assert [said.count(cause) > 0 for cause in ("no version of tabulate", "absent.csv")] == [True, True], said
    assert {request.said_by("user") for request in project.server.requests} == {"Do container."}
    graded = {run: passed for run, passed in verdicts(project).items() if set(passed) - {None}}
    assert graded == {("container", "with_skill"): [True], ("container", "without_skill"): [False]}


def test_cases_with_their_own_containers_need_no_other_sandbox(project, podman_image):
    project.configure(repeats=1, sandbox="podman", sandbox_image="localhost/never-pulled")
    project.add_skill("maker", cases=[case("container", WRITTEN, image=podman_image)])
    finished = project.doit()
    assert finished.code == 0
    assert "no sandbox" not in (finished.output + project.text("skill-cards/maker-v0.1.0.md")).lower()


def test_a_fetched_skills_packages_wait_for_the_grant_and_its_runs_then_heal(project, tmp_path):
    source = tmp_path / "source"
    project.add_skill("maker", cases=[case("table", WRITTEN, python=["tabulate==0.9.0"])])
    (project.root / "skills/maker").rename(source)
    commit_all(source)
    project.write("evals/skill-registry.json", {"skills": [{"slug": "maker", "git": source.as_uri()}]})
    project.configure(repeats=1)
    with_the_skill(project, bash("echo made | tabulate > out.txt"))

    project.doit()
    row = project.rows()["maker"]
    assert (row["status"], project.server.requests) == ("environment-limited", [])
    assert '"install": true' in row["cause"]

    project.configure(grants={"maker": {"install": True}})
    project.build()
    assert verdicts(project) == {("table", "with_skill"): [True], ("table", "without_skill"): [False]}
    assert project.build() == []
