"""The fields of a server's form, and the values that what was entered in them stands for."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any
from urllib.parse import urlsplit

from tillerman.core.errors import ConfigError
from tillerman.system.validation import bounded_violations

MOST_FIELDS = MOST_CHOICES = 200
EXAMPLES = {
    "email": "name@example.com",
    "uri": "https://example.com",
    "date": "2027-01-31",
    "date-time": "2027-01-31 14:30",
}
_FORMATS = {"email": "address", "uri": "address", "date": "date", "date-time": "date and time"}


@dataclass(frozen=True, slots=True)
class FormField:
    """`type` is the schema's. `choices` has each value that may be chosen, with its title."""

    name: str
    title: str
    description: str
    type: str
    format: str
    choices: tuple[tuple[Any, str], ...]
    is_required: bool
    default: Any


def fields_of(schema: Mapping[str, Any]) -> list[FormField]:
    required = _list(schema.get("required"))
    return [
        FormField(
            name,
            str(part.get("title") or name),
            str(part.get("description") or ""),
            str(part.get("type", "string")),
            str(part.get("format", "")),
            _choices(_mapping(part.get("items")) or part),
            name in required,
            part.get("default"),
        )
        for name, given in list(_mapping(schema.get("properties")).items())[:MOST_FIELDS]
        for part in [_mapping(given)]
    ]


async def values_of(schema: Mapping[str, Any], entered: Mapping[str, Any]) -> dict[str, Any]:
    """Convert and check what was entered, or raise `ConfigError` with a line for each fault."""
    values = {}
    fields = fields_of(schema)
    faults = dict[str, str]()
    for field in fields:
        given = entered.get(field.name, field.default)
        try:
            if given not in (None, "", []) or (field.type == "boolean" and field.is_required):
                values[field.name] = _value(field, given)
            elif field.is_required:
                faults[field.name] = f"“{field.title}” is needed."
        except ConfigError as error:
            faults[field.name] = str(error)
    titles = {field.name: f"“{field.title}”: " for field in fields}
    checked = {**schema, "required": []} if faults else schema
    for problem in await bounded_violations(values, checked, is_foreign=True):
        name, _, why = problem.partition(": ")
        if name in titles:
            faults.setdefault(name, f"{titles[name]}{why}.")
        else:
            faults.setdefault(name, f"{problem}.")
    if faults:
        raise ConfigError("\n".join(faults.values()))
    return values


def _value(field: FormField, given: Any) -> Any:
    if field.type == "boolean":
        return bool(given)
    if field.choices or not isinstance(given, str):
        return given
    try:
        return _parsed(field, given.strip())
    except ValueError:
        wanted = {"integer": "a whole number", "number": "a number"}.get(field.type)
        wanted = wanted or f"a valid {_FORMATS[field.format]}, like {EXAMPLES[field.format]}"
        raise ConfigError(f"“{field.title}” must be {wanted}.") from None


def _parsed(field: FormField, text: str) -> Any:
    match field.type, field.format:
        case "integer", _:
            return int(text)
        case "number", _:
            number = float(text)
            if not math.isfinite(number):
                raise ValueError(text)
            return int(number) if number.is_integer() else number
        case "array", _:
            return [each.strip() for each in text.split(",")]
        case _, "date":
            return date.fromisoformat(text).isoformat()
        case _, "date-time":
            moment = datetime.fromisoformat(text)
            if not moment.tzinfo:
                moment = moment.astimezone()
            return moment.isoformat()
        case _, "email" if not re.fullmatch(r"[^@\s]+@[^@\s]+", text):
            raise ValueError(text)
        case _, "uri" if not urlsplit(text).scheme:
            raise ValueError(text)
    return text


def _choices(part: Mapping[str, Any]) -> tuple[tuple[Any, str], ...]:
    titled = map(_mapping, _list(part.get("oneOf") or part.get("anyOf")))
    found = [(each["const"], each.get("title")) for each in titled if "const" in each]
    names = iter(_list(part.get("enumNames")))
    found += ((value, next(names, None)) for value in _list(part.get("enum")))
    return tuple((value, str(title or value)) for value, title in found[:MOST_CHOICES])


def _mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
