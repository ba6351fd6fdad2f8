"""A run of paragraphs as one string, with the XML that each stretch of it comes from."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tillerman.documents.quoting import SPACES, UNEVEN, UNSEEN, Folded, evened

END = "\n"
"""Ends a paragraph."""
BREAK = "\v"
"""Ends a line within a paragraph."""
ROW = "\u2029"
"""Stands before and after a row of a table."""
CELL = "\ufdd0"
"""Stands where Markdown has a table's bar. It also ends the last paragraph of a cell."""
NOTES = "".join(map(chr, range(0xFDD1, 0xFDF0)))
"""The marks of footnotes. A story has only the first, and a quote one for each label."""
NOTE = NOTES[0]
BLANK = f"{SPACES}\t{UNSEEN}{NOTES}"
_OFF_THE_LINE = "¹²³" + "".join(
    map(chr, [*range(0x2B0, 0x2E5), *range(0x1D2C, 0x20A0), 0x2C7C, 0x2C7D])
)
LEVEL = {
    ord(each): unicodedata.normalize("NFKC", each)
    for each in _OFF_THE_LINE
    if unicodedata.decomposition(each).startswith(("<super>", "<sub>"))
}
"""Puts on the line the letters by which a reading shows raised and lowered text."""
_WHITE = f"{SPACES}\t{END}{BREAK}{ROW}"
_UNEVEN = re.compile(
    f"(?P<white>[{_WHITE}][{_WHITE}{UNSEEN}{NOTES}]*[{_WHITE}]|[\t{END}{BREAK}{ROW}]"
    f"|(?<={CELL})[{SPACES}]|[{SPACES}](?={CELL}))|[{NOTES}]|{UNEVEN}"
)
_NOT_STRUCTURE = dict.fromkeys(map(ord, f"\r{END}{ROW}{CELL}{NOTES}"), " ")


def folded(text: str) -> Folded:
    """Fold a document's text, of which Markdown shows no tabs, empty paragraphs or padding."""
    return Folded(text.translate(LEVEL), _UNEVEN, _evened)


def _evened(uneven: re.Match[str]) -> str:
    if uneven[0] in NOTES:
        return ""
    if not uneven["white"]:
        return evened(uneven)
    around = uneven.string[max(uneven.start() - 1, 0) : uneven.end() + 1]
    if CELL in around and ROW not in around:
        return ""
    return " "


def as_text(text: str | None) -> str:
    """A run's text, in which nothing is taken for the structure of a story."""
    return (text or "").translate(_NOT_STRUCTURE)


@dataclass(eq=False, slots=True)
class Field:
    """A field of Word's, such as a page number. Its result is from `start` to `end`."""

    start: int
    end: int = -1
    code: str = ""
    elements: list[Any] = field(default_factory=list)
    """Its marks and its code, or the one element of a simple field."""

    @property
    def kind(self) -> str:
        return next(iter(self.code.upper().split()), "")


@dataclass(frozen=True, slots=True)
class Piece:
    start: int
    text: str
    element: Any = None
    """What holds the text, or the paragraph that it ends. The edge of a table has nothing."""
    is_end: bool = False
    fields: tuple[Field, ...] = ()

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_text(self) -> bool:
        return self.element is not None and not self.is_end


@dataclass(frozen=True, slots=True)
class Role:
    """What kind of paragraph one is."""

    style: str = ""
    heading: int = 0
    label: str = ""
    """The shape of its automatic number or bullet, as `markup.shape_of` gives it."""
    list_id: str = ""
    level: int = 0
    next_style: str | None = None
    """The style of a paragraph that is typed after it, if that is another. "" is the default."""


@dataclass(frozen=True, slots=True)
class Paragraph:
    start: int
    end: int
    """Where the character that ends it is."""
    element: Any
    box: Any
    """The cell, the shape or the part that it is in."""
    role: Role
    is_blank: bool


@dataclass(frozen=True, slots=True)
class Row:
    start: int
    end: int
    element: Any
    cells: list[Paragraph | None]
    """The first paragraph in each column. One that is merged into its neighbour has none."""


class Story:
    """The body, a header, a footnote, a text box or a slide. Tracked changes read as accepted."""

    def __init__(self, place: str, takes_comments: bool = False, slide: int = 0) -> None:
        self.place = place
        """Where it is, as in "on slide 2"."""
        self.takes_comments = takes_comments
        self.slide = slide
        self.pieces = [Piece(0, END)]
        self.paragraphs: list[Paragraph] = []
        self.rows: list[Row] = []
        self.twins: list[Story] = []
        """Copies that read as one with it, such as a text box's for older programs."""

    @property
    def length(self) -> int:
        return self.pieces[-1].end

    @cached_property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @cached_property
    def folded(self) -> Folded:
        return folded(self.text)

    def add(self, text: str, element: Any = None, fields: tuple[Field, ...] = ()) -> None:
        if text:
            self.pieces.append(Piece(self.length, text, element, fields=fields))

    def end_paragraph(self, start: int, element: Any, box: Any, role: Role) -> None:
        is_blank = start == self.length and element.find(".//{*}r/*") is None
        self.paragraphs.append(Paragraph(start, self.length, element, box, role, is_blank))
        self.pieces.append(Piece(self.length, END, element, is_end=True))

    def end_cell(self) -> None:
        if self.pieces[-1].is_end and self.pieces[-1].text == END:
            self.pieces[-1] = replace(self.pieces[-1], text=CELL)
        else:
            self.add(CELL)

    def index_at(self, position: int) -> int:
        return bisect_right(self.pieces, position, key=lambda piece: piece.start) - 1

    def between(self, start: int, end: int) -> list[Piece]:
        """The pieces that have some of this stretch."""
        if start >= end:
            return []
        return self.pieces[self.index_at(start) : self.index_at(end - 1) + 1]

    def number_at(self, position: int) -> int:
        """The index of the paragraph that a position is in, or else of the next one."""
        index = bisect_left(self.paragraphs, position, key=lambda paragraph: paragraph.end)
        return min(index, len(self.paragraphs) - 1)

    def paragraph_at(self, position: int) -> Paragraph:
        return self.paragraphs[self.number_at(position)]

    def row_around(self, start: int, end: int) -> Row | None:
        """The innermost row that holds this stretch."""
        return next((row for row in self.rows if row.start <= start and end <= row.end), None)

    def is_empty(self, start: int, end: int) -> bool:
        return not self.text[start:end].strip(BLANK + BREAK)

    def starts_paragraph(self, position: int) -> bool:
        return self.is_empty(self.paragraph_at(position).start, position)

    def ends_paragraph(self, position: int) -> bool:
        return self.is_empty(position, self.paragraph_at(position).end)

    def shown(self, start: int, end: int) -> str:
        """A stretch as a model can quote it."""
        text = self.text[max(start, 0) : end].replace(CELL, " | ")
        text = re.sub(f"[{NOTES}]", "", text)
        return re.sub(f" *[{END}{BREAK}{ROW}]+ *", "\n", text).strip()
