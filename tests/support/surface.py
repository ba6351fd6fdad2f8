"""Describes what a release offers to programs, and finds what a later one has broken.

`python -m tests.support.surface` prints the description that formats/ keeps for each release.
"""

import argparse
import dataclasses
import importlib
import inspect
import json
import typing

import tillerman
from tillerman.core import codec
from tillerman.host.settings import Settings
from tillerman_desktop.cli import arguments

# Not exported, but programs get them from what is, or pass their keys to it.
REACHED = {
    "core.records": "CallRecord Checkpoint FileChange Leaf Queued RunRecord Span",
    "core.messages": "ToolSpec",
    "core.events": "Saved Traced",
    "runs.runner": "RunOptions",
    "store.search": "Hit",
    "store.sessions": "SessionInfo",
}
SPECIAL = "init call await aiter aenter aexit iter len getitem setitem delitem contains bool"


def describe():
    things = {name: getattr(tillerman, name) for name in tillerman.__all__}
    for module, names in REACHED.items():
        found = importlib.import_module(f"tillerman.{module}")
        things |= {name: getattr(found, name) for name in names.split()}
    return {
        "api": {name: _thing(thing) for name, thing in things.items()},
        "tools": {name: _tool(tool) for name, tool in tillerman.builtin_tools().items()},
        "flags": _flags(arguments._parser()),
        "records": {tag: _fields(kind) for tag, kind in codec.TYPES.items()},
        "settings": _settings(Settings),
    }


def breaks(old, new, path=""):
    """The differences that are not additions. A list must keep its order, and may grow at its end.

    A key that starts with "!" holds what the caller must supply, so it may not grow at all.
    """
    if path.rpartition("/")[2].startswith("!"):
        return [f"{path}: {each} is newly required" for each in new if each not in old]
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            problem
            for key, value in old.items()
            for problem in (
                breaks(value, new[key], f"{path}/{key}")
                if key in new
                else [f"{path}/{key} is gone"]
            )
        ]
    if isinstance(old, list) and isinstance(new, list):
        return breaks(dict(enumerate(old)), dict(enumerate(new)), path)
    return [] if old == new else [f"{path} was {old!r}, and is {new!r}"]


def shape(value):
    """The keys of a JSON value, with the type of each."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shape(item) for item in value[:1]]
    return "number" if type(value) in (int, float) else type(value).__name__


def _thing(thing):
    if inspect.isfunction(thing):
        return _function(thing)
    if typing.is_typeddict(thing):
        return {"keys": _present(thing.__annotations__), "!keys": sorted(thing.__required_keys__)}
    if not inspect.isclass(thing):
        return {"members": _present(each.__name__ for each in typing.get_args(thing))}
    ours = [base for base in thing.__mro__ if base.__module__.startswith("tillerman")]
    members = {
        name: _member(inspect.getattr_static(thing, name))
        for name in sorted({name for base in ours for name in vars(base)})
        if not name.startswith("_") or name[2:-2] in SPECIAL.split()
    }
    is_protocol = typing.Protocol in thing.__bases__
    if is_protocol:
        members.pop("__init__", None)
    return {
        "bases": _present(b.__name__ for b in thing.__mro__[1:] if not b.__name__.startswith("_")),
        "members": members,
        "fields": _fields(thing) if dataclasses.is_dataclass(thing) else {},
        "!implemented": sorted(
            members if is_protocol else getattr(thing, "__abstractmethods__", ())
        ),
    }


def _member(member):
    member = getattr(member, "__func__", member)
    if inspect.isfunction(member):
        return _function(member)
    return member if isinstance(member, str) else {}


def _function(function):
    parameters = list(inspect.signature(function).parameters.values())
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {
        "async": inspect.iscoroutinefunction(function),
        "by position": [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD],
        "by name": _present(p.name for p in named),
        "any more": _present(p.kind.name for p in parameters if "VAR" in p.kind.name),
        "defaults": {p.name: _default(p.default) for p in parameters if p.default is not p.empty},
        "!required": [
            p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name
        ],
    }


def _default(value):
    is_plain = value is None or isinstance(value, str | int | float | tuple)
    return repr(value) if is_plain else "an object"


def _fields(kind):
    """Each field's default, and the words that it may hold."""
    hints = typing.get_type_hints(kind)
    return {
        field.name: {"values": _present(_words(hints[field.name]))}
        | ({} if field.default is dataclasses.MISSING else {"default": _default(field.default)})
        for field in dataclasses.fields(kind)
    }


def _words(hint):
    if typing.get_origin(hint) is typing.Literal:
        return list(typing.get_args(hint))
    return [word for inner in typing.get_args(hint) for word in _words(inner)]


def _settings(hint):
    if dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint)
        return {name: each | _settings(hints[name]) for name, each in _fields(hint).items()}
    keys = next(filter(None, map(_settings, typing.get_args(hint))), None)
    return {"keys": keys} if keys else {}


def _tool(tool):
    properties = tool.schema["properties"]
    return {
        "arguments": {name: schema.get("type") for name, schema in properties.items()},
        "!required": tool.schema["required"],
        "policy": tool.policy,
    }


def _flags(parser):
    found = {"positional": [], "!required": [], "commands": {}}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            found["commands"] = {name: _flags(each) for name, each in action.choices.items()}
            continue
        found["!required"] += [action.dest] * action.required
        found["positional"] += [action.dest] * (not action.option_strings)
        for flag in action.option_strings:
            found[flag] = {
                "takes a value": action.nargs != 0,
                "repeatable": isinstance(action, argparse._AppendAction),
                "choices": _present(action.choices or ()),
            }
    return found


def _present(names):
    return dict.fromkeys(names, True)


def dumps(description):
    """As JSON with one line for each entry of a section."""
    sections = (
        f"{json.dumps(section)}: {{\n"
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(each)}" for key, each in entries.items())
        + "\n}"
        for section, entries in description.items()
    )
    return "{\n" + ",\n".join(sections) + "\n}"


if __name__ == "__main__":
    print(dumps(describe()))
