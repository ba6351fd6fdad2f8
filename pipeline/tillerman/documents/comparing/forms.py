"""The form of a piece of XML: a number that is the same however a program spells that XML."""

from collections.abc import Collection, Hashable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from tillerman.documents.comparing import defaults
from tillerman.documents.comparing.version import Version
from tillerman.documents.readers.package import Link
from tillerman.documents.xml_names import KEEPS_SPACES

EMPTY = 0
"""The form of an element that might as well be left out."""
_TRUTH = {"true": "1", "on": "1", "false": "0", "off": "0"}
_LINKED_AT_WILL = ("pageSetup", "pivotTableDefinition")
"""What these refer to is compared as a part, whether or not they name it."""
_TEXTS = ("t", "delText", "text")


class Forms:
    """Gives the forms of one part's elements. Elements named in `without` count for nothing."""

    def __init__(self, version: Version, part: str, without: Collection[str] = ()) -> None:
        self.version = version
        self.part = part
        self.without = defaults.IDLE_ELEMENTS.union(without)

    @cached_property
    def links(self) -> dict[str, Hashable]:
        """What each of the part's ids stands for, whatever the parts are named."""
        return {id: self._meaning(link) for id, link in self.version.links(self.part).items()}

    @property
    def stamp(self) -> Hashable:
        """Two parts with the same stamp have the same form, and need not be read."""
        return self.version.stamp(self.part), frozenset(self.links.items())

    def of(self, element: Any, without: Collection[str] = ()) -> int:
        """The form of an element, less its children that are named in `without`."""
        if element is None:
            return EMPTY
        name, is_cells = _named(element.tag)
        if name in self.without:
            return EMPTY
        children = [self.of(each) for each in element if _named(each.tag)[0] not in without]
        children = [form for form in children if form != EMPTY]
        attributes = self.attributes(element)
        text = element.text or ""
        if name not in _TEXTS:
            text = text.strip()
        if is_cells and name in defaults.UNORDERED:
            children.sort()
        if is_cells and _is_switched_off(name, attributes):
            return EMPTY
        if not (children or attributes or text) and _is_mere_holder(name, is_cells):
            return EMPTY
        return hash((name, frozenset(attributes.items()), self.text(name, text), *children))

    def attributes(self, element: Any) -> dict[str, Hashable]:
        """The attributes that make a difference, each in one spelling."""
        name, is_cells = _named(element.tag)
        found: dict[str, Hashable] = {}
        for key, value in element.items():
            attribute, _ = _named(key)
            if "relationships}" in key or attribute == "relid":
                if name not in _LINKED_AT_WILL:
                    found[attribute] = self.links.get(value, "")
            elif key != KEEPS_SPACES and not _is_idle(name, attribute, is_cells):
                value = _spelled(attribute, value)
                if not _is_default(name, attribute, value, is_cells):
                    found[attribute] = self.value(element, attribute, value)
        return found

    def text(self, name: str, text: str) -> Hashable:
        """What an element's text stands for. A workbook's forms know references to cells."""
        return text

    def value(self, element: Any, attribute: str, value: str) -> Hashable:
        """What an attribute's value stands for."""
        return value

    def _meaning(self, link: Link) -> Hashable:
        """A part of XML is compared by itself, so here it is known by its kind alone."""
        if link.is_external:
            return link.target
        if link.target.endswith((".xml", ".vml")):
            return link.kind
        return self.version.stamp(link.target)


@cache
def _named(tag: object) -> tuple[str, bool]:
    """The local name, and whether it is of SpreadsheetML. An entity has no name."""
    if not isinstance(tag, str):
        return "", False
    namespace, _, name = tag.rpartition("}")
    return name, "spreadsheetml" in namespace


@cache
def _is_idle(name: str, attribute: str, is_cells: bool) -> bool:
    if attribute in defaults.IDLE_ATTRIBUTES or attribute.startswith("rsid"):
        return True
    if attribute == "id":
        return name in defaults.RENUMBERED
    if is_cells and name in defaults.ONLY_ATTRIBUTES:
        return attribute not in defaults.ONLY_ATTRIBUTES[name]
    return is_cells and attribute in defaults.IDLE_IN_WORKBOOKS


def _spelled(attribute: str, value: str) -> str:
    if attribute == "rgb":  # Programs differ in the opacity, which Excel ignores.
        return value[-6:].upper()
    if "." in value:
        with suppress(ValueError):
            return f"{float(value):.9g}"
    return _TRUTH.get(value, value)


def _is_default(name: str, attribute: str, value: str, is_cells: bool) -> bool:
    if attribute == "val":
        return value == "1" or (is_cells and name == "u" and value == "single")
    if attribute == "outline":
        return value == str(int(name in ("pivotField", "pivotArea")))
    return is_cells and value in ("", defaults.DEFAULTS.get(attribute, "0"))


def _is_switched_off(name: str, attributes: dict[str, Hashable]) -> bool:
    value = attributes.get("val")
    if value in defaults.DEFAULT_VALUES.get(name, ()):
        return True
    return value == "0" and name in defaults.SWITCHES


def _is_mere_holder(name: str, is_cells: bool) -> bool:
    if is_cells:
        return name not in defaults.SWITCHES
    if name == "effectLst":  # An empty one turns off the theme's shadow.
        return False
    return name.endswith(("Pr", "Lst", "lstStyle")) or name in ("AlternateContent", "Choice")
