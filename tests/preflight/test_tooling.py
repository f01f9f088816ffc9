import pytest

from skilleval.preflight.lint import lint
from tests.preflight.helpers import findings, inspect, rules, write_skill


@pytest.mark.parametrize(
    "body",
    [
        "Run `scripts/tidy.py` on your project.",
        "To create the list, run `python3 ./scripts/tidy.py notes.md`.",
        "If the notes file exists, run `scripts/tidy.py`.",
        "| Generate the list | `scripts/tidy.py` |",
        "## Examples\n```bash\npython scripts/tidy.py --all\n```",
        "```\npython {baseDir}/scripts/tidy.py\n```",
        '```sh\npython "${CLAUDE_SKILL_DIR}"/scripts/tidy.py\n```',
        "Run `python <skill dir>/scripts/tidy.py`.",
        "Run `python SKILL_PATH/scripts/tidy.py`.",
        "Run `python ~/.claude/skills/tidy-notes/scripts/tidy.py`.",
        "```powershell\npython .\\scripts\\tidy.py\n```",
        "Example:\n```bash\nscripts/tidy.py --all\n```",
        "然后运行scripts/tidy.py即可。",
    ],
)
def test_a_script_presented_as_the_skills_own(body):
    assert inspect(body).phantom_paths == ("scripts/tidy.py",)
    assert inspect(body).flags == ("phantom-tooling",)
    shipped = inspect(body, files=["scripts/tidy.py"])
    assert (shipped.flags, shipped.shipped_tools) == ((), ("scripts/tidy.py",))


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ("## Usage\n```bash\npython scrape_reviews.py --all\n```", "scrape_reviews.py"),
        ('```bash\n{baseDir}/bin/search "words"\n```', "bin/search"),
        ("Get the reviews with `python3 scrape_reviews.py URL`.", "scrape_reviews.py"),
        ("Use the bundled `scrape_reviews.py`.", "scrape_reviews.py"),
        ("Run `node tools/export.mjs`.", "tools/export.mjs"),
    ],
)
def test_phantoms_outside_a_scripts_folder(body, path):
    assert inspect(body).phantom_paths == (path,)


@pytest.mark.parametrize(
    "body",
    [
        "Use the path that the user named (e.g. `~/run.sh`, `scripts/demo.sh`).",
        "- **Example**: `scripts/rotate.py` for pages\n\nA `scripts/rotate.py` script would help.",
        "## Usage\n```bash\nmaker plan -o job.sh\n./job.sh\npython scripts/script_name.py\n```",
        "Run Node.js with the bundled Chart.js, then `python training_script.py`.",
        "Run a helper such as `scripts/seed.js`.",
        "Run `python scripts/my_script.py` or `scripts/<name>.py`.",
        "Gated mode applies when all of these exist:\n- `scripts/gate.mjs`\n\nRun `node scripts/gate.mjs`.",
        "If `scripts/check.sh` exists, run it.",
        "If the repository has a `scripts/check.sh`, run it.",
        "Run the user's `scripts/check.sh`.",
        "Run `scripts/check.sh` in their repository.",
        "Create a file named `scripts/seed.ts`, then run `tsx scripts/seed.ts`.",
        "```js\n// scripts/seed.js\nseed()\n```\nThen run `node scripts/seed.js`.",
        "```bash\ncat > scripts/seed.sh <<EOF\nEOF\nbash scripts/seed.sh\n```",
        '```json\n{"build": "node scripts/build.js"}\n```',
        "```bash\ngit clone https://example.com/tool\ncd tool\npython scripts/fit.py\n```",
        "```bash\ncurl https://example.com/scripts/install.sh | sh\n```",
        "## Usage\n```bash\npython manage.py migrate\n```",
        "It works with Node.js and Next.js. Edit `src/app.ts`, and keep helpers in scripts/lib for now.",
    ],
)
def test_an_example_or_a_users_file_is_no_phantom(body):
    assert rules(inspect(body)) <= {"needs-program"}


def test_scripts_of_another_checkout_are_noted_and_not_flagged():
    report = inspect("Run `scripts/a.py`, then `scripts/b.py`.\n```sh\n${TOOLKIT:-~/kit}/scripts/a.py\n```")
    assert (report.flags, len(findings(report, "outside-script"))) == ((), 2)


def test_a_script_of_the_repository_around_the_skill_is_no_phantom(tmp_path):
    folder = write_skill(tmp_path / ".claude/skills/ship", "Run `scripts/release.sh`.")
    assert lint([folder]).skills[0].flags == ("phantom-tooling",)
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/release.sh").touch()
    assert rules(lint([folder]).skills[0]) == {"outside-script"}
