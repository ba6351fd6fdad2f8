"""What a file can lose, by the keys of `Comparison.lost` and `Edited.removed`.

Each feature is counted over the whole file, and a loss is a fall in that count. An editor that
takes XML away learns what it held from `census.features_in(element)`. Only the cells of a sheet
are counted in another way, as the first keys below say.
"""

from collections.abc import Mapping

FORMULAS = "formulas"
"""Cells with an `f` element, be it shared, an array's or plain."""
SAVED_VALUES = "saved values"
"""Formulas that stay and lose their value. One that goes with its value is only in `FORMULAS`."""
SPILLS = "spilling formulas"
"""Cells with a `cm` attribute."""
RICH_TEXT = "rich text"
"""Shared and inline strings with formatted runs. A shared one counts even if no cell uses it."""
TRACKED_CHANGES = "tracked changes"
SHEETS = "sheets"
OTHER_PARTS = "other parts"
"""Parts of a kind that has no key of its own, and parts that are referred to but missing."""

_PHRASES = {
    SHEETS: ("1 sheet", "{} sheets"),
    "slides": ("1 slide", "{} slides"),
    "macros": ("its macros", "its macros"),
    "charts": ("1 chart", "{} charts"),
    "pivot tables": ("1 pivot table", "{} pivot tables"),
    "tables": ("1 table", "{} tables"),
    "pictures": ("1 picture", "{} pictures"),
    "text boxes": ("1 text box", "{} text boxes"),
    "shapes": ("1 shape", "{} shapes"),
    "diagrams": ("1 SmartArt diagram", "{} SmartArt diagrams"),
    "sparklines": ("1 sparkline", "{} sparklines"),
    "slicers": ("1 slicer", "{} slicers"),
    "controls": ("1 button or form control", "{} buttons or form controls"),
    "embedded files": ("1 embedded file", "{} embedded files"),
    "recordings": ("1 video or sound", "{} videos or sounds"),
    "equations": ("1 equation", "{} equations"),
    "comments": ("1 comment", "{} comments"),
    "threaded comments": ("1 threaded comment", "{} threaded comments"),
    TRACKED_CHANGES: ("1 tracked change", "{} tracked changes"),
    "footnotes": ("1 footnote", "{} footnotes"),
    "endnotes": ("1 endnote", "{} endnotes"),
    "speaker notes": ("the speaker notes of 1 slide", "the speaker notes of {} slides"),
    "headers": ("1 page header", "{} page headers"),
    "footers": ("1 page footer", "{} page footers"),
    "animations": ("1 animation", "{} animations"),
    "transitions": ("1 slide transition", "{} slide transitions"),
    "layouts": ("1 slide layout", "{} slide layouts"),
    "links": ("1 link", "{} links"),
    "fields": ("1 automatic or form field", "{} automatic or form fields"),
    "content controls": ("1 fill-in field", "{} fill-in fields"),
    "bookmarks": ("1 bookmark", "{} bookmarks"),
    "sections": ("1 section break", "{} section breaks"),
    "validations": ("1 drop-down list or entry rule", "{} drop-down lists or entry rules"),
    "conditional formats": ("1 conditional format", "{} conditional formats"),
    "merged cells": ("1 merging of cells", "{} mergings of cells"),
    "names": ("1 named range", "{} named ranges"),
    "filters": ("1 filter", "{} filters"),
    "frozen panes": ("the frozen headings of 1 sheet", "the frozen headings of {} sheets"),
    "page breaks": ("1 page break", "{} page breaks"),
    "protections": ("1 protection against changes", "{} protections against changes"),
    "linked workbooks": ("1 link to another workbook", "{} links to other workbooks"),
    "connections": ("1 data connection", "{} data connections"),
    "signatures": ("1 digital signature", "{} digital signatures"),
    FORMULAS: ("1 formula", "{} formulas"),
    SPILLS: ("the spilling of 1 formula", "the spilling of {} formulas"),
    SAVED_VALUES: ("the saved value of 1 formula", "the saved values of {} formulas"),
    RICH_TEXT: ("the formatting within 1 cell's text", "the formatting within {} cells' texts"),
    "properties": ("1 custom property", "{} custom properties"),
    "printer settings": ("its printer settings", "its printer settings"),
    "custom data": ("data that other programs keep in it", "data that other programs keep in it"),
    OTHER_PARTS: ("1 part of another kind", "{} parts of other kinds"),
}
_AS_GAINED = {
    **_PHRASES,
    SAVED_VALUES: (
        "the result of 1 formula that had not been calculated before",
        "the results of {} formulas that had not been calculated before",
    ),
}
KEYS = tuple(_PHRASES)
"""All keys, in the order in which they are told."""


def phrases(counts: Mapping[str, int], are_gained: bool = False) -> list[str]:
    """A phrase for each feature that is counted, such as "6 sparklines"."""
    found = []
    wording = _AS_GAINED if are_gained else _PHRASES
    for key, (one, many) in wording.items():
        count = counts.get(key, 0)
        if count == 1:
            found.append(one)
        elif count > 1:
            found.append(many.format(f"{count:,}"))
    return found
