"""Fitting a section's content into a frame: a little smaller, or else over several slides."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tillerman.documents.writers.content import plain
from tillerman.documents.writers.deck import measure
from tillerman.documents.writers.deck.frames import Frame
from tillerman.documents.writers.deck.outline import Paragraph, Pictures, Piece, Table, Text
from tillerman.documents.writers.deck.tables import grid_of

READABLE_SIZE = 17
PICTURE_SHARE = 0.55
"""The least of a frame's height that pictures get. They also get what the rest leaves."""


class DoesNotFit(Exception):
    """A row of a table, or a line of text, is taller than the frame."""


@dataclass(frozen=True, slots=True)
class Placed:
    """The paragraphs or rows of a piece that are on one slide."""

    piece: Piece
    units: range
    height: float


@dataclass(frozen=True, slots=True)
class Flow:
    slides: Sequence[Sequence[Placed]]
    scale: float


@dataclass(frozen=True, slots=True)
class _Unit:
    """A paragraph, a row of a table or a row of pictures."""

    piece: Piece
    index: int
    height: float
    overhead: float
    """What its piece takes on each slide that it is on, such as a table's head."""
    leads_on: bool = False
    """True if it should be on the same slide as the next unit."""


def flowed(pieces: Sequence[Piece], frame: Frame) -> Flow:
    """The largest text that needs the fewest slides, spread evenly. Raises `DoesNotFit`."""
    smallest = max(min(READABLE_SIZE * frame.unit / frame.levels[0].size, 0.85), 0.5)
    room = frame.box.height
    scales = [1 - (1 - smallest) * step / 4 for step in range(5)]
    fitting = {}
    for scale in scales:
        units = [unit for piece in pieces for unit in _units(piece, frame, scale)]
        if all(unit.height + unit.overhead <= room for unit in units):
            fitting[scale] = units
            if len(_paged(units, room, frame.gap)) == 1:
                break
    if not fitting:
        raise DoesNotFit
    scale = min(fitting, key=lambda each: len(_paged(fitting[each], room, frame.gap)))
    units = fitting[scale]
    slides = _paged(units, room, frame.gap)
    for percent in range(95, 45, -5):
        evener = _paged(units, room * percent / 100, frame.gap)
        if len(evener) == len(slides):
            slides = evener
    return Flow([_placed(each) for each in slides], scale)


def indents(paragraph: Paragraph, frame: Frame, scale: float) -> tuple[float, float]:
    """A paragraph's left margin, and how far its bullet or number hangs out of that."""
    level = frame.levels[paragraph.depth]
    margin = level.margin
    hanging = level.hanging
    if not level.has_bullet or hanging <= 0:
        hanging = frame.levels[0].size
        margin = hanging * (paragraph.depth + 1)
    margin += 0.7 * level.size * scale * paragraph.numbers_above
    if paragraph.number is not None:
        needed = level.size * scale * (0.6 * max(len(str(paragraph.number)), 2) + 0.5)
        margin += max(needed - hanging, 0)
        hanging = max(needed, hanging)
    if not paragraph.is_item:
        margin = max(margin - hanging, 0)
        hanging = 0
    if paragraph.is_quote:
        margin += 2 * frame.gap
    return margin, hanging


def code_size(code: Text, frame: Frame, scale: float) -> float:
    """The size of code: small enough for its longest line, as far as that stays readable."""
    longest = max(measure.widest(each.runs, 1, "") for each in code.paragraphs)
    fitting = (frame.text_width - 2 * frame.gap) / max(longest, 1)
    return max(math.floor(min(READABLE_SIZE * scale, fitting / frame.unit)), 11) * frame.unit


def _units(piece: Piece, frame: Frame, scale: float) -> Iterator[_Unit]:
    if isinstance(piece, Pictures):
        yield _Unit(piece, 0, PICTURE_SHARE * frame.box.height, 0)
    elif isinstance(piece, Table):
        head, *rows = grid_of(piece, frame, scale).heights
        for index, height in enumerate(rows or [0]):
            yield _Unit(piece, index, height, head)
    else:
        yield from _text_units(piece, frame, scale)


def _text_units(text: Text, frame: Frame, scale: float) -> Iterator[_Unit]:
    overhead = 2 * frame.gap if text.is_code else frame.padding
    size = code_size(text, frame, scale) if text.is_code else 0
    paragraphs = []
    heights = []
    for paragraph in text.paragraphs:
        level = frame.levels[paragraph.depth]
        if text.is_code:
            width = frame.text_width - 2 * frame.gap
            starts = measure.line_starts(paragraph.runs, width / size, 1)
            line = size * measure.LINE_HEIGHT
            around = 0.0
        else:
            width = frame.text_width - indents(paragraph, frame, scale)[0]
            starts = measure.line_starts(paragraph.runs, width / level.size / scale, level.breadth)
            around = level.height(0, scale)
            line = level.height(1, scale) - around
        most = max(int((frame.box.height - overhead - around) / max(line, 1)), 1)
        for part, lines in _cut(paragraph, starts, most):
            paragraphs.append(part)
            heights.append(around + lines * line)
    piece = Text(paragraphs, text.is_code)
    for index, paragraph in enumerate(paragraphs):
        following = paragraphs[index + 1 : index + 2]
        leads_on = not text.is_code and _introduces(paragraph, following)
        yield _Unit(piece, index, heights[index], overhead, leads_on)


def _introduces(paragraph: Paragraph, following: Sequence[Paragraph]) -> bool:
    """True for a paragraph above a list, a table or the like, and for an item above deeper ones."""
    if not following:
        return not paragraph.is_item
    return following[0].depth > paragraph.depth or (following[0].is_item and not paragraph.is_item)


def _cut(paragraph: Paragraph, starts: list[int], most: int) -> Iterator[tuple[Paragraph, int]]:
    """A paragraph in parts of at most so many lines, each with its number of lines."""
    ends = [*starts[1:], len(plain(paragraph.runs))]
    for first in range(0, len(starts), most):
        lines = min(most, len(starts) - first)
        runs = measure.between(paragraph.runs, starts[first], ends[first + lines - 1])
        if first:
            yield replace(paragraph, runs=runs, has_bullet=False, number=None), lines
        else:
            yield replace(paragraph, runs=runs), lines


def _paged(units: Sequence[_Unit], room: float, gap: float) -> list[list[_Unit]]:
    slides: list[list[_Unit]] = [[]]
    for unit in units:
        slide = slides[-1]
        if not slide or _height([*slide, unit], gap) <= room:
            slide.append(unit)
            continue
        moved = [unit]
        while len(slide) > 1 and slide[-1].leads_on and _height([slide[-1], *moved], gap) <= room:
            moved.insert(0, slide.pop())
        slides.append(moved)
    return slides


def _height(units: Sequence[_Unit], gap: float) -> float:
    placed = _placed(units)
    return sum(each.height for each in placed) + gap * (len(placed) - 1)


def _placed(units: Sequence[_Unit]) -> list[Placed]:
    placed: list[Placed] = []
    for unit in units:
        start = unit.index
        height = unit.overhead
        if placed and placed[-1].piece is unit.piece:
            so_far = placed.pop()
            start = so_far.units.start
            height = so_far.height
        placed.append(Placed(unit.piece, range(start, unit.index + 1), height + unit.height))
    return placed
