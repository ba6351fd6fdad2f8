"""Rewriting every formula of a workbook: in cells, rules, tables, names, charts and controls."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

from tillerman.documents.readers.package import attribute
from tillerman.documents.workbooks import formulas
from tillerman.documents.workbooks.areas import Area, areas_in
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.worksheet import Worksheet

RULES = ("conditionalFormatting", "dataValidation")
_FORMULAS = ("{*}formula", "{*}formula1", "{*}formula2", "{*}f")
_CONTROL_ATTRIBUTES = ("linkedCell", "listFillRange", "fmlaLink", "fmlaRange", "fmlaTxbx")
_IN_VML = re.compile(rb"(<\w+:Fmla(?:Link|Range|Txbx|Group|Pict)>)([^<]*)")


@dataclass(frozen=True, slots=True)
class Site:
    """Where a formula is."""

    kind: Literal["cell", "rule", "name", "chart", "pivot table", "other"]
    sheet: int | None = None
    """The sheet that its references are to, unless they name one."""
    area: Area | None = None
    """Its cell, or all that a rule covers. A rule is spelled as for the first of them."""
    label: str = ""


Change = Callable[[str, Site], str]


def rewrite_all(book: Book, change: Change) -> None:
    for sheet in book.sheets.values():
        _in_cells(sheet, change)
        _beside_cells(book, sheet, change)
    for table in book.tables:
        site = Site("rule", table.sheet.index, table.body)
        for each in table.root.iter("{*}calculatedColumnFormula"):
            _in_text(each, change, site)
        for each in table.root.iter("{*}totalsRowFormula"):
            _in_text(each, change, Site("other", table.sheet.index, table.area))
    for name in book.names():
        _in_text(name, change, Site("name", label=name.get("name", "")))
    for chart in book.charts():
        for each in chart.iter("{*}f", "{*}sqref"):
            _in_text(each, change, Site("chart"))
    for index, drawing in book.drawings():
        for shape in book.parts.xml(drawing).iter("{*}sp"):
            _in_attribute(shape, "textlink", change, Site("other", index))
    for source in _pivot_sources(book):
        old = formulas.qualified(source.get("sheet"), source.get("ref"))
        new = change(old, Site("pivot table"))
        source.set("ref", new.rpartition("!")[2])


def _pivot_sources(book: Book) -> Iterator[Any]:
    """The elements by which pivot tables name cells of this workbook."""
    for cache in book.roots(book.main, "pivotCacheDefinition"):
        for source in cache.iter("{*}worksheetSource", "{*}rangeSet"):
            is_external = bool(attribute(source, "id"))
            if source.get("ref") and source.get("sheet") and not is_external:
                yield source


def rules_of(sheet: Worksheet) -> list[Any]:
    return list(sheet.root.iter(*(f"{{*}}{name}" for name in RULES)))


def covered_by(element: Any) -> list[Area]:
    """The cells that a rule or a sparkline is for. Newer kinds have a child for an attribute."""
    return areas_in(element.get("sqref") or element.findtext("{*}sqref") or "")


def _in_cells(sheet: Worksheet, change: Change) -> None:
    texts = {}
    for formula in sheet.formulas():
        site = Site("cell", sheet.index, Area.of_cell(formula.row, formula.column))
        text = change(formula.text, site)
        if text != formula.text:
            texts[formula] = text
    if texts:
        sheet.respell(texts)


def _beside_cells(book: Book, sheet: Worksheet, change: Change) -> None:
    other = Site("other", sheet.index)
    for rule in rules_of(sheet):
        areas = covered_by(rule)
        if areas:
            site = Site("rule", sheet.index, reduce(Area.joined, areas))
            for each in rule.iter(*_FORMULAS):
                _in_text(each, change, site)
            for each in rule.iter("{*}cfvo"):
                _in_attribute(each, "val", change, other)
    for group in sheet.root.iter("{*}sparklineGroup"):
        for each in group.iter("{*}f"):
            _in_text(each, change, other)
    for link in sheet.root.iter("{*}hyperlink"):
        if not attribute(link, "id"):
            _in_attribute(link, "location", change, other)
    for control in [*sheet.root.iter("{*}controlPr"), *book.roots(sheet.part, "ctrlProp")]:
        for name in _CONTROL_ATTRIBUTES:
            _in_attribute(control, name, change, other)

    def in_vml(found: re.Match[bytes]) -> bytes:
        from xml.sax.saxutils import escape, unescape  # It loads urllib and ssl.

        text = unescape(found[2].decode(errors="surrogateescape"))
        changed = change(text, other)
        if changed == text:
            return found[0]
        return found[1] + escape(changed).encode(errors="surrogateescape")

    # Excel writes these drawings as XML that is often not well formed.
    for part in book.parts.related(sheet.part, "vmlDrawing").values():
        if part in book.parts:
            book.parts.write(part, _IN_VML.sub(in_vml, book.parts.read(part)))


def _in_text(element: Any, change: Change, site: Site) -> None:
    if element.text and not len(element):
        element.text = change(element.text, site)


def _in_attribute(element: Any, name: str, change: Change, site: Site) -> None:
    if element.get(name):
        element.set(name, change(element.get(name), site))
