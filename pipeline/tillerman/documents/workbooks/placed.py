"""Moving what lies on a sheet's cells, when rows or columns are inserted or deleted."""

import re
from typing import Any

from tillerman.documents.comparing.census import features_in
from tillerman.documents.tables.sheet import address
from tillerman.documents.workbooks.areas import Area, Shift, areas_in
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.rewriting import RULES, covered_by
from tillerman.documents.workbooks.trail import Trail
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.xml_names import local_name

_WITH_AREAS = (*RULES, "sparkline", "ignoredError", "protectedRange")
_WITH_REF = ("mergeCell", "hyperlink", "autoFilter", "sortState", "sortCondition")
_LISTS = {
    *("cols", "mergeCells", "hyperlinks", "dataValidations", "conditionalFormattings"),
    *("sparklines", "sparklineGroups", "ignoredErrors", "protectedRanges", "cellWatches"),
    *("rowBreaks", "colBreaks", "ext", "extLst"),
}
"""Elements that are invalid when they are empty."""
_CORNER = ("{*}row", "{*}col")
_SHAPE = re.compile(rb"<(\w+):shape\s.*?</\1:shape>", re.DOTALL)
_ANCHOR = re.compile(rb"(?<=:Anchor>)[\s0-9,-]+(?=</)")


def follow(book: Book, sheet: Worksheet, shift: Shift, trail: Trail) -> None:
    for element in _named(sheet.root, _WITH_AREAS):
        areas = [_moved(area, shift, local_name(element) in RULES) for area in covered_by(element)]
        if any(areas):
            cover(element, [area for area in areas if area])
        elif areas:
            remove(element, trail)
    follow_refs(sheet.root, shift, trail)
    for kind in ("comments", "threadedComment"):
        for root in book.roots(sheet.part, kind):
            _follow_attribute(_named(root, ("comment", "threadedComment")), "ref", shift, trail)
    _follow_attribute(_named(sheet.root, ("cellWatch", "inputCells")), "r", shift, trail)
    for _, location in book.pivots(sheet):
        _follow_attribute([location], "ref", shift, trail)
    for dimension in sheet.root.iterfind("{*}dimension"):
        used = [shift.area(area) for area in areas_in(dimension.get("ref", ""))]
        dimension.set("ref", str(next(filter(None, used), "A1")))
    _follow_breaks(sheet, shift, trail)
    _follow_panes(sheet, shift)
    for root in [sheet.root, *book.roots(sheet.part, "drawing")]:
        for start in root.iter("{*}from"):
            _follow_anchor(start, shift)
    for part in book.parts.related(sheet.part, "vmlDrawing").values():
        if part in book.parts:
            moved = _SHAPE.sub(lambda found: _shape(found[0], shift), book.parts.read(part))
            book.parts.write(part, moved)


def follow_refs(root: Any, shift: Shift, trail: Trail) -> None:
    """Move the merged cells, links, filters and sortings of a sheet or a table."""
    if shift.axis == "column":
        for column in list(root.iter("{*}filterColumn")):
            area = Area.parse(column.getparent().get("ref", ""))
            moved = area and shift.area(area)
            if area and moved:
                number = shift.line(area.left + int(column.get("colId")))
                if number is None:
                    remove(column, trail)
                else:
                    column.set("colId", str(number - moved.left))
    _follow_attribute(_named(root, _WITH_REF), "ref", shift, trail)


def cover(element: Any, areas: list[Area]) -> None:
    """Set the cells that a rule or a sparkline is for."""
    if areas == covered_by(element):
        return
    text = " ".join(map(str, areas))
    if element.get("sqref"):
        element.set("sqref", text)
    else:
        element.find("{*}sqref").text = text


def remove(element: Any, trail: Trail | None = None) -> None:
    """Remove an element, and the lists that this leaves empty."""
    parent = element.getparent()
    if trail:
        trail.removed.update(features_in(element))
    parent.remove(element)
    if local_name(parent) == "sparklines" and not len(parent):
        remove(parent.getparent())
    elif local_name(parent) in _LISTS and not len(parent):
        remove(parent)
    elif parent.get("count"):
        parent.set("count", str(len(parent)))


def _named(root: Any, names: tuple[str, ...]) -> list[Any]:
    return list(root.iter(*(f"{{*}}{name}" for name in names)))


def _moved(area: Area, shift: Shift, spreads: bool) -> Area | None:
    """With `spreads`, lines that are inserted right after the area become part of it."""
    first, last = area.span(shift.axis)
    if spreads and shift.count > 0 and last == shift.at - 1:
        return area.with_span(shift.axis, first, min(last + shift.count, shift.limit))
    return shift.area(area)


def _follow_attribute(elements: list[Any], name: str, shift: Shift, trail: Trail) -> None:
    for element in elements:
        area = Area.parse(element.get(name, ""))
        if area is None:
            continue
        moved = shift.area(area)
        if moved is None or (moved.size == 1 < area.size and local_name(element) == "mergeCell"):
            remove(element, trail)
        elif moved != area:
            element.set(name, str(moved))


def _follow_breaks(sheet: Worksheet, shift: Shift, trail: Trail) -> None:
    """A page break has the number of the line before it, and stays with the line after it."""
    for breaks in _named(sheet.root, ("rowBreaks" if shift.axis == "row" else "colBreaks",)):
        for each in list(breaks):
            after = shift.line(int(each.get("id", 0)) + 1)
            if after is None:
                remove(each, trail)
            else:
                each.set("id", str(after - 1))
        if breaks.get("manualBreakCount"):
            breaks.set("manualBreakCount", str(sum(bool(each.get("man")) for each in breaks)))


def _follow_panes(sheet: Worksheet, shift: Shift) -> None:
    name = "ySplit" if shift.axis == "row" else "xSplit"
    for pane in sheet.root.iter("{*}pane"):
        frozen = int(float(pane.get(name, 0)))
        if not (frozen and pane.get("state", "").startswith("frozen")):
            continue
        moved = shift.area(shift.band.with_span(shift.axis, 1, frozen))
        count = moved.span(shift.axis)[1] if moved else 1
        if count != frozen:
            pane.set(name, str(count))
            row = int(float(pane.get("ySplit", 0))) + 1
            pane.set("topLeftCell", address(row, int(float(pane.get("xSplit", 0))) + 1))


def _moved_pair(first: int, last: int, shift: Shift, keeps_size: bool) -> tuple[int, int]:
    """Move the two edges of a picture, which count from 0. It is never deleted or squashed flat."""
    start = (shift.line(first + 1) or shift.at) - 1
    end = (shift.line(last + 1) or shift.at) - 1
    if keeps_size or end <= start:
        end = min(start + last - first, shift.limit - 1)
    return start, end


def area_under(start: Any) -> Area:
    """The cells under a drawing, from its `from` element. Without a `to`, that is its corner."""
    end = start.getparent().find("{*}to")
    corners = (start, start if end is None else end)
    return Area(*(int(each.findtext(tag, "0")) + 1 for each in corners for tag in _CORNER))


def _follow_anchor(start: Any, shift: Shift) -> None:
    anchor = start.getparent()
    tag = "{*}row" if shift.axis == "row" else "{*}col"
    first = start.find(tag)
    last = anchor.find(f"{{*}}to/{tag}")
    if first is None or anchor.get("editAs") == "absolute":
        return
    keeps_size = anchor.get("editAs", "twoCell") != "twoCell" or local_name(anchor) == "anchor"
    end = first if last is None else last
    moved = _moved_pair(int(first.text), int(end.text), shift, keeps_size)
    end.text = str(moved[1])
    first.text = str(moved[0])


def _shape(text: bytes, shift: Shift) -> bytes:
    """Move a note's box or a control in an old drawing. The box of a deleted note goes too."""
    own = re.search(rb"(?<=:%b>)\s*[0-9]+\s*(?=</)" % shift.axis.title().encode(), text)
    distance = None
    if own and re.search(rb"ObjectType=.Note", text):
        line = shift.line(int(own[0]) + 1)
        if line is None:
            return b""
        distance = line - 1 - int(own[0])
        if distance:
            text = b"%b%d%b" % (text[: own.start()], line - 1, text[own.end() :])

    def moved(found: re.Match[bytes]) -> bytes:
        """It lists the left column, the top row, the right and the bottom, each with an offset."""
        old = [int(each) for each in re.findall(rb"-?[0-9]+", found[0])]
        if len(old) != 8:
            return found[0]
        at = 2 if shift.axis == "row" else 0
        new = old.copy()
        if distance is None:
            new[at], new[at + 4] = _moved_pair(old[at], old[at + 4], shift, keeps_size=True)
        else:  # A note's box stays beside its cell.
            new[at] = max(old[at] + distance, 0)
            new[at + 4] += new[at] - old[at]
        return found[0] if new == old else ", ".join(map(str, new)).encode()

    return _ANCHOR.sub(moved, text)
