"""Markdown as a deck: the first heading is the title slide, and each later one a slide."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.core.listing import first_few
from tillerman.documents.writers.content import Run, plain
from tillerman.documents.writers.deck import look, measure, template
from tillerman.documents.writers.deck.flow import DoesNotFit, Flow, flowed
from tillerman.documents.writers.deck.frames import Frame
from tillerman.documents.writers.deck.layouts import Layout, layouts_of
from tillerman.documents.writers.deck.outline import (
    Pictures,
    Piece,
    Section,
    Table,
    Text,
    sections_of,
)
from tillerman.documents.writers.deck.shapes import Slide
from tillerman.documents.writers.deck.tables import MOST_COLUMNS

MOST_SLIDES = 300
SMALLEST_TITLE = 14
MOST_NAMED = 10
TOO_MANY = f"A deck can have {MOST_SLIDES} slides at most. Make several."


def write_deck(
    markdown: str, pictures: Mapping[str, bytes], design: bytes | None = None
) -> tuple[bytes, list[str]]:
    """Return the file, and sentences on how it came out. `design` is a PPTX or POTX file."""
    sections = sections_of(markdown)
    if len(sections) > MOST_SLIDES:
        raise ConfigError(TOO_MANY)
    deck = look.default_deck() if design is None else template.opened(design)
    writer = _Writer(deck, pictures)
    template.empty(deck, plain(sections[0].title)[:200])
    writer.write_cover(sections[0])
    for section in sections[1:]:
        writer.write_section(section)
    template.list_notes_master(deck)
    file = io.BytesIO()
    deck.save(file)
    return file.getvalue(), writer.report()


class _Writer:
    def __init__(self, deck: Any, pictures: Mapping[str, bytes]) -> None:
        self._deck = deck
        self._pictures = pictures
        self._layouts = layouts_of(deck)
        self._count = 0
        self._continued: list[str] = []

    def write_cover(self, section: Section) -> None:
        """The first paragraphs are the subtitle, as far as they fit. The rest gets a slide."""
        layout = self._layouts.cover
        slide = self._slide(layout, section.title, section.notes)
        rest = list(section.pieces)
        first = rest[0] if rest else None
        if layout.bodies and isinstance(first, Text) and not first.is_code:
            frame = layout.bodies[0]
            lines: list[Sequence[Run]] = []
            for paragraph in first.paragraphs:
                if paragraph.is_item or not _scale_for([*lines, paragraph.runs], frame):
                    break
                lines.append(paragraph.runs)
            if lines:
                slide.add_lines(lines, frame, _scale_for(lines, frame))
            rest[0] = Text(first.paragraphs[len(lines) :])
            if len(lines) == len(first.paragraphs):
                del rest[0]
        slide.finish()
        if rest:
            self._write_content(Section(section.title, rest), 1)

    def write_section(self, section: Section) -> None:
        if section.pieces:
            self._write_content(section, self._count + 1)
        else:
            self._slide(self._layouts.section, section.title, section.notes).finish()

    def report(self) -> list[str]:
        notes = [f"It has {self._count} slides." if self._count > 1 else "It has 1 slide."]
        if self._continued:
            named = first_few(self._continued, MOST_NAMED)
            notes.append(f"What did not fit on one slide goes on over several: {named}.")
        if self._layouts.content.bodies[0].placeholder is None:
            notes.append("The template has no layout for a title and text, so text boxes are used.")
        return notes

    def _write_content(self, section: Section, first_number: int) -> None:
        name = _named(section.title)
        for piece in section.pieces:
            if isinstance(piece, Table) and len(piece.head) > MOST_COLUMNS:
                raise ConfigError(
                    f"The table in {name} has more than {MOST_COLUMNS} columns. Split it."
                )
        if self._write_columns(section):
            return
        layout = self._layouts.content
        try:
            flow = flowed(section.pieces, layout.bodies[0])
        except DoesNotFit:
            raise ConfigError(
                f"A row of the table in {name} is taller than a slide. Shorten it, or use a list."
            ) from None
        for position, placed in enumerate(flow.slides):
            title = list(section.title)
            if len(flow.slides) > 1:
                title.append(Run(f" ({position + 1}/{len(flow.slides)})"))
            slide = self._slide(layout, title, [] if position else section.notes)
            slide.add_content(placed, layout.bodies[0], flow.scale)
            slide.add_margins(self._count)
            slide.finish()
        if self._count > first_number:
            self._continued.append(f"{name} (slides {first_number}–{self._count})")

    def _write_columns(self, section: Section) -> bool:
        """Put a list and one picture side by side. False if the section does not suit that."""
        flows = _side_by_side(section.pieces, self._layouts.columns)
        if not flows:
            return False
        slide = self._slide(self._layouts.columns, section.title, section.notes)
        for flow, frame in zip(flows, self._layouts.columns.bodies, strict=True):
            slide.add_content(flow.slides[0], frame, flow.scale)
        slide.add_margins(self._count)
        slide.finish()
        return True

    def _slide(self, layout: Layout, title: Sequence[Run], notes: Sequence[str]) -> Slide:
        self._count += 1
        if self._count > MOST_SLIDES:
            raise ConfigError(TOO_MANY)
        scale = _scale_for([title], layout.title)
        if not scale:
            raise ConfigError(f"The heading {_named(title)} is too long for a slide. Shorten it.")
        slide = Slide(self._deck, layout.page, self._pictures)
        if title:
            slide.add_lines([title], layout.title, scale)
        if notes:
            slide.add_notes(notes)
        return slide


def _side_by_side(pieces: Sequence[Piece], layout: Layout) -> list[Flow]:
    """What goes in each column, or nothing unless it is one picture and text that fits beside."""
    texts = [each for each in pieces if isinstance(each, Text) and not each.is_code]
    pictures = [each for each in pieces if isinstance(each, Pictures)]
    if len(pictures) != 1 or len(pictures[0].runs) != 1 or len(texts) != len(pieces) - 1:
        return []
    paragraphs = [paragraph for text in texts for paragraph in text.paragraphs]
    if len(paragraphs) < 2 and sum(len(plain(each.runs)) for each in paragraphs) < 150:
        return []  # A caption, which leaves the picture the whole width.
    columns: list[Piece] = [Text(paragraphs), pictures[0]]
    if pieces[0] is pictures[0]:
        columns.reverse()
    flows = [flowed([piece], frame) for piece, frame in zip(columns, layout.bodies, strict=True)]
    if any(len(flow.slides) > 1 for flow in flows):
        return []
    return flows


def _scale_for(paragraphs: Sequence[Sequence[Run]], frame: Frame) -> float:
    """The largest scale at which a title or a subtitle fits, or 0 if it would be too small."""
    level = frame.levels[0]
    width = frame.text_width - level.margin
    smaller = range(int(level.size / frame.unit) - 1, SMALLEST_TITLE - 1, -1)
    for size in (level.size, *(each * frame.unit for each in smaller)):
        scale = size / level.size
        lines = [len(measure.line_starts(runs, width / size, level.breadth)) for runs in paragraphs]
        height = sum(level.height(count, scale) for count in lines)
        # A box may be lower than one line of its own text, which is then meant to stand out of it.
        if sum(lines) == 1 or height <= frame.box.height - frame.padding:
            return scale
    return 0


def _named(title: Sequence[Run]) -> str:
    text = plain(title)
    if len(text) > 60:
        text = f"{text[:60].rstrip()}…"
    return f"“{text}”"
