"""Tools' schemas in a form that providers accept. Calls are still checked against the original."""

import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tillerman.core.messages import ToolSpec

_REFUSED_AT_ROOT = frozenset({"anyOf", "oneOf", "allOf", "enum", "const", "not", "$ref"})
_PROPERTY_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
MOST_BRANCHES = 200
LONGEST_RULE = 600


def with_plain_root(tool: ToolSpec) -> ToolSpec:
    """The tool with one object schema, which takes the arguments of all its alternatives."""
    schema = tool.schema
    if _REFUSED_AT_ROOT.isdisjoint(schema):
        if "properties" in schema:
            return tool
        return replace(tool, schema={**schema, "properties": {}})
    properties, required = _merged(schema, schema, [MOST_BRANCHES])
    gone = _REFUSED_AT_ROOT | {"required", "additionalProperties", "unevaluatedProperties"}
    plain = {name: value for name, value in schema.items() if name not in gone}
    plain["properties"] = {name: _any_of(forms) for name, forms in properties.items()}
    if required:
        plain["required"] = required
    return ToolSpec(tool.name, f"{tool.description}{_rule(schema)}", plain)


def _any_of(forms: list[Any]) -> Any:
    if len(forms) == 1:
        return forms[0]
    return {"anyOf": forms}


def _merged(
    part: Any, root: Mapping[str, Any], allowance: list[int]
) -> tuple[dict[str, list[Any]], list[str]]:
    """Return the forms that each property can take, and the properties that are always required."""
    allowance[0] -= 1
    if not isinstance(part, Mapping) or allowance[0] < 0:  # References may go in circles.
        return {}, []
    properties = {name: [form] for name, form in _of_type(part, "properties", dict).items()}
    required = [name for name in _of_type(part, "required", list) if isinstance(name, str)]
    groups = [[each] for each in (*_of_type(part, "allOf", list), _referent(part, root))]
    for group in (*groups, _of_type(part, "anyOf", list), _of_type(part, "oneOf", list)):
        branches = [_merged(each, root, allowance) for each in group if each is not None]
        for found, needed in branches:
            required += (name for name in needed if all(name in other for _, other in branches))
            for name, forms in found.items():
                known = properties.setdefault(name, [])
                known += [form for form in forms if form not in known]
    return properties, list(dict.fromkeys(required))


def _of_type(part: Mapping[str, Any], keyword: str, kind: type) -> Any:
    value = part.get(keyword)
    return value if isinstance(value, kind) else kind()


def _referent(part: Mapping[str, Any], root: Any) -> Any:
    start, *path = str(part.get("$ref")).split("/")
    if start != "#":
        return None
    for key in path:
        if not isinstance(root, Mapping):
            return None
        root = root.get(key)
    return root


def _rule(schema: Mapping[str, Any]) -> str:
    """What the plain schema no longer says, in words for the model."""
    branches = _of_type(schema, "anyOf", list) or _of_type(schema, "oneOf", list)
    sets = [", ".join(_merged(each, schema, [MOST_BRANCHES])[1]) for each in branches[:20]]
    if len(set(sets)) > 1 and all(sets):
        return f" Give one of these sets of arguments: {'; '.join(sets)}."
    rules = json.dumps({name: schema[name] for name in ("enum", "const", "not") if name in schema})
    if 2 < len(rules) <= LONGEST_RULE:
        return f" The arguments must also fit {rules}"
    return ""


def property_aliases(tool: ToolSpec) -> dict[str, str]:
    """Map each property name that Anthropic refuses, such as `$filter`, to one that it accepts."""
    return {
        name: f"{re.sub(r'[^A-Za-z0-9_]', '', name)[:50]}_{zlib.crc32(ascii(name).encode()):x}"
        for name in _of_type(tool.schema, "properties", dict)
        if not _PROPERTY_NAME.fullmatch(name)
    }


def renamed(values: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in values.items()}


def with_aliases(schema: Mapping[str, Any], aliases: Mapping[str, str]) -> Mapping[str, Any]:
    if not aliases:
        return schema
    required = [aliases.get(name, name) for name in _of_type(schema, "required", list)]
    return {**schema, "properties": renamed(schema["properties"], aliases), "required": required}
