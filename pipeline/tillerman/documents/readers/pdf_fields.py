"""The fields of a PDF form: what each is called, what it takes and what it holds."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntFlag, StrEnum
from typing import Any

from pypdf.generic import create_string_object, is_null_or_none

from tillerman.core.listing import first_few

MOST_CHOICES_SHOWN = 60
DEEPEST = 50
OFF = "/Off"
_INHERITED = ("/FT", "/Ff", "/V", "/DA", "/Q", "/MaxLen", "/Opt")


class Kind(StrEnum):
    TEXT = "text"
    BOX = "tick box"
    RADIO = "radio buttons"
    LIST = "list"
    SIGNATURE = "signature"
    BUTTON = "button"


class Flag(IntFlag):
    """The bits of a field's /Ff, in ISO 32000-1, section 12.7."""

    READ_ONLY = 1
    REQUIRED = 1 << 1
    MULTILINE = 1 << 12
    PASSWORD = 1 << 13
    RADIO = 1 << 15
    PUSH_BUTTON = 1 << 16
    DROP_DOWN = 1 << 17
    EDITABLE = 1 << 18
    MULTIPLE = 1 << 21
    COMB = 1 << 24


@dataclass(slots=True, eq=False)
class Field:
    name: str
    entries: dict[str, Any]
    """Those of its dictionary that can be inherited, with the inherited ones."""
    nodes: list[Any] = field(default_factory=list)
    """Its dictionary. Some programs write several for one name."""
    widgets: list[Any] = field(default_factory=list)
    """The dictionaries of the places where it is shown."""

    @property
    def flags(self) -> Flag:
        return Flag(int(self.entries.get("/Ff", 0)) & 0x7FFFFFFF)

    @property
    def kind(self) -> Kind:
        kind = self.entries.get("/FT")
        if kind != "/Btn":
            return {"/Ch": Kind.LIST, "/Sig": Kind.SIGNATURE}.get(str(kind), Kind.TEXT)
        if Flag.PUSH_BUTTON in self.flags:
            return Kind.BUTTON
        if Flag.RADIO in self.flags or len(set(map(on_state, self.widgets)) - {""}) > 1:
            return Kind.RADIO
        return Kind.BOX

    @property
    def label(self) -> str:
        return " ".join(as_text(entry(self.nodes[0], "/TU")).split())

    @property
    def longest(self) -> int:
        """The most characters that it takes, or 0 for any number."""
        return int(self.entries.get("/MaxLen", 0))

    @property
    def choices(self) -> dict[str, str]:
        """What is shown for each value that can be stored."""
        options = [each.get_object() for each in self.entries.get("/Opt", ())]
        if self.kind is Kind.LIST:
            pairs = [each if isinstance(each, list) else [each] for each in options]
            return {as_text(pair[0]): as_text(pair[-1]) for pair in pairs if pair}
        states = list(map(on_state, self.widgets))
        if len(options) != len(states):
            options = [state[1:] for state in states]
        return {s: as_text(option) for s, option in zip(states, options, strict=True) if s}

    @property
    def values(self) -> list[str]:
        """What is stored: nothing if it is empty or not ticked, and several only in a list."""
        value = self.entries.get("/V")
        if self.entries.get("/FT") == "/Btn":
            if value is None:  # Some programs only switch the picture.
                states = [as_text(entry(widget, "/AS")) for widget in self.widgets]
                return [state for state in states if state not in ("", OFF)][:1]
            state = "/" + as_text(value).removeprefix("/")
            return [] if state in ("/", OFF) else [state]
        if self.kind is Kind.SIGNATURE:
            return ["signed"] if isinstance(value, dict) else []
        several = value if isinstance(value, list) else [value]
        return list(filter(None, map(as_text, several)))

    def shown(self) -> str:
        """Its value in words."""
        if self.kind is Kind.BOX:
            return "ticked" if self.values else "not ticked"
        if not self.values:
            return "empty"
        choices = self.choices
        return ", ".join(quoted(choices.get(value, value)) for value in self.values)

    def choices_shown(self) -> str:
        choices = dict.fromkeys(self.choices.values())
        return first_few(list(map(quoted, choices)), MOST_CHOICES_SHOWN)


def fields_of(document: Any) -> dict[str, Field]:
    """The fields of a pypdf document, by their full names."""
    form = entry(document.root_object, "/AcroForm") or {}
    defaults = {key: form[key] for key in ("/DA", "/Q") if key in form}
    # A page that was copied out of a form has fields that the document does not list.
    on_pages = [
        topmost(mark) for _, mark in marks_of(document) if mark.get("/Subtype") == "/Widget"
    ]
    fields: dict[str, Field] = {}
    for found in _fields([*(entry(form, "/Fields") or ()), *on_pages], "", defaults, set()):
        same = fields.setdefault(found.name, found)
        if same is not found:
            same.nodes += found.nodes
            same.widgets += found.widgets
            if not same.values and found.values:
                same.entries["/V"] = found.entries.get("/V")
    return fields


def marks_of(document: Any) -> Iterator[tuple[int, Any]]:
    """Yield each comment, link and field's widget, with the number of its page."""
    for number, page in enumerate(document.pages, 1):
        for mark in _dictionaries(entry(page, "/Annots") or ()):
            yield number, mark


def topmost(node: Any) -> Any:
    """The field that has no parent, and that this one is part of."""
    for _ in range(DEEPEST):
        if not isinstance(entry(node, "/Parent"), dict):
            break
        node = node["/Parent"]
    return node


def _fields(nodes: Any, prefix: str, inherited: dict[str, Any], seen: set[int]) -> Iterator[Field]:
    for node in _dictionaries(nodes):
        if id(node) in seen:
            continue
        seen.add(id(node))
        name = ".".join(filter(None, [prefix, as_text(entry(node, "/T"))]))
        own = {key: entry(node, key) for key in _INHERITED}
        entries = inherited | {key: value for key, value in own.items() if value is not None}
        kids = _dictionaries(entry(node, "/Kids") or [])
        children = [kid for kid in kids if "/T" in kid or "/Kids" in kid]
        widgets = [kid for kid in kids or [node] if "/Rect" in kid]
        if children:
            widgets = [widget for widget in widgets if "/T" not in widget]
        if name and "/FT" in entries and (widgets or not children):
            yield Field(name, entries, [node], widgets)
        yield from _fields(children, name, entries, seen)


def _dictionaries(array: Any) -> list[Any]:
    return [each.get_object() for each in array if isinstance(each.get_object(), dict)]


def entry(dictionary: Any, key: str) -> Any:
    """A dictionary's entry with any reference followed, or None."""
    if not isinstance(dictionary, dict) or key not in dictionary:
        return None
    value = dictionary[key]
    return None if is_null_or_none(value) else value


def box_of(widget: Any) -> tuple[float, float, float, float]:
    """A widget's left, bottom, right and top. A file may give any two opposite corners."""
    corners = [float(each.get_object()) for each in widget["/Rect"]]
    left, right = sorted(corners[0::2])
    bottom, top = sorted(corners[1::2])
    return left, bottom, right, top


def on_state(widget: Any) -> str:
    """The name of a box's or a radio button's picture for when it is on, or "" if it has none."""
    pictures = entry(entry(widget, "/AP"), "/N")
    if not isinstance(pictures, dict) or hasattr(pictures, "get_data"):
        return ""
    return next((str(name) for name in pictures if name != OFF), "")


def as_text(value: Any) -> str:
    if value is None:
        return ""
    value = value.get_object() if hasattr(value, "get_object") else value
    if hasattr(value, "get_data"):
        value = create_string_object(value.get_data())
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return str(value).replace("\r\n", "\n").replace("\r", "\n")


def quoted(text: str) -> str:
    """A name or a value on one line, as in JSON."""
    return json.dumps(text, ensure_ascii=False)
