"""What is done to a story, in terms that hold for documents and for decks."""

from dataclasses import dataclass, field

from tillerman.documents.editors.text.markup import Words
from tillerman.documents.editors.text.story import Paragraph, Row


@dataclass(frozen=True, slots=True)
class Replacement:
    """New words for a stretch. A paragraph's end in it joins, and one in the words splits."""

    start: int
    end: int
    words: Words
    lacks: int = 0
    """The emphasis that the words do not take from their neighbours."""
    drops_notes: bool = False
    """True if the model has quoted the marks of footnotes that are in the stretch."""


@dataclass(frozen=True, slots=True)
class Emphasis:
    start: int
    end: int
    emphasis: int


@dataclass(frozen=True, slots=True)
class Look:
    """How a new paragraph is formatted: as `model` is, unless it has a `style`."""

    model: Paragraph
    style: str | None = None
    level: int | None = None
    """Its level in the model's list, if that is not the model's."""
    is_numbered: bool = False
    """True if the document makes the paragraph's bullet or number."""
    gains: int = 0
    lacks: int = 0


@dataclass(frozen=True, slots=True)
class NewParagraphs:
    beside: Paragraph
    is_before: bool
    paragraphs: list[tuple[Words, Look]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ParagraphRemoval:
    paragraph: Paragraph


@dataclass(frozen=True, slots=True)
class NewRows:
    beside: Row
    is_before: bool
    model: Row
    rows: list[list[Words]]
    """The words of each of the model's cells that has a paragraph."""
    lacks: int = 0


@dataclass(frozen=True, slots=True)
class RowRemoval:
    row: Row


@dataclass(frozen=True, slots=True)
class Remark:
    """Tells of something that the new wording may ask for, and that is not done."""

    text: str


Step = Remark | Replacement | Emphasis | NewParagraphs | ParagraphRemoval | NewRows | RowRemoval
