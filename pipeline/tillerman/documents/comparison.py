"""What differs between two versions of a workbook, a document or a deck.

The counts are always whole. The lists of cells, paragraphs and slides are bounded, and `is_cut`
says when one has been. Positions count from 1, in the newer version unless a thing was removed.
"""

import json
from dataclasses import asdict, dataclass, field, is_dataclass
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from tillerman.core.codec import to_json
from tillerman.core.listing import listed
from tillerman.documents.comparing import wording
from tillerman.documents.comparing.features import TRACKED_CHANGES, phrases
from tillerman.documents.tables.sheet import address

MOST_NEIGHBOURS = 12
"""The unchanged cells that are given with a changed row, from the left."""
Kind = Literal["workbook", "document", "deck"]
Change = Literal["added", "removed", "changed"]
CellKind = Literal["typed", "result", "added", "removed", "format", "same"]
Place = Literal["body", "header", "footer", "footnote", "endnote", "comment", "slide", "notes"]


@dataclass(frozen=True, slots=True)
class Words:
    """A stretch of a paragraph. The middle of a long one is left out, with an ellipsis."""

    kind: Literal["same", "removed", "added"]
    text: str


@dataclass(frozen=True, slots=True)
class ParagraphChange:
    change: Change
    place: Place
    number: int
    """Its position among the paragraphs of its body, header, note, comment or slide."""
    words: tuple[Words, ...]
    """The text as it reads with all tracked changes accepted."""
    label: str = ""
    """Which one of its place: a note's number, a comment's author, or "first page"."""
    cell: tuple[int, ...] = ()
    """In a table, the number of the table, the row and the column."""
    is_in_text_box: bool = False
    is_tracked: bool = False
    """True if the change is all made of tracked changes, which a reader can still reject."""
    is_reformatted: bool = False
    """True if the paragraph, or words that have stayed, look different."""
    heading: str = ""
    """The nearest heading above it in a document's body. Empty for a heading itself."""


@dataclass(frozen=True, slots=True)
class CellChange:
    """A cell of a changed row. Its values are text, with dates as in ISO 8601.

    It is `typed` if its value or formula was replaced, and a `result` if its formula has stayed
    or has only followed the rows. It is `added` or `removed` with its whole row or column, and
    `same` if it is there only to show the row, or the sheet's headings.
    """

    kind: CellKind
    row: int
    column: int
    old: str = ""
    new: str = ""
    old_formula: str = ""
    new_formula: str = ""
    old_shown: str = ""
    new_shown: str = ""
    """A number in its cell's format, with more digits if the change would not show. Else empty."""
    label: str = ""
    """For a `result`, the text directly to its left or above it, if there is any."""

    @property
    def address(self) -> str:
        return address(self.row, self.column)


@dataclass(frozen=True, slots=True)
class Band:
    """Neighbouring rows or columns that were added or removed."""

    change: Literal["added", "removed"]
    of: Literal["row", "column"]
    first: int
    count: int


@dataclass(frozen=True, slots=True)
class SheetChange:
    change: Change
    name: str
    old_name: str = ""
    """Empty unless the sheet was renamed."""
    bands: tuple[Band, ...] = ()
    cells: tuple[CellChange, ...] = ()
    rows_added: int = 0
    rows_removed: int = 0
    columns_added: int = 0
    columns_removed: int = 0
    typed: int = 0
    results: int = 0
    """A formula that has only lost its saved value is not among these, but in `lost`."""
    reformatted: int = 0
    unadjusted: int = 0
    """Formulas that read as before, although the cells that they referred to have moved."""
    is_reordered: bool = False
    """True if it has the same rows in another order, as after sorting."""
    other: tuple[str, ...] = ()
    """What else of the sheet differs, such as "column widths" or "charts"."""

    @property
    def summary(self) -> str:
        """Such as "6 rows added, 1 cell changed, 2 figures recalculated"."""
        return wording.sheet_summary(self)


@dataclass(frozen=True, slots=True)
class NewError:
    """A cell that now shows an error such as #REF!, or has one in its formula."""

    sheet: str
    address: str
    error: str


@dataclass(frozen=True, slots=True)
class SlideChange:
    change: Change
    number: int
    title: str = ""
    old_number: int = 0
    """Where a changed slide was before."""
    is_moved: bool = False
    """True if it was moved, and not just pushed along by other slides."""
    paragraphs: tuple[ParagraphChange, ...] = ()
    other: tuple[str, ...] = ()
    """What else of the slide differs, such as "shapes" or "animations"."""


@dataclass(frozen=True, slots=True)
class Comparison:
    kind: Kind
    lost: dict[str, int] = field(default_factory=dict)
    """By the keys in `comparing.features`."""
    gained: dict[str, int] = field(default_factory=dict)
    sheets: tuple[SheetChange, ...] = ()
    errors: tuple[NewError, ...] = ()
    error_count: int = 0
    paragraphs: tuple[ParagraphChange, ...] = ()
    paragraph_count: int = 0
    """Those of comments are in `paragraphs`, but are not counted."""
    slides: tuple[SlideChange, ...] = ()
    slide_count: int = 0
    other: tuple[str, ...] = ()
    """What else of the whole file differs, such as "styles" or "page layout"."""
    is_cut: bool = False

    @property
    def losses(self) -> str:
        """Such as "1 text box and 6 sparklines". Empty if nothing was lost."""
        return listed(phrases(self.lost))

    @property
    def gains(self) -> str:
        """What is new, less the comments and tracked changes that are listed with their words."""
        gained = dict(self.gained)
        if any(each.change == "added" for each in self.comments):
            gained.pop("comments", None)
        if any(each.is_tracked for each in self.paragraphs):
            gained.pop(TRACKED_CHANGES, None)
        return listed(phrases(gained, are_gained=True))

    @property
    def comments(self) -> list[ParagraphChange]:
        return [each for each in self.paragraphs if each.place == "comment"]

    @property
    def is_same(self) -> bool:
        return self == Comparison(self.kind)

    @property
    def is_all(self) -> bool:
        """True if nothing was lost, and each difference is listed with its old and new content."""
        paragraphs = [*self.paragraphs]
        for slide in self.slides:
            paragraphs += slide.paragraphs
        return not (
            self.lost
            or self.other
            or self.is_cut
            or any(sheet.other or sheet.reformatted for sheet in self.sheets)
            or any(slide.other for slide in self.slides)
            or any(paragraph.is_reformatted for paragraph in paragraphs)
        )

    def text(self, limit: int = 4000) -> str:
        """The changes in plain lines, of at most `limit` characters. Details are dropped first."""
        return wording.text(self, limit)

    def to_json(self) -> str:
        return to_json(asdict(self))

    @staticmethod
    def from_json(text: str | bytes) -> "Comparison":
        comparison: Comparison = _rebuilt(Comparison, json.loads(text))
        return comparison


_field_types = cache(get_type_hints)


def _rebuilt(kind: Any, value: Any) -> Any:
    """The value of that type which JSON has made into dicts and lists."""
    if get_origin(kind) is tuple:
        return tuple(_rebuilt(get_args(kind)[0], each) for each in value)
    if isinstance(kind, type) and is_dataclass(kind):
        types = _field_types(kind)
        return kind(**{name: _rebuilt(types[name], each) for name, each in value.items()})
    return value
