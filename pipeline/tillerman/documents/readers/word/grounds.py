"""What lies behind the paragraphs of a Word document, and which of them are not on the page.

The file does not say where its lines fall. So a floating shape or picture is taken to lie behind
all text between the same page breaks, and a tall one in a header behind every page.
"""

import re
from dataclasses import dataclass
from typing import Any

from tillerman.documents.readers.draft import A, W, number
from tillerman.documents.readers.theme import Theme
from tillerman.documents.readers.visibility import (
    BLACK,
    WHITE,
    Colour,
    Grounds,
    Hiding,
    hex_colour,
    joined,
)
from tillerman.documents.readers.word.markup import VAL, child, is_on, value
from tillerman.documents.readers.word.styles import Styles, nearest

_VML = "{urn:schemas-microsoft-com:vml}"
_VML_SHAPES = tuple(_VML + each for each in ("shape", "rect", "roundrect", "oval", "image"))
_EMU = {"pt": 12_700, "in": 914_400, "cm": 360_000, "mm": 36_000, "px": 9525}
_EMU_IN_TWIP = 635
_ROLES = {"background1": "bg1", "background2": "bg2", "text1": "tx1", "text2": "tx2"}
_ROLES |= {"light1": "lt1", "light2": "lt2", "dark1": "dk1", "dark2": "dk2", "hyperlink": "hlink"}
_NAMED = {"white": WHITE, "black": BLACK}
_BREAKS = (f"{W}br", f"{W}lastRenderedPageBreak", f"{W}pageBreakBefore")


@dataclass(frozen=True, slots=True)
class Surface:
    """What a paragraph is written on."""

    grounds: Grounds = ()
    """Empty if it is the page."""
    hiding: Hiding | None = None
    has_own_colour: bool = False
    """True if a table's or a shape's style may colour the text."""


class Surfaces:
    def __init__(self, main: Any, margins: list[Any], styles: Styles, theme: Theme) -> None:
        """`margins` are the headers and footers."""
        self._styles = styles
        self._theme = theme
        self._known: dict[Any, Surface] = {}
        self._table_fills: dict[str | None, dict[str, Grounds]] = {}
        sizes = list(main.iter(f"{W}pgSz"))
        self._page = {
            side: max((_twips(each.get(W + side)) for each in sizes), default=0) or 11 * _EMU["in"]
            for side in ("w", "h")
        }
        tops = (_twips(each.get(f"{W}top")) for each in main.iter(f"{W}pgMar"))
        top = min(tops, default=_EMU["in"])
        self._paper: Grounds = (WHITE,)
        background = child(main, "background")
        if background is not None:
            self._paper = (None,) if len(background) else (self.colour(background, "color"),)
        for root in margins:
            for shape, height in _floating(root):
                if height > top:
                    self._paper = joined(self._paper, self._painted(shape))
        self._pages: dict[Any, list[Grounds]] = {}
        """For each paragraph, a list that it shares with its page and that holds the grounds."""
        for root in (main, *margins):
            self._paginate(root)

    def colour(self, element: Any, name: str, theme_name: str = "themeColor") -> Colour | None:
        """The colour in an attribute, or the theme's that overrules it. None if automatic."""
        role = element.get(W + theme_name)
        is_toned = any(key.endswith(("Tint", "Shade")) for key in element.attrib)
        if role and not is_toned:
            return self._theme.named(_ROLES.get(role, role))
        return hex_colour(element.get(W + name))

    def shading(self, element: Any) -> Grounds:
        pattern = "nil" if element is None else element.get(VAL, "clear")
        if pattern == "nil":
            return ()
        if pattern == "solid":
            return (self.colour(element, "color"),)
        if pattern != "clear":
            return (None,)
        fill = self.colour(element, "fill", "themeFill")
        if fill is None and element.get(f"{W}themeFill") is None:
            return ()
        return (fill,)

    def under(self, paragraph: Any) -> Surface:
        return self._inside(paragraph.getparent())

    def grounds(self, paragraph: Any) -> Grounds:
        holders = [paragraph, *self._styles.chain(self._styles.id_of(paragraph))]
        own = self.shading(nearest(holders, "pPr", "shd"))
        floating = self._pages.get(paragraph, [()])[0]
        return own or joined(self.under(paragraph).grounds or self._paper, floating)

    def _inside(self, element: Any) -> Surface:
        if element is None:
            return Surface()
        if element not in self._known:
            outer = self._inside(element.getparent())
            grounds = outer.grounds
            has_own_colour = outer.has_own_colour
            if element.tag == f"{W}tc":
                grounds = self._cell(element, grounds or self._paper)
                has_own_colour = True
            elif element.tag.endswith("}wsp") or element.tag in _VML_SHAPES:
                grounds = self._painted(element) or grounds
                has_own_colour = True
            hiding = outer.hiding or self._hiding(element)
            self._known[element] = Surface(grounds, hiding, has_own_colour)
        return self._known[element]

    def _cell(self, cell: Any, behind: Grounds) -> Grounds:
        own = self.shading(child(cell, "tcPr", "shd"))
        if own:
            return own
        row = cell.getparent()
        table = row.getparent()
        whole = self.shading(child(row, "tblPrEx", "shd"))
        properties = next(iter(table), None) if table is not None else None
        grounds = whole or self.shading(child(properties, "shd")) or behind
        is_first = next(row.itersiblings(f"{W}tr", preceding=True), None) is None
        is_at = {
            "firstRow": is_first or next(row.iter(f"{W}tblHeader"), None) is not None,
            "lastRow": next(row.itersiblings(f"{W}tr"), None) is None,
            "firstCol": next(cell.itersiblings(f"{W}tc", preceding=True), None) is None,
            "lastCol": next(cell.itersiblings(f"{W}tc"), None) is None,
        }
        for where, fills in self._style_fills(value(properties, "tblStyle")).items():
            if is_at.get(where, True):
                grounds = joined(grounds, fills)
        return grounds

    def _style_fills(self, id: str | None) -> dict[str, Grounds]:
        """The fills of a table's style, by the part of the table that has them."""
        if id not in self._table_fills:
            fills: dict[str, Grounds] = {}
            for style in self._styles.chain(id):
                for shading in style.iter(f"{W}shd"):
                    where = shading.getparent().getparent().get(f"{W}type", "")
                    fills[where] = joined(fills.get(where, ()), self.shading(shading))
            self._table_fills[id] = fills
        return self._table_fills[id]

    def _hiding(self, element: Any) -> Hiding | None:
        if element.tag == f"{W}r" and is_on(child(element, "rPr", "vanish")):
            return Hiding.SET
        if element.tag in _VML_SHAPES:
            style = _style_of(element)
            if style.get("visibility") == "hidden":
                return Hiding.SET
            for side, start, size in (("w", "left", "width"), ("h", "top", "height")):
                offset = _length(style.get(f"margin-{start}"))
                if self._is_outside(side, offset, _length(style.get(size)), False):
                    return Hiding.OUTSIDE
        elif element.tag.endswith(("}anchor", "}inline")):
            if element.find("{*}docPr[@hidden='1']") is not None:
                return Hiding.SET
            extent = element.find("{*}extent")
            for side, axis, size in (("w", "H", "cx"), ("h", "V", "cy")):
                offset = element.find(f"{{*}}position{axis}/{{*}}posOffset")
                if offset is None or extent is None:
                    continue
                from_edge = offset.getparent().get("relativeFrom") == "page"
                if self._is_outside(side, number(offset.text), number(extent.get(size)), from_edge):
                    return Hiding.OUTSIDE
        return None

    def _is_outside(self, side: str, offset: float, size: float, from_edge: bool) -> bool:
        """True if a shape misses the page, wherever on the page its offset is counted from."""
        earliest = 0 if from_edge else -self._page[side]
        return offset >= self._page[side] or offset + size < earliest

    def _painted(self, shape: Any) -> Grounds:
        if shape.tag.endswith("}wsp"):
            return self._theme.shape_fill(shape) or ()
        if shape.tag not in _VML_SHAPES or shape.find(f"{_VML}imagedata") is not None:
            return (None,)
        if shape.get("filled") in ("f", "false") or shape.find(f"{_VML}textpath") is not None:
            return ()
        if shape.find(f"{_VML}fill[@type]") is not None:
            return (None,)
        colour = shape.get("fillcolor", "white")
        return (hex_colour(colour) or _NAMED.get(colour.partition(" ")[0]),)

    def _paginate(self, root: Any) -> None:
        painted: dict[Any, Grounds] = {}
        for shape, _ in _floating(root):
            paragraph = next(shape.iterancestors(f"{W}p"), None)
            painted[paragraph] = joined(painted.get(paragraph, ()), self._painted(shape))
        if not painted:
            return
        page: list[Grounds] = [()]
        for paragraph in root.iter(f"{W}p"):
            outer = next(paragraph.iterancestors(f"{W}p"), None)
            if outer is not None:
                self._pages[paragraph] = self._pages[outer]
                continue
            own = painted.get(paragraph, ())
            page[0] = joined(page[0], own)
            if any(map(_is_page_break, paragraph.iter(*_BREAKS))):
                # The paragraph itself may stand on both pages.
                self._pages[paragraph] = [(None,)]
                page = [own]
            else:
                self._pages[paragraph] = page


def _floating(root: Any) -> list[tuple[Any, float]]:
    """The shapes and pictures that text can lie on, each with the height of its drawing."""
    found = []
    for drawing in root.iter("{*}anchor", "{*}inline"):
        extent = drawing.find("{*}extent")
        height = 0 if extent is None else number(extent.get("cy"))
        has_boxes = drawing.find(f".//{W}txbxContent") is not None
        if has_boxes or drawing.tag.endswith("}anchor"):
            shapes = drawing.iter("{*}wsp", f"{A}blip", "{*}chart", "{*}relIds")
            found += [(shape, height) for shape in shapes]
    for shape in root.iter(*_VML_SHAPES):
        outermost = [shape, *shape.iterancestors(f"{_VML}group")][-1]
        if outermost is not shape or _style_of(shape).get("position") == "absolute":
            found.append((shape, _length(_style_of(outermost).get("height"))))
    return found


def _is_page_break(element: Any) -> bool:
    if element.tag == f"{W}br":
        return bool(element.get(f"{W}type") == "page")
    return is_on(element)


def _style_of(shape: Any) -> dict[str, str]:
    return dict(re.findall(r"([\w-]{1,40})\s*:\s*([^;\s]*)", shape.get("style", "")))


def _length(text: str | None) -> float:
    return number(text) * _EMU.get((text or "")[-2:], _EMU["px"])


def _twips(text: str | None) -> float:
    """A length in twentieths of a point, unless it has a unit, in the units of drawings."""
    return number(text) * _EMU.get((text or "")[-2:], _EMU_IN_TWIP)
