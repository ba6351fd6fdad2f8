"""TOML tables to dataclasses and back. TOML has no null, so `false` turns a number off."""

from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from tillerman.core.errors import ConfigError

_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_hints = cache(get_type_hints)


def build(kind: Any, value: Any, where: str, unknown: list[str], **given: Any) -> Any:
    """Build a `kind` from a TOML value. Keys that `kind` lacks are added to `unknown`."""
    origin = get_origin(kind)
    arguments = get_args(kind)
    if origin in (Union, UnionType):
        inner = next(argument for argument in arguments if argument is not NoneType)
        if value is False and inner is not bool:  # TOML has no null.
            return None
        return build(inner, value, where, unknown)
    if origin is Literal:
        _require(str(value).lower() in arguments, where, f"one of {', '.join(arguments)}")
        return value.lower()
    if origin is tuple:
        _require(isinstance(value, list), where, "a list")
        return tuple(build(arguments[0], item, where, unknown) for item in value)
    if origin is dict:
        _require(isinstance(value, dict), where, "a table")
        return {
            key: build(arguments[1], item, f"{where}.{key}", unknown, name=key)
            for key, item in value.items()
        }
    if is_dataclass(kind):
        return _instance(kind, value, where, unknown, given)
    _require(type(value) is kind or (kind is float and type(value) is int), where, _NAMES[kind])
    return value


def _instance(kind: Any, table: Any, where: str, unknown: list[str], given: dict[str, Any]) -> Any:
    _require(isinstance(table, dict), where, "a table")
    hints = _hints(kind)
    values = {name: value for name, value in given.items() if name in hints}
    for written, item in table.items():
        name = written.lower()
        path = f"{where}.{written}".lstrip(".")
        if name not in hints:
            unknown.append(path)
        elif name in values and name not in given:
            raise ConfigError(f"{path} is there twice, in different letter case.")
        else:
            values[name] = build(hints[name], item, path, unknown)
    for field in fields(kind):
        has_default = field.default is not MISSING or field.default_factory is not MISSING
        _require(has_default or field.name in values, f"{where}.{field.name}", "given")
    try:
        return kind(**values)
    except ConfigError as error:
        raise ConfigError(f"{where}: {error}" if where else str(error)) from error


def _require(holds: bool, where: str, what: str) -> None:
    if not holds:
        raise ConfigError(f"{where} must be {what}.")


def plain(value: Any, named: bool = False) -> Any:
    """Convert to TOML values, without defaults. If `named`, the table's key stands for `name`."""
    if is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        return {
            field.name: plain(item)
            for field, item in pairs
            if item != field.default and item != {} and not (named and field.name == "name")
        }
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return False if value is None else value
