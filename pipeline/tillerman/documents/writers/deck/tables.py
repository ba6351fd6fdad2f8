"""A table on a slide: the sizes that its text needs, and its shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pptx.oxml.ns import qn

from tillerman.documents.writers.content import Block, Run, plain
from tillerman.documents.writers.deck import measure
from tillerman.documents.writers.deck.frames import EMU, Box, Frame, element, fill
from tillerman.documents.writers.deck.outline import Table
from tillerman.documents.writers.deck.runs import paragraph_of, styled, unspaced

MOST_COLUMNS = 16
LARGEST_SIZE = 20
SMALLEST_SIZE = 10
_SIDE = 0.5
_ABOVE = 0.4
"""The margins of a cell, in font sizes."""
_MOST_SPARE = 9
"""The empty width of a column at most, so that the eye can follow a row."""
_NO_STYLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"
_ALIGNMENTS = {"right": "r", "center": "ctr"}


@dataclass(frozen=True, slots=True)
class Grid:
    size: float
    widths: Sequence[float]
    heights: Sequence[float]
    """The head's first."""


def grid_of(table: Table, frame: Frame, scale: float) -> Grid:
    breadth = frame.levels[0].breadth
    rows = _rows(table)
    words = []
    lines = []
    for column in zip(*rows, strict=True):
        words.append(max(measure.widest(cell, breadth, " \n") for cell in column) + 2.1 * _SIDE)
        lines.append(max(measure.widest(cell, breadth, "\n") for cell in column) + 2.1 * _SIDE)
    words = [min(each, 14) for each in words]  # An address, or a script without spaces, may wrap.
    size = min(LARGEST_SIZE * frame.unit, frame.levels[0].size) * max(scale, 0.7)
    size = min(size, frame.text_width / sum(words))
    size = max(math.floor(size / frame.unit), SMALLEST_SIZE) * frame.unit
    widths = _shared(frame.text_width / size, words, lines)
    heights = []
    for row in rows:
        cells = zip(row, widths, strict=True)
        count = max(
            len(measure.line_starts(runs, each - 2 * _SIDE, breadth)) for runs, each in cells
        )
        heights.append(size * (count * measure.LINE_HEIGHT + 2 * _ABOVE))
    return Grid(size, [each * size for each in widths], heights)


def add_table(slide: Any, table: Table, rows: range, top: float, frame: Frame, scale: float) -> Any:
    """Add the head and these rows."""
    grid = grid_of(table, frame, scale)
    cells = _rows(table)
    numbers = [0, *(row + 1 for row in rows if row < len(table.rows))]
    box = Box(frame.box.left + frame.insets[0], top, frame.text_width, 1)
    shape = slide.shapes.add_table(len(numbers), len(table.head), *box.emu)
    made = shape.table
    made.horz_banding = False
    shape.element.xpath(".//a:tableStyleId")[0].text = _NO_STYLE
    for column, width in zip(made.columns, grid.widths, strict=True):
        column.width = round(width * EMU)
    alignments = list(map(_alignment, table.head, _columns(table)))
    for row, number in zip(made.rows, numbers, strict=True):
        row.height = round(grid.heights[number] * EMU)
        for cell, runs, alignment in zip(row.cells, cells[number], alignments, strict=True):
            look = unspaced(alignment)
            paragraph = paragraph_of(runs, look, slide, grid.size, frame.levels[0].colour)
            body = cell._tc.get_or_add_txBody()
            body.replace(body.find(qn("a:p")), paragraph)
            _style_cell(cell._tc.get_or_add_tcPr(), grid.size, is_head=number == 0)
    return shape


def _rows(table: Table) -> list[list[list[Run]]]:
    head = [styled(cell.runs, "bold") for cell in table.head]
    return [head, *([cell.runs for cell in row] for row in table.rows)]


def _columns(table: Table) -> list[list[Block]]:
    return [[row[index] for row in table.rows] for index in range(len(table.head))]


def _shared(room: float, least: Sequence[float], most: Sequence[float]) -> list[float]:
    """Share the width out: each column its longest word, and the rest to those that would wrap."""
    if sum(most) <= room:
        return [each + min((room - sum(most)) / len(most), _MOST_SPARE) for each in most]
    if sum(least) >= room:
        return [each * room / sum(least) for each in least]
    widths = list(least)
    spare = room - sum(least)
    wants = [each - width for each, width in zip(most, least, strict=True)]
    waiting = sorted(range(len(wants)), key=wants.__getitem__)
    while wants[waiting[0]] <= spare / len(waiting):  # Short columns need not wrap at all.
        index = waiting.pop(0)
        widths[index] += wants[index]
        spare -= wants[index]
    for index in waiting:
        widths[index] += spare * wants[index] / sum(wants[each] for each in waiting)
    return widths


def _alignment(head: Block, column: Sequence[Block]) -> str:
    """As the Markdown says, or else to the right for a column of figures."""
    if head.align in _ALIGNMENTS:
        return _ALIGNMENTS[head.align]
    texts = [text for text in (plain(cell.runs) for cell in column) if any(map(str.isalnum, text))]
    are_figures = bool(texts) and not any(each.isalpha() for text in texts for each in text)
    return "r" if are_figures else "l"


def _style_cell(look: Any, size: float, is_head: bool) -> None:
    for name, share in (("marL", _SIDE), ("marR", _SIDE), ("marT", _ABOVE), ("marB", _ABOVE)):
        look.set(name, str(round(share * size * EMU)))
    look.set("anchor", "ctr")
    for side in ("a:lnL", "a:lnR"):
        look.append(element(side, element("a:noFill"), w=0))
    if is_head:
        look.append(element("a:lnB", fill("accent1"), w=round(size * EMU / 12)))
        look.append(fill("accent1", 14))
    else:
        faint = element("a:schemeClr", element("a:lumMod", val=75_000), val="bg1")
        look.append(element("a:lnB", element("a:solidFill", faint), w=round(size * EMU / 30)))
        look.append(element("a:noFill"))
