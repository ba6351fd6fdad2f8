"""A place for text on a slide, with the styles that it inherits from its layout and master."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn
from pptx.oxml.xmlchemy import OxmlElement

from tillerman.documents.writers.deck import measure
from tillerman.documents.writers.deck.outline import DEEPEST

EMU = 12700
"""The units of the file in one point."""
USUAL_HEIGHT = 540
TITLES = ("title", "ctrTitle")
_NARROW = ("Arial", "Helvetica", "Liberation Sans", "Calibri", "Calibri Light", "Times New Roman")
"""Common fonts that are no wider than Arial."""
_INSETS = {"lIns": 91440, "tIns": 45720, "rIns": 91440, "bIns": 45720}
_PARAGRAPH_SLOTS = (
    ("lnSpc",),
    ("spcBef",),
    ("spcAft",),
    ("buClrTx", "buClr"),
    ("buSzTx", "buSzPct", "buSzPts"),
    ("buFontTx", "buFont"),
    ("buNone", "buAutoNum", "buChar", "buBlip"),
)
_RUN_SLOTS = (("solidFill",), ("latin",))
"""The children of a style in the schema's order. Those in one slot replace each other."""


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    top: float
    width: float
    height: float

    @property
    def emu(self) -> tuple[int, ...]:
        return tuple(round(each * EMU) for each in (self.left, self.top, self.width, self.height))


@dataclass(frozen=True, slots=True)
class Level:
    """The style of one level of paragraphs."""

    style: Any
    """An element such as `a:lvl1pPr`, with all that it inherits."""
    breadth: float

    @property
    def size(self) -> float:
        return int(self.style.find(qn("a:defRPr")).get("sz", 1800)) / 100

    @property
    def margin(self) -> float:
        return int(self.style.get("marL", 0)) / EMU

    @property
    def hanging(self) -> float:
        return -int(self.style.get("indent", 0)) / EMU

    @property
    def has_bullet(self) -> bool:
        return any(self.style.find(qn(f"a:{tag}")) is not None for tag in ("buChar", "buBlip"))

    @property
    def colour(self) -> Any:
        """Its `a:solidFill`, or None."""
        return self.style.find(f"{qn('a:defRPr')}/{qn('a:solidFill')}")

    def height(self, lines: int, scale: float) -> float:
        line = self.size * scale * measure.LINE_HEIGHT
        around = self._space("spcBef", line, 0) + self._space("spcAft", line, 0)
        return lines * self._space("lnSpc", line, line) + around

    def _space(self, tag: str, line: float, default: float) -> float:
        for amount in self.style.iterfind(f"{qn(f'a:{tag}')}/*"):
            value = amount.get("val")
            if amount.tag == qn("a:spcPts"):
                return int(value) / 100
            if value.endswith("%"):
                return line * float(value[:-1]) / 100
            return line * int(value) / 100_000
        return default


@dataclass(frozen=True, slots=True)
class Frame:
    box: Box
    levels: Sequence[Level]
    unit: float
    """The slide's height, compared with the usual one. Sizes of our own are multiplied by it."""
    insets: Sequence[float]
    """Left, top, right and bottom."""
    placeholder: Any = None
    """The layout's `p:ph` element, or None where a text box has to do."""

    @property
    def text_width(self) -> float:
        return self.box.width - self.insets[0] - self.insets[2]

    @property
    def gap(self) -> float:
        """The room between two pieces, and around code."""
        return 12 * self.unit

    @property
    def padding(self) -> float:
        return self.insets[1] + self.insets[3]


def element(tag: str, *children: Any, **attributes: object) -> Any:
    made = OxmlElement(tag)
    for key, value in attributes.items():
        made.set(key, str(value))
    made.extend(children)
    return made


def fill(colour: str, opacity: int = 100) -> Any:
    """A fill in one of the theme's colours, so that it suits any template."""
    made = element("a:schemeClr", val=colour)
    if opacity < 100:
        made.append(element("a:alpha", val=opacity * 1000))
    return element("a:solidFill", made)


def kind_of(placeholder: Any) -> str:
    return str(placeholder._element.ph.get("type", "obj"))


def box_of(placeholder: Any, layout: Any) -> Box | None:
    for shape in _lineage(placeholder, layout):
        if shape.cx and shape.cy:
            return Box((shape.x or 0) / EMU, (shape.y or 0) / EMU, shape.cx / EMU, shape.cy / EMU)
    return None


def frame_of(placeholder: Any, layout: Any) -> Frame:
    box = box_of(placeholder, layout)
    assert box
    shapes = _lineage(placeholder, layout)
    master_style = "titleStyle" if kind_of(placeholder) in TITLES else "bodyStyle"
    lists = [each for shape in shapes for each in shape.xpath("p:txBody/a:lstStyle")]
    lists += layout.slide_master._element.xpath(f"p:txStyles/p:{master_style}")
    insets = []
    for name, default in _INSETS.items():
        given = [each for shape in shapes for each in shape.xpath(f"p:txBody/a:bodyPr/@{name}")]
        insets.append(int([*given, default][0]) / EMU)
    return Frame(box, _levels(lists, layout), _unit(layout), insets, placeholder._element.ph)


def text_box_frame(box: Box, layout: Any, size: int, is_title: bool) -> Frame:
    """A frame for a layout without the placeholder, in the master's fonts and colours."""
    unit = _unit(layout)
    own = element("a:lstStyle")
    for depth in range(DEEPEST + 1):
        before = element("a:spcBef", element("a:spcPts", val=0 if is_title else round(600 * unit)))
        letters = element("a:defRPr", sz=round(100 * unit * (size - 2 * min(depth, 2))))
        own.append(element(f"a:lvl{depth + 1}pPr", before, letters))
    master_style = "titleStyle" if is_title else "bodyStyle"
    inherited = layout.slide_master._element.xpath(f"p:txStyles/p:{master_style}")
    insets = [each * unit / EMU for each in _INSETS.values()]
    return Frame(box, _levels([own, *inherited], layout), unit, insets)


def slide_box(layout: Any) -> Box:
    deck = layout.part.package.presentation_part.presentation
    return Box(0, 0, (deck.slide_width or 9144000) / EMU, (deck.slide_height or 6858000) / EMU)


def _unit(layout: Any) -> float:
    slide = slide_box(layout)
    return min(slide.width, slide.height) / USUAL_HEIGHT


def _lineage(placeholder: Any, layout: Any) -> list[Any]:
    """The shape of a layout's placeholder, and then that of the master which it inherits from."""
    kind = kind_of(placeholder)
    if kind in TITLES:
        kind = "title"
    elif kind not in ("dt", "ftr", "sldNum"):
        kind = "body"
    parents = [each for each in layout.slide_master.placeholders if kind_of(each) == kind]
    return [each._element for each in (placeholder, *parents[:1])]


def _levels(lists: Sequence[Any], layout: Any) -> list[Level]:
    """Merge lists of styles, of which the first has the last word."""
    theme = parse_xml(layout.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME).blob)
    fonts = {
        "+mj-lt": theme.find(".//{*}majorFont/{*}latin"),
        "+mn-lt": theme.find(".//{*}minorFont/{*}latin"),
    }
    levels = []
    for depth in range(DEEPEST + 1):
        tag = f"a:lvl{depth + 1}pPr"
        styles = [found for each in lists for found in each.findall(qn(tag))]
        style = _merged(tag, styles, _PARAGRAPH_SLOTS)
        runs = [found for each in styles for found in each.findall(qn("a:defRPr"))]
        letters = _merged("a:defRPr", runs, _RUN_SLOTS)
        style.append(letters)
        levels.append(Level(style, _breadth(letters, fonts)))
    return levels


def _merged(tag: str, styles: Sequence[Any], slots: Iterable[Sequence[str]]) -> Any:
    merged = element(tag)
    for style in reversed(styles):
        merged.attrib.update(style.attrib)
    for slot in slots:
        tags = [qn(f"a:{name}") for name in slot]
        found = [child for style in styles for child in style if child.tag in tags]
        merged.extend(map(copy.deepcopy, found[:1]))
    return merged


def _breadth(letters: Any, theme_fonts: dict[str, Any]) -> float:
    font = letters.find(qn("a:latin"))
    if font is not None:
        font = theme_fonts.get(font.get("typeface"), font)
    breadth = measure.ANY_FONT
    if font is not None and font.get("typeface") in _NARROW:
        breadth = measure.LIKE_ARIAL
    if letters.get("b") in ("1", "true"):
        breadth *= measure.BOLD
    if letters.get("cap", "none") != "none":
        breadth *= 1.3
    return breadth
