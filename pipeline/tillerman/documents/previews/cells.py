"""A table's cells as they are displayed, and how they travel from the child. It imports little."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from typing import Literal, NamedTuple

Align = Literal["left", "center", "right"]
Place = tuple[int, int]
"""A row and a column, counted from 1."""


@dataclass(frozen=True, slots=True)
class Look:
    align: Align = "left"
    is_figure: bool = False
    """True for a number or a date, which must be seen whole."""
    is_bold: bool = False
    is_italic: bool = False
    ink: str = ""
    """As "#rrggbb", like `fill`. Empty is automatic."""
    fill: str = ""


PLAIN = Look()
FIGURE = Look("right", is_figure=True)


class ShownCell(NamedTuple):
    text: str
    look: Look = PLAIN


@dataclass(slots=True)
class ShownSheet:
    name: str = ""
    rows: dict[int, dict[int, ShownCell]] = field(default_factory=dict)
    """The filled cells that are in sight, by row and column."""
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    merged: Sequence[Sequence[int]] = ()
    """Each is a top row, a left column, a bottom row and a right column."""
    has_drawings: bool = False
    """True if charts, pictures or shapes lie over its cells."""
    is_cut: bool = False
    """True if the file has more rows than these."""


def encoded(sheets: Sequence[ShownSheet]) -> bytes:
    """A line of JSON for each sheet, look and row: a whole file's would hold up other threads."""
    return "\n".join(json.dumps(line) for line in _lines(sheets)).encode()


def _lines(sheets: Sequence[ShownSheet]) -> Iterator[list[object]]:
    looks: dict[Look, int] = {}
    for sheet in sheets:
        about = {name: getattr(sheet, name) for name in sheet.__match_args__ if name != "rows"}
        yield ["sheet", about]
        for number, row in sheet.rows.items():
            for cell in row.values():
                if cell.look not in looks:
                    looks[cell.look] = len(looks)
                    yield ["look", astuple(cell.look)]
            yield ["row", number, [(at, cell.text, looks[cell.look]) for at, cell in row.items()]]


def decoded(body: bytes) -> list[ShownSheet]:
    sheets: list[ShownSheet] = []
    looks: list[Look] = []
    for line in body.splitlines():
        match json.loads(line):
            case ["sheet", about]:
                sheets.append(ShownSheet(**about))
            case ["look", values]:
                looks.append(Look(*values))
            case ["row", number, cells]:
                row = {at: ShownCell(text, looks[look]) for at, text, look in cells}
                sheets[-1].rows[number] = row
    return sheets
