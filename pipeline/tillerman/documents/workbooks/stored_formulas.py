"""The formulas of a row, as its XML stores them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tillerman.documents.tables.sheet import column_number
from tillerman.documents.workbooks.areas import Area
from tillerman.documents.workbooks.cells import formula_in, saved_in
from tillerman.documents.xml_names import TRUE

_USUAL = re.compile(
    r"""<c r="([A-Z]+)[0-9]+"(?: s="[0-9]+")?(?: t="(\w+)")?>"""
    r"""<f(?: t="shared"(?: ref="[\w:]+")? si="([0-9]+)")?(?:/>|>([^<&\r]*)</f>)"""
    r"""(?:<v>([^<&\r]*)</v>)?</c>"""
)


class Formula(NamedTuple):
    """A cell's formula, spelled out even if the file shares it between cells."""

    row: int
    column: int
    text: str
    kind: str
    """The type of its saved value, as the cell's `t` gives it."""
    saved: str | None
    group: str | None = None
    """The `si` of a shared formula."""
    fills: Area | None = None
    """The cells that an array formula or a what-if table gives values to."""
    is_marked: bool = False
    """True if the file says that it is still to be calculated."""


def from_bytes(number: int, row: bytes) -> list[Formula]:
    """The formulas that are stored in the usual way. This is five times as quick as parsing."""
    found = (each.groups() for each in _USUAL.finditer(row.decode()))
    return [
        Formula(number, column_number(letters), text or "", kind or "n", saved, group)
        for letters, kind, group, text, saved in found
    ]


def from_cells(number: int, cells: Mapping[int, Any]) -> Iterator[Formula]:
    for column, cell in cells.items():
        element = formula_in(cell)
        if element is None:
            continue
        sort = element.get("t")
        group = element.get("si") if sort == "shared" else None
        fills = None
        if sort in ("array", "dataTable"):
            fills = Area.parse(element.get("ref", "")) or Area.of_cell(number, column)
        is_marked = element.get("ca") in TRUE
        yield Formula(number, column, element.text or "", *saved_in(cell), group, fills, is_marked)


def spell_out(element: Any, text: str) -> None:
    """Give an `f` element a text of its own."""
    element.text = text
    if element.get("t") == "shared":
        for name in ("t", "si", "ref"):
            element.attrib.pop(name, None)
