"""What a preview shows: pages, a grid or text. It is made on a thread, and then only drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtGui import QImage

from tillerman.documents.previewing import Box
from tillerman.documents.previews.cells import Place, ShownCell, ShownSheet
from tillerman.system.cancellation import CancellationToken
from tillerman_desktop.transcript.rows import Row, TextRow

Draw = Callable[[Mapping[int, int], CancellationToken], Sequence[QImage]]
"""Takes the width in pixels of each page that is wanted, by its position. It blocks."""


@dataclass(frozen=True, slots=True)
class Pages:
    sizes: Sequence[tuple[float, float]]
    draw: Draw
    are_slides: bool = False
    natural_width: int = 0
    """Set for a picture, which is shown whole and no wider than this."""
    has_text: bool = False
    """True for a document's pages, whose text can be shown instead."""
    marks: Sequence[Box] = ()
    first: int = 1
    """The number of the page to open at."""
    is_approximate: bool = False
    lacks_linked: bool = False
    """True if pictures that lie in other files are missing."""

    @property
    def is_marked(self) -> bool:
        return bool(self.marks)


@dataclass(frozen=True, slots=True)
class Table:
    """A sheet, with what laying it out needs."""

    sheet: ShownSheet
    rows: Sequence[int]
    """The numbers of the rows that are shown, as `columns` has those of the columns."""
    columns: Sequence[int]
    widest: Mapping[int, Sequence[ShownCell]]
    """For each column, the few cells that decide its width."""
    headings: Sequence[Place]
    """The texts that have a row to themselves, and so may run on over the next columns."""
    marks: frozenset[Place] = frozenset()


@dataclass(frozen=True, slots=True)
class Grid:
    tables: Sequence[Table]

    @property
    def is_marked(self) -> bool:
        return any(table.marks for table in self.tables)


@dataclass(frozen=True, slots=True)
class Text:
    rows: Sequence[Row]
    remark: str = ""

    @property
    def is_marked(self) -> bool:
        return any(isinstance(row, TextRow) and row.marked for row in self.rows)


Content = Pages | Grid | Text


@dataclass(frozen=True, slots=True)
class Sought:
    """What to mark in a file: quotes from a passage, which is on `page` if that is known."""

    quotes: Sequence[str] = ()
    passage: str = ""
    page: int | None = None
