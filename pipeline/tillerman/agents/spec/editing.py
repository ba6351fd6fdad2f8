"""Changing one agent in a spec's text, with its comments and layout kept."""

import io
from collections.abc import Mapping
from typing import Any

from tillerman.agents.spec.parsing import parse_spec


def with_agent(text: str, id: str | None, values: Mapping[str, Any]) -> str:
    """Set keys of the agent `id`, or of a new one. An empty value removes its key."""
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap
    from ruamel.yaml.scalarstring import LiteralScalarString

    if text.strip():
        parse_spec(text)  # For its limits, and its errors.
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(text) or CommentedMap()
    agent = _find_agent(document, id)
    if agent is None:
        agent = CommentedMap()
        document["agents"] = document.get("agents") or []
        document["agents"].append(agent)
    for key, value in values.items():
        if value in (None, "", []):
            agent.pop(key, None)
        elif isinstance(value, list) and isinstance(agent.get(key), list):
            _update_names(agent[key], value)
        elif agent.get(key) != value:
            if "\n" in str(value):
                value = LiteralScalarString(value)
            agent[key] = value
    output = io.StringIO()
    yaml.dump(document, output)
    return output.getvalue()


def _find_agent(document: Any, id: str | None) -> Any:
    inline = [step for flow in document.get("workflows") or () for step in flow.get("steps") or ()]
    agents = [each for each in (*(document.get("agents") or ()), *inline) if isinstance(each, dict)]
    return next((agent for agent in agents if str(agent.get("id", "")) == id), None)


def _update_names(entries: list[Any], names: list[str]) -> None:
    """Make `entries` list exactly `names`. Entries that stay keep their form and comments."""
    present = []
    for entry in entries:
        if isinstance(entry, dict):
            entry = entry.get("name", entry.get("ref"))
        present.append(entry)
    for position in reversed(range(len(entries))):
        if present[position] not in names:
            del entries[position]
    entries.extend(name for name in names if name not in present)
