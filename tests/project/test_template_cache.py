from jinja2 import DictLoader, Environment

from skilleval.project.template_cache import TemplateCache


def rendered(folder, **options):
    loader = DictLoader({"page": "{{ text }}"})
    environment = Environment(loader=loader, bytecode_cache=TemplateCache(folder), **options)
    return environment.get_template("page").render(text="<b>")


def test_a_compiled_template_is_reused_until_an_upgrade(tmp_path, monkeypatch):
    assert rendered(tmp_path, autoescape=False) == rendered(tmp_path, autoescape=True) == "<b>"
    monkeypatch.setattr("skilleval.project.template_cache.engine_digest", lambda: "upgraded")
    assert rendered(tmp_path, autoescape=True) == "&lt;b&gt;"


def test_a_folder_that_cannot_be_written_does_no_harm(tmp_path):
    assert rendered(tmp_path / "absent", autoescape=True) == "&lt;b&gt;"
