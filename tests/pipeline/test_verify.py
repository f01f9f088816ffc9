import pytest

from tests.support.project import ruling

WRITES = {"type": "file_contains", "path": "total.txt", "pattern": "42"}
AVOIDS = {"type": "not_contains", "value": "sorry"}
ASKS = {"type": "tool_called", "tool": "ask_user"}
RUNS_BC = {"type": "tool_called", "tool": "bash", "pattern": "bc"}


def verified(project, assertions, solution, *variables):
    case = {"id": "sum", "prompt": "Write the total.", "assertions": assertions}
    if solution:
        project.write("evals/solve.sh", solution)
        case["solution"] = "evals/solve.sh"
    project.configure(sandbox="none")
    project.add_skill("alpha", cases=[case])
    finished = project.doit("verify:alpha", *variables)
    (row,) = project.json("workspaces/alpha/verify.json")["cases"]
    return finished, (finished.code, row["solvable"], row["trivial"])


@pytest.mark.parametrize(
    ("assertions", "solution", "expected", "said"),
    [
        ([WRITES, AVOIDS], "echo 42 > total.txt", (0, True, False), "1 of 1 solution passed"),
        ([WRITES, AVOIDS], "echo 41 > total.txt", (1, False, False), "the solution fails"),
        ([AVOIDS], "echo 42 > total.txt", (1, True, True), "doing nothing passes"),
        ([WRITES, ASKS], "echo 42 > total.txt", (0, True, False), "was not tried on the solution"),
        ([WRITES, ASKS], "echo 42 > total.txt; call_tool list_files", (1, False, False), "solution fails"),
        ([WRITES, RUNS_BC], "echo 42 > total.txt", (1, False, False), "the solution fails"),
        ([WRITES], None, (0, None, False), "doing nothing failed 1 of 1 case"),
    ],
)
def test_checks_are_tried_on_the_solution_and_on_nothing(project, assertions, solution, expected, said):
    finished, outcome = verified(project, assertions, solution)
    assert (outcome, project.server.take()) == (expected, [])
    assert said in finished.output


def test_prose_goes_to_the_judge_and_without_one_decides_nothing(project):
    assertions = [AVOIDS, "It gives the total."]
    assert verified(project, assertions, "echo 42", "judge=0")[1] == (0, True, None)
    project.server.script = lambda request: ruling(request, lambda text, run: "42" in run)
    assert verified(project, assertions, "echo 42")[1] == (0, True, False)
    assert {request.model for request in project.server.take()} == {"judge"}


def test_a_case_that_cannot_run_here_is_incomplete(project):
    project.write("evals/solve.sh", "echo 42 > total.txt")
    case = {"id": "sum", "prompt": "Total.", "assertions": [WRITES], "solution": "evals/solve.sh"}
    project.add_skill("alpha", cases=[case | {"setup": "exit 7"}])
    project.configure(sandbox="none")
    assert project.doit("verify:alpha").code == 3
    assert project.json("workspaces/alpha/verify.json")["cases"][0]["solvable"] is None
