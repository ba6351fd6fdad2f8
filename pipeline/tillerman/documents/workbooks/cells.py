"""The value and the formula in a cell's XML."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lxml import etree

from tillerman.documents.xml_names import KEEPS_SPACES, TRUE, sibling_tag, unescaped

_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True, slots=True)
class Error:
    code: str

    def __str__(self) -> str:
        return self.code


Value = str | float | bool | Error | None


def escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def text_in(item: Any) -> str:
    """The text of a string item, without its guide to pronunciation."""
    pieces = [*item.iterchildren("{*}t"), *item.iterfind("{*}r/{*}t")]
    return unescaped("".join(each.text or "" for each in pieces))


def formula_in(cell: Any) -> Any:
    """The cell's `f` element, or None."""
    return next(cell.iterchildren("{*}f"), None)


def is_filled(cell: Any) -> bool:
    return any(each.text or len(each) or each.attrib for each in cell)


def saved_in(cell: Any) -> tuple[str, str | None]:
    """The type of a cell's saved value, and its text if it has one."""
    kind = cell.get("t", "n")
    if kind == "inlineStr":
        item = cell.find("{*}is")
        if item is not None:
            return kind, text_in(item)
    saved = next(cell.iterchildren("{*}v"), None)
    if saved is None:
        return kind, None
    return kind, saved.text or ""


def value_of(kind: str, text: str | None, strings: Sequence[str]) -> Value:
    """A saved value. A date is its serial number, unless the file spells it out."""
    if text is None or kind == "inlineStr":
        return text
    if kind == "str":
        return unescaped(text)
    if not text.strip():
        return None
    match kind:
        case "n":
            return float(text)
        case "s":
            return strings[int(text)]
        case "b":
            return text in TRUE
        case "e":
            return Error(text)
    return text


def clear(cell: Any) -> None:
    """Remove the value and the formula, and keep the format."""
    for name in ("t", "cm", "vm"):
        cell.attrib.pop(name, None)
    for each in list(cell.iterchildren("{*}f", "{*}v", "{*}is")):
        cell.remove(each)


def put_constant(cell: Any, value: Value) -> None:
    clear(cell)
    if not isinstance(value, str):
        put_result(cell, value)
        return
    cell.set("t", "inlineStr")
    item = etree.Element(sibling_tag(cell, "is"))
    cell.insert(0, item)
    text = etree.SubElement(item, sibling_tag(cell, "t"), {KEEPS_SPACES: "preserve"})
    text.text = escaped(value)


def put_formula(cell: Any, formula: str, is_array: bool = False) -> None:
    """Give the cell a formula, as yet without a value."""
    clear(cell)
    element = etree.Element(sibling_tag(cell, "f"))
    element.text = formula
    if is_array:
        element.attrib.update({"t": "array", "ref": cell.get("r")})
    cell.insert(0, element)


def put_result(cell: Any, value: Value) -> None:
    """Set the saved value, and keep any formula."""
    for name in ("t", "vm"):
        cell.attrib.pop(name, None)
    for each in list(cell.iterchildren("{*}v", "{*}is")):
        cell.remove(each)
    if value is None:
        return
    element = etree.Element(sibling_tag(cell, "v"))
    cell.insert(0 if formula_in(cell) is None else 1, element)
    if isinstance(value, bool):
        cell.set("t", "b")
        element.text = str(int(value))
    elif isinstance(value, Error):
        cell.set("t", "e")
        element.text = value.code
    elif isinstance(value, str):
        cell.set("t", "str")
        element.text = escaped(value)
    else:
        element.text = repr(float(value)).removesuffix(".0")


def spelled(value: Value) -> str:
    """A value as plain text. Spreadsheets keep 15 digits of a number."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value)
