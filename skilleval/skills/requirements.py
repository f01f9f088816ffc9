"""What a skill's frontmatter says that it needs."""

import re
from collections.abc import Iterator
from typing import Any

from skilleval.project.document_limits import MalformedError
from skilleval.project.plain_yaml import parse_yaml
from skilleval.skills.frontmatter import MAX_SKILL_BYTES
from skilleval.skills.skill import Requirements


def read_requirements(fields: dict[str, Any], file_name: str) -> Requirements:
    metadata = _mapping(fields.get("metadata"), file_name)
    vendors = [_mapping(vendor, file_name) for vendor in metadata.values()]
    sections = [_mapping(holder.get("requires"), file_name) for holder in (*vendors, metadata, fields)]
    variables = [
        *_declared(sections, "env", needed=True),
        *_declared(sections, "optionalEnv", needed=False),
        *_declared(vendors, "envVars", needed=False),
    ]
    credentials = dict.fromkeys(name for name, needed in variables if needed)
    return Requirements(
        programs=tuple(
            name for name, needed in dict(_declared(sections, "bins", needed=True)).items() if needed
        ),
        any_programs=tuple(dict(_declared(sections, "anyBins", needed=True))),
        credentials=tuple(credentials),
        optional_variables=tuple(name for name in dict(variables) if name not in credentials),
    )


def _mapping(value: Any, file_name: str) -> dict[str, Any]:
    """The Agent Skills format allows only text under `metadata`, so authors also quote their JSON."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = parse_yaml(value, file_name, MAX_SKILL_BYTES)
        except MalformedError:
            return {}
    return value if isinstance(value, dict) else {}


def _declared(sections: list[dict[str, Any]], key: str, needed: bool) -> Iterator[tuple[str, bool]]:
    """Each name under a key, and whether the skill cannot do without it."""
    for section in sections:
        for entry in _entries(section.get(key)):
            name = entry.get("name")
            if isinstance(name, str) and name.strip():
                is_optional = _is_yes(entry.get("optional"))
                yield name.strip(), _is_yes(entry.get("required", needed)) and not is_optional


def _entries(written: Any) -> list[dict[str, Any]]:
    if isinstance(written, str):
        written = re.findall(r"[\w.+-]+", written)
    if isinstance(written, dict):
        return [{**(more if isinstance(more, dict) else {}), "name": name} for name, more in written.items()]
    if isinstance(written, list):
        return [entry if isinstance(entry, dict) else {"name": entry} for entry in written]
    return []


def _is_yes(value: Any) -> bool:
    return str(value).lower() in ("true", "yes")
