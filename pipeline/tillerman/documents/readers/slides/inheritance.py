"""A slide with its layout and master, from which its shapes take what they do not set."""

from dataclasses import dataclass
from typing import Any

from tillerman.documents.readers.draft import A, Draft, P, R, number
from tillerman.documents.readers.theme import Theme

_AS_IN_MASTER = {
    "ctrTitle": "title",
    "title": "title",
    "dt": "dt",
    "ftr": "ftr",
    "sldNum": "sldNum",
}
"""Any other kind of placeholder follows the master's body."""
_STYLES = {"title": "titleStyle", "body": "bodyStyle"}
SHAPES = tuple(P + each for each in ("sp", "pic", "cxnSp", "graphicFrame"))


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        across = self.left <= other.right and other.left <= self.right
        return across and self.top <= other.bottom and other.top <= self.bottom

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


class Slide:
    def __init__(self, draft: Draft, presentation: Any, name: str) -> None:
        layout = draft.part_of(name, "slideLayout")
        master = draft.part_of(layout, "slideMaster")
        self.root = draft.xml(name)
        self.layout = draft.xml(layout)
        self.master = draft.xml(master)
        self.presentation = presentation
        self._draft = draft
        self._names = {self.root: name, self.layout: layout, self.master: master}
        maps = [each.find(f".//{A}overrideClrMapping") for each in (self.root, self.layout)]
        maps.append(self.master.find(f"{P}clrMap"))
        roles = next((dict(each.attrib) for each in maps if each is not None), None)
        theme = draft.part_of(name, "themeOverride") or draft.part_of(master, "theme")
        self.theme = Theme(draft.xml(theme), roles)
        self._in_layout: dict[str, Any] = {}
        """Its placeholders, both by number and by kind."""
        for shape in _placeholders(self.layout):
            self._in_layout.setdefault(placeholder(shape).get("idx", "0"), shape)
            self._in_layout.setdefault(kind_of(shape), shape)
        self._in_master = {kind_of(each): each for each in _placeholders(self.master)}

    def extent(self) -> Box | None:
        """The whole slide, or None if its size is not given."""
        size = self.presentation.find(f"{P}sldSz")
        if size is None:
            return None
        return Box(0, 0, number(size.get("cx")), number(size.get("cy")))

    def picture_name(self, fill: Any) -> str:
        """The part that holds the picture of a `blipFill`. Empty if the deck does not hold it."""
        part = self._names.get(fill.getroottree().getroot(), "")
        blip = next(fill.iterchildren(f"{A}blip"), fill)
        return self._draft.related(part, "image").get(blip.get(f"{R}embed"), "")

    def backdrop(self) -> list[Any]:
        """The shapes of the master and the layout that show on this slide, the lowest first."""
        shown = []
        if self.root.get("showMasterSp") not in ("0", "false"):
            shown.append(self.layout)
            if self.layout.get("showMasterSp") not in ("0", "false"):
                shown.insert(0, self.master)
        return [each for root in shown for each in root.iter(*SHAPES) if placeholder(each) is None]

    def lineage(self, shape: Any) -> list[Any]:
        """A shape, then the placeholders that it follows."""
        mark = placeholder(shape)
        if mark is None:
            return [shape]
        model = self._in_layout.get(mark.get("idx", "0"), self._in_layout.get(kind_of(shape)))
        kind = kind_of(shape if model is None else model)
        return [each for each in (shape, model, self._in_master.get(kind)) if each is not None]

    def text_defaults(self, shape: Any, depth: int) -> list[Any]:
        """What formats the runs of a paragraph at this depth, the nearest first."""
        level = f"{A}lvl{depth + 1}pPr/{A}defRPr"
        lineage = self.lineage(shape)
        found = []
        for each in lineage:
            found.append(each.find(f"{P}txBody/{A}lstStyle/{level}"))
            found.append(each.find(f"{P}style/{A}fontRef"))
        if placeholder(shape) is not None and kind_of(lineage[-1]) in _STYLES:
            found.append(
                self.master.find(f"{P}txStyles/{P}{_STYLES[kind_of(lineage[-1])]}/{level}")
            )
        found.append(self.presentation.find(f"{P}defaultTextStyle/{level}"))
        return [each for each in found if each is not None]

    def box(self, shape: Any) -> Box | None:
        """Where a shape is on the slide, or None if that is not known."""
        frames = (frame_of(each) for each in self.lineage(shape))
        frame = next((each for each in frames if each is not None), None)
        box = _box(frame, "off", "ext")
        for group in shape.iterancestors(f"{P}grpSp"):
            if box is not None:
                box = _placed(box, frame_of(group))
        if box is not None and frame is not None and number(frame.get("rot")):
            reach = abs(complex(box.right - box.left, box.bottom - box.top)) / 2
            across = (box.left + box.right) / 2
            down = (box.top + box.bottom) / 2
            return Box(across - reach, down - reach, across + reach, down + reach)
        return box


def placeholder(shape: Any) -> Any:
    """The mark of a shape that is a placeholder, or None."""
    return shape.find(f"*/{P}nvPr/{P}ph")


def kind_of(shape: Any) -> str:
    """A placeholder's kind as the master names it. Empty for any other shape."""
    mark = placeholder(shape)
    if mark is None:
        return ""
    return _AS_IN_MASTER.get(mark.get("type"), "body")


def frame_of(shape: Any) -> Any:
    """The element that says where a shape is, or None."""
    for each in shape.iterchildren(f"{P}spPr", f"{P}grpSpPr", f"{P}xfrm"):
        return each if each.tag == f"{P}xfrm" else each.find(f"{A}xfrm")
    return None


def _placeholders(root: Any) -> list[Any]:
    return [each for each in root.iter(f"{P}sp") if placeholder(each) is not None]


def _box(frame: Any, start: str, size: str) -> Box | None:
    if frame is None:
        return None
    corner = frame.find(A + start)
    extent = frame.find(A + size)
    if corner is None or extent is None:
        return None
    left = number(corner.get("x"))
    top = number(corner.get("y"))
    return Box(left, top, left + number(extent.get("cx")), top + number(extent.get("cy")))


def _placed(box: Box, group: Any) -> Box | None:
    """A box in a group's own units, in those of the group's parent."""
    outer = _box(group, "off", "ext")
    inner = _box(group, "chOff", "chExt")
    if outer is None or inner is None or inner.left == inner.right or inner.top == inner.bottom:
        return None
    if any(group.get(each, "0") not in ("0", "false") for each in ("rot", "flipH", "flipV")):
        return None
    across = (outer.right - outer.left) / (inner.right - inner.left)
    down = (outer.bottom - outer.top) / (inner.bottom - inner.top)
    return Box(
        outer.left + (box.left - inner.left) * across,
        outer.top + (box.top - inner.top) * down,
        outer.left + (box.right - inner.left) * across,
        outer.top + (box.bottom - inner.top) * down,
    )
