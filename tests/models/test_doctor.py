import pytest

from tests.support.project import JUDGE, MODEL, ruling
from tests.support.server import call, completion, error


def healthy(request):
    if "Name a fruit." in request.text:
        return ruling(request, lambda text, run: "fruit" in text)
    if request.tools and not request.said_by("tool"):
        return call("look_up_code", door="front")
    return f"Hello. {request.said_by('tool')}"


def examine(project, script, sandbox="none"):
    project.configure(sandbox=sandbox)
    project.server.script = script
    return project.skilleval("doctor")


def line_about(subject, finished):
    return next(
        " ".join(line.split()) for line in finished.output.splitlines() if subject in line.split()[1:2]
    )


def test_healthy_models_pass_for_a_few_calls_and_nothing_is_written(project):
    before = project.snapshot().keys()
    finished = examine(project, healthy)
    assert finished.code == 0, finished.output
    assert [request.model for request in project.server.take()] == ["model"] * 3 + ["judge"] * 2
    assert line_about("usage", finished) == "ok usage 100 tokens in, 20 out"
    assert line_about("price", finished).startswith("ok price $1 in and $2 out")
    assert f"{JUDGE} (judge)" in finished.output and "No problem found. Spent $0.0007." in finished.output
    assert project.snapshot().keys() == before


@pytest.mark.parametrize(
    ("subject", "goes_wrong", "reply", "words"),
    [
        ("reply", lambda request: True, error(401), "the key was refused"),
        ("reply", lambda request: True, error(404), "check its name and api_base"),
        ("tools", lambda request: request.tools, "I have no tools.", '"tools": false'),
        ("tools", lambda request: request.said_by("tool"), "What code?", "did not repeat"),
        ("tools", lambda request: request.said_by("tool"), error(400, "bad signature"), "bad signature"),
        ("verdict", lambda request: "Name a fruit." in request.text, "Looks fine!", "could not be read"),
    ],
)
def test_each_mismatch_fails_with_its_cause(project, subject, goes_wrong, reply, words):
    finished = examine(project, lambda request: reply if goes_wrong(request) else healthy(request))
    assert finished.code == 1
    assert line_about(subject, finished).startswith("FAIL") and words in line_about(subject, finished)


def test_a_judge_that_passes_everything_fails(project):
    def lenient(request):
        return ruling(request, lambda *_: True) if "Name a fruit." in request.text else healthy(request)

    assert "stronger judge_model" in line_about("verdict", examine(project, lenient))


def test_an_unknown_price_and_missing_usage_are_notes(project):
    project.configure(model_settings={MODEL: {"input_usd_per_mtok": None, "tools": False}})
    finished = examine(
        project, lambda each: completion("Hi.", usage=None) if each.model == "model" else healthy(each)
    )
    assert finished.code == 0
    assert [line_about(subject, finished).split()[0] for subject in ("usage", "price")] == ["note", "note"]


def test_a_dear_model_is_not_called_again(project):
    project.configure(model_settings={MODEL: {"output_usd_per_mtok": 5000}})
    assert "not tried" in line_about("tools", examine(project, healthy))
    assert [request.model for request in project.server.take()].count("model") == 1


def test_a_sandbox_that_does_not_start_fails_with_its_cause(project):
    finished = examine(project, healthy, sandbox="docker")
    assert finished.code == 1 and 'names no "sandbox_image"' in line_about("sandbox", finished)


def test_a_model_that_passes_the_tool_over_once_is_not_failed(project):
    refusals = ["I have no tools."]
    finished = examine(project, lambda sent: refusals.pop() if sent.tools and refusals else healthy(sent))
    assert (finished.code, refusals) == (0, [])
