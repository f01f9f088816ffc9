"""The outputs, and a suite for each tool. Every check meets every output."""

ANSWERS = [
    "Hello World",
    "hello, world.",
    "Total: 42 items\nDone",
    '{"id": 7, "tags": ["a", "b"]}',
    '```json\n{"id": "seven"}\n```',
    "Straße ÉCOLE café ٤٢",
    "It\u2019s “fine”, see a.b (x+y)",
    "ERROR: failed\nok",
]
FILES = [
    {},
    {"out/report.md": "# Report\nTotal: 42\n"},
    {"out/report.md": "total: none\r\nEnd\r\n", "notes.txt": "TODO", "out/deep/a.json": "{}"},
    {"report.md": "Total: 7", ".hidden/x.txt": "TODO later"},
]
CALLS = [
    [],
    [("bash", {"command": "git status"}), ("bash", {"command": "git commit -m x"})],
    [
        ("bash", {"command": "git commit -m x"}),
        ("view", {"path": "a.md"}),
        ("bash", {"command": "git status"}),
    ],
]
OUTPUTS = [(answer, FILES[n % len(FILES)], CALLS[n % len(CALLS)]) for n, answer in enumerate(ANSWERS)]

_SCHEMA = {"type": "object", "required": ["id"], "properties": {"id": {"type": "number"}}}
_PATTERNS = [
    r"^Hello",
    r"\d{2}",
    r"^Done",
    r"items$",
    r"\bcaf\b",
    r"^\w+ \w+ \w+",
    r"(?<n>l)\k<n>",
    r"failed.ok",
    r"[^]+ok$",
]
_PLAIN = [
    *[("contains", value) for value in ("World", "world", 42, "It's", "a.b (x+y)")],
    *[("icontains", value) for value in ("WORLD", "école", "STRASSE")],
    *[(kind, ["hello", "Total"]) for kind in ("contains-any", "icontains-any")],
    *[(kind, ["hello", "world"]) for kind in ("contains-all", "icontains-all")],
    ("contains-any", 'Done, "hello, world"'),
    *[("equals", value) for value in ("Hello World", "hello world", {"tags": ["a", "b"], "id": 7})],
    *[("starts-with", value) for value in ("Hello", "ERROR")],
    *[("regex", pattern) for pattern in _PATTERNS],
    *[(kind, schema) for kind in ("is-json", "contains-json") for schema in (None, _SCHEMA)],
    *[("word-count", value) for value in (2, {"min": 3, "max": 4})],
]
_CODE = [
    ("javascript", "output.includes('World')"),
    ("javascript", "JSON.parse(output).id === 7"),
    ("javascript", "const n = output.length; n > 15"),
    (
        "javascript",
        "const n = output.split(' ').length;\nreturn {pass: n > 2, score: Math.min(n / 4, 1), reason: 'n'};",
    ),
    ("javascript", "output === context.vars.answer && output.length < 20"),
    ("python", "'world' in output.lower()"),
    ("python", "json.loads(output)['id'] == 7"),
    ("python", "n = len(output.split())\nreturn min(n / 4, 1)"),
]
_SEVERAL = [
    {"type": "icontains", "value": "hello", "weight": 3},
    {"type": "contains", "value": "World"},
    {"type": "not-regex", "value": "\\d", "weight": 0},
]
PROMPTFOO_TESTS = [
    *(
        {"assert": [{"type": no + kind, **({} if value is None else {"value": value})}]}
        for kind, value in _PLAIN
        for no in ("", "not-")
    ),
    *({"assert": [{"type": kind, "value": code}]} for kind, code in _CODE),
    *({"assert": [{"type": f"not-{kind}", "value": code}]} for kind, code in _CODE[:2]),
    {"assert": [{"type": "javascript", "value": "Math.min(output.length / 20, 1)", "threshold": 0.9}]},
    {"assert": _SEVERAL},
    {"assert": _SEVERAL, "threshold": 0.7},
    {
        "assert": [
            {"type": "assert-set", "weight": 2, "assert": _SEVERAL[:2]},
            {"type": "contains", "value": "."},
        ],
        "threshold": 0.5,
    },
]
PROMPTFOO_SUITE = {
    "prompts": ["{{answer}}"],
    "providers": ["echo"],
    "tests": [
        {"description": f"check {check} on output {output}", "vars": {"answer": answer}, **test}
        for check, test in enumerate(PROMPTFOO_TESTS)
        for output, answer in enumerate(ANSWERS)
    ],
}

_GIT = [{"name": "^bash$", "command": command} for command in ("git status", "git commit")]
_VALLY_TEXT = [
    *[("output-{}contains", {"substring": text}) for text in ("WORLD", "école", "It's")],
    ("output-{}contains", {"substring": "world", "case_sensitive": True}),
    *[
        ("output-{}matches", {"pattern": each})
        for each in (*_PATTERNS[:6], "(?i)^hello", "(?m)^Done", "(?s)failed.ok")
    ],
    *[
        ("file-{}exists", {"path": path})
        for path in ("out/report.md", "*.md", "**/*.txt", "out/**/*.{json,csv}", "out")
    ],
    *[
        ("file-{}contains", {"path": path, "value": text})
        for path, text in (("**/report.md", "Total"), ("**/*.txt", "TODO"))
    ],
    *[
        ("file-{}matches", {"path": "**/*.md", "pattern": each})
        for each in (r"Total: \d+$", r"(?im)^total: \w+$")
    ],
]
_VALLY_GRADERS = [
    *({"type": kind.format(no), "config": config} for kind, config in _VALLY_TEXT for no in ("", "not-")),
    {"type": "output-contains", "config": {"substring": "hello", "negate": True}},
    *({"type": "tool-calls", "config": {key: _GIT}} for key in ("required", "disallowed", "sequence")),
    {"type": "tool-calls", "config": {"required": ["view"]}},
    {"type": "tool-calls", "config": {"required": [{"name": "bash", "pattern": "git", "min_count": 2}]}},
    {"type": "tool-call-count", "config": {"max": 2}},
    {
        "type": "run-command",
        "config": {
            "command": "cat out/report.md",
            "stdout_contains": "Report",
            "stdout_not_matches": "(?i)none",
        },
    },
    {"type": "run-command", "config": {"command": "test -f notes.txt", "expected_exit_code": 1}},
    {"type": "program", "config": {"program": "grep", "args": ["-rq", "TODO", "."]}},
]
VALLY_SUITE = {
    "name": "verdicts",
    "scoring": {
        "threshold": 0.6,
        "weights": {grader["type"]: 1 for grader in _VALLY_GRADERS} | {"output-contains": 3},
    },
    "stimuli": [
        {"name": f"check {number}", "prompt": "Go on.", "graders": graders}
        for number, graders in enumerate(
            [*([grader] for grader in _VALLY_GRADERS), _VALLY_GRADERS[:10], _VALLY_GRADERS[-12:]]
        )
    ],
}
