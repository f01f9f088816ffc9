import json
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from skilleval.cli.schema import RECORDS, schema_of
from tests.support.project import MODEL, make_cases


@pytest.mark.parametrize("name", ["suite", *RECORDS])
def test_every_schema_is_valid(project, name):
    finished = project.skilleval("schema", name)
    assert finished.code == 0
    Draft202012Validator.check_schema(json.loads(finished.output))


@pytest.mark.parametrize("name", ["models", "skill-registry", "skill-lock", "feedback"])
def test_the_shipped_schemas_are_current(name):
    """If not: skilleval schema NAME > skilleval/project/schemas/NAME.schema.json"""
    shipped = files("skilleval.project").joinpath(f"schemas/{name}.schema.json")
    assert json.loads(shipped.read_bytes()) == json.loads(json.dumps(schema_of(name)))


def test_the_schema_of_models_json_knows_a_models_settings(project):
    validator = Draft202012Validator(schema_of("models"))
    assert validator.is_valid(project.json("evals/models.json"))
    assert not validator.is_valid({"model_settings": {MODEL: {"temprature": 1}}})


def test_every_json_file_of_a_build_fits_its_schema_and_has_a_format_and_no_absolute_path(project):
    project.add_skill("alpha", cases=make_cases("alpha", prose=True), should_trigger=["About alpha?"])
    project.doit("plan", "leaderboard", "gate", "calibrate", "ablate:alpha", "learn")
    written = list(project.root.glob("[wlk]*/**/*.json"))
    checked = set()
    for path in written:
        text = path.read_text(encoding="utf-8")
        assert json.loads(text)["format"] == 1, path
        assert str(project.root.parent) not in text, path
        if (name := "store-entry" if ".store" in path.parts else path.stem) in RECORDS:
            Draft202012Validator(schema_of(name)).validate(json.loads(text))
            checked.add(name)
    assert checked >= {"store-entry", "benchmark", "leaderboard", "plan", "gate", "trigger", "grading"}
