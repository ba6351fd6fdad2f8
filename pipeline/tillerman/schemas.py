"""JSON Schema checks. The validator is slow to import, so it loads on first use."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from tillerman.errors import ConfigError


def check_schema(schema: Mapping[str, Any]) -> None:
    from jsonschema import SchemaError
    from jsonschema.validators import validator_for

    try:
        validator_for(schema).check_schema(dict(schema))
    except SchemaError as error:
        raise ConfigError(f"Bad schema at {error.json_path}: {error.message}") from error


def violations(value: Any, schema: Mapping[str, Any]) -> list[str]:
    """The first few ways in which the value breaks the schema."""
    from jsonschema.validators import validator_for
    from referencing import Registry

    # An empty registry, or a `$ref` to an address would be fetched.
    validator = validator_for(schema)(schema, registry=Registry())
    return [
        f"{error.json_path.removeprefix('$').lstrip('.') or 'value'}: {error.message[:300]}"
        for error in islice(validator.iter_errors(value), 5)
    ]


def object_schema(
    required: Mapping[str, Any] | None = None, optional: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """A schema of named values. One given as a string is text with that description."""
    properties = {
        name: {"type": "string", "description": schema} if isinstance(schema, str) else schema
        for name, schema in {**(required or {}), **(optional or {})}.items()
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(required or ()),
        "additionalProperties": False,
    }


def map_schema(
    schema: Mapping[str, Any], change: Callable[[dict[str, Any]], dict[str, Any]]
) -> dict[str, Any]:
    """A copy with `change` applied to the schema and to each schema within it."""

    def inner(value: Any) -> Any:
        if isinstance(value, list):
            return [inner(item) for item in value]
        return map_schema(value, change) if isinstance(value, Mapping) else value

    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions"):
            copy[keyword] = {name: inner(item) for name, item in value.items()}
        elif keyword in ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"):
            copy[keyword] = inner(value)
    return change(copy)


def is_closed(schema: Mapping[str, Any]) -> bool:
    """Whether it is an object, and each object in it needs all its properties and no others."""
    closed = [schema.get("type") == "object"]

    def note(part: dict[str, Any]) -> dict[str, Any]:
        if part.get("type") == "object" or "properties" in part:
            complete = set(part.get("required", ())) == set(part.get("properties", ()))
            closed.append(complete and part.get("additionalProperties") is False)
        return part

    map_schema(schema, note)
    return all(closed)
