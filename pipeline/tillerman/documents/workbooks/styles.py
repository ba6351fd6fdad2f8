"""A workbook's cell formats: reading them, and adding ones that differ from them in a few ways."""

import copy
import re
from collections.abc import Mapping
from typing import Any

from lxml import etree

from tillerman.core.errors import ConfigError
from tillerman.documents.tables.formats import BUILT_IN, is_date_format
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.engine import NumberFormat
from tillerman.documents.xml_names import TRUE, local_name, sibling_tag

_FIRST_CUSTOM = 164
_FONT_ORDER = "b i strike condense extend outline shadow u vertAlign sz color".split()  # noqa: SIM905
"""The order in which Excel writes the first children of a font."""
_SECTION = (
    r"""(?:"[^"]*"|\[[^\[\]]+\]|[\\_*].|AM/PM|General|[^"\[\]\\_*;A-Za-z]|[dehmsyDEHMSY])*+"""
)
_FORMAT_CODE = re.compile(rf"{_SECTION}(?:;{_SECTION}){{0,3}}")
"""What Excel can read as a number format. It would call a file with another one damaged."""
_WHITES = ({"theme": "0"}, {"indexed": "1"}, {"indexed": "9"})
_SMALLEST_FONT = 3


class Styles:
    def __init__(self, book: Book) -> None:
        self._root = next(iter(book.roots(book.main, "styles")), etree.Element("none"))
        self._styles: list[Any] = self._root.findall("{*}cellXfs/{*}xf")
        self._codes = {
            int(each.get("numFmtId")): each.get("formatCode", "")
            for each in self._root.iterfind("{*}numFmts/{*}numFmt")
        }
        self._derived: dict[tuple[int, str], int] = {}

    def number_format(self, style: int) -> NumberFormat:
        id = int(self._style(style).get("numFmtId", 0))
        code: NumberFormat = self._codes.get(id, id)
        return code

    def code(self, style: int) -> str:
        """The number format's code, or for one that is built in, a code of the same kind."""
        format = self.number_format(style)
        return format if isinstance(format, str) else BUILT_IN.get(format, "")

    def is_date(self, style: int) -> bool:
        return is_date_format(self.code(style))

    def is_locked(self, style: int) -> bool:
        protection = self._style(style).find("{*}protection")
        return protection is None or protection.get("locked", "1") in TRUE

    def is_tiny(self, style: int) -> bool:
        size = self._item("font", style).find("{*}sz")
        return size is not None and float(size.get("val", 11)) < _SMALLEST_FONT

    def is_blank(self, style: int) -> bool:
        """True if the text has the colour of the cell's fill, or is white without one."""
        fill = self._item("fill", style)
        pattern = fill.find("{*}patternFill")
        kind = "none" if pattern is None else pattern.get("patternType", "none")
        if fill.find("{*}gradientFill") is not None or kind not in ("none", "solid"):
            return False
        ink = _colour(self._item("font", style).find("{*}color"))
        paper = "white" if kind == "none" else _colour(pattern.find("{*}fgColor"))
        return bool(ink) and ink == paper

    def appearance(self, style: int) -> tuple[Any, Any, str]:
        """A style's font, its fill, and its horizontal alignment if it has one."""
        alignment = self._style(style).find("{*}alignment")
        side = "" if alignment is None else alignment.get("horizontal", "")
        return self._item("font", style), self._item("fill", style), side

    def derived(self, style: int, wanted: Mapping[str, Any]) -> int:
        """The style that is like `style`, but has the formats that are wanted."""
        key = (style, repr(wanted))
        if not self._styles:
            raise ConfigError("The workbook has no list of formats to add to.")
        if key not in self._derived:
            new = copy.deepcopy(self._style(style))
            self._set_font(new, style, wanted)
            self._set_fill(new, wanted)
            self._set_number_format(new, wanted)
            _set_alignment(new, wanted)
            self._derived[key] = self._index_of("cellXfs", new)
            self._styles = self._root.findall("{*}cellXfs/{*}xf")
        return self._derived[key]

    def _style(self, style: int) -> Any:
        return self._styles[style] if style < len(self._styles) else etree.Element("none")

    def _item(self, kind: str, style: int) -> Any:
        """A style's font or fill."""
        items = self._root.findall(f"{{*}}{kind}s/{{*}}{kind}")
        index = int(self._style(style).get(f"{kind}Id", 0))
        return items[index] if index < len(items) else etree.Element(sibling_tag(self._root, kind))

    def _index_of(self, listing_name: str, element: Any) -> int:
        """Add an element to one of the lists, unless that has its like."""
        listing = self._root.find(f"{{*}}{listing_name}")
        if listing is None:
            raise ConfigError("The workbook's list of formats is incomplete.")
        shapes = [_shape(each) for each in listing.iterchildren("{*}*")]
        if _shape(element) in shapes:
            return shapes.index(_shape(element))
        listing.append(element)
        listing.set("count", str(len(shapes) + 1))
        return len(shapes)

    def _set_font(self, new: Any, style: int, wanted: Mapping[str, Any]) -> None:
        changes: dict[str, dict[str, str] | None] = {}
        for option, tag in (("bold", "b"), ("italic", "i")):
            if option in wanted:
                changes[tag] = {} if wanted[option] else None
        if "color" in wanted:
            changes["color"] = _rgb(wanted["color"])
        if not changes:
            return
        font = copy.deepcopy(self._item("font", style))
        for tag, attributes in changes.items():
            for each in font.findall(f"{{*}}{tag}"):
                font.remove(each)
            if attributes is not None:
                earlier = _FONT_ORDER[: _FONT_ORDER.index(tag)]
                at = sum(local_name(each) in earlier for each in font)
                font.insert(at, etree.Element(sibling_tag(font, tag), attributes))
        new.attrib.update({"fontId": str(self._index_of("fonts", font)), "applyFont": "1"})

    def _set_fill(self, new: Any, wanted: Mapping[str, Any]) -> None:
        if "fill" not in wanted:
            return
        fill = etree.Element(sibling_tag(new, "fill"))
        pattern = etree.SubElement(fill, sibling_tag(new, "patternFill"), patternType="solid")
        etree.SubElement(pattern, sibling_tag(new, "fgColor"), _rgb(wanted["fill"]))
        new.attrib.update({"fillId": str(self._index_of("fills", fill)), "applyFill": "1"})

    def _set_number_format(self, new: Any, wanted: Mapping[str, Any]) -> None:
        if "number" not in wanted:
            return
        id = wanted["number"]
        if isinstance(id, str):
            id = self._id_of(id)
        new.attrib.update({"numFmtId": str(id), "applyNumberFormat": "1"})

    def _id_of(self, code: str) -> int:
        if code.lower() == "general":
            return 0
        if not _FORMAT_CODE.fullmatch(code):
            raise ConfigError(f"{code} is no number format. Put any words in it in double quotes.")
        for id, each in self._codes.items():
            if each == code:
                return id
        id = max(_FIRST_CUSTOM - 1, *self._codes, 0) + 1
        self._codes[id] = code
        if self._root.find("{*}numFmts") is None:
            self._root.insert(0, etree.Element(sibling_tag(self._root, "numFmts")))
        tag = sibling_tag(self._root, "numFmt")
        self._index_of("numFmts", etree.Element(tag, numFmtId=str(id), formatCode=code))
        return id


def style_of(cell: Any) -> int:
    return int(cell.get("s", 0))


def _set_alignment(new: Any, wanted: Mapping[str, Any]) -> None:
    attributes = {}
    if "align" in wanted:
        attributes["horizontal"] = wanted["align"]
    if "wrap" in wanted:
        attributes["wrapText"] = str(int(wanted["wrap"]))
    if not attributes:
        return
    if new.find("{*}alignment") is None:
        new.insert(0, etree.Element(sibling_tag(new, "alignment")))
    new.find("{*}alignment").attrib.update(attributes)
    new.set("applyAlignment", "1")


def _rgb(colour: str) -> dict[str, str]:
    return {"rgb": "FF" + colour.removeprefix("#").upper()}


def _colour(element: Any) -> str:
    """A colour, spelled so that equal ones are mostly equal. Empty if it is automatic."""
    if element is None or element.get("auto") in TRUE:
        return ""
    rgb = element.get("rgb", "")[-6:].upper()
    if rgb == "FFFFFF" or dict(element.attrib) in _WHITES:
        return "white"
    return rgb or repr(sorted(element.items()))


def _shape(element: Any) -> object:
    return element.tag, dict(element.attrib), [_shape(each) for each in element]
