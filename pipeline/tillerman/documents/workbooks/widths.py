"""The widths of a sheet's columns."""

import copy
from itertools import pairwise

from lxml import etree

from tillerman.documents.workbooks.areas import LAST_COLUMN
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.xml_names import sibling_tag


def set_width(sheet: Worksheet, columns: range, width: float) -> None:
    """Set the width, in characters. Each column gets a `col` of its own, and keeps its format."""
    listing = sheet.root.find("{*}cols")
    if listing is None:
        listing = etree.Element(sibling_tag(sheet.root, "cols"))
        sheet.root.find("{*}sheetData").addprevious(listing)
    covering = {}
    edges = {*columns, columns.stop}
    for each in listing.iterchildren("{*}col"):
        covered = range(int(each.get("min")), min(int(each.get("max")), LAST_COLUMN) + 1)
        covering.update(dict.fromkeys(covered, each))
        edges |= {covered.start, covered.stop}
    spans = []
    for first, beyond in pairwise(sorted(edges)):
        if first in covering:
            span = copy.deepcopy(covering[first])
        elif first in columns:
            span = etree.Element(sibling_tag(listing, "col"))
        else:
            continue
        span.attrib.update({"min": str(first), "max": str(beyond - 1)})
        if first in columns:
            span.attrib.update({"width": f"{width:g}", "customWidth": "1"})
            span.attrib.pop("bestFit", None)
        spans.append(span)
    listing[:] = spans
