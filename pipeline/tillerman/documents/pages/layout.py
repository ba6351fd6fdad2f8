"""A file as pages, and the pictures that these make. It imports nothing heavy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Unit = Literal["page", "slide", "sheet"]
LONGEST_SIDE = 1500
"""Of a picture, in pixels. Providers scale down what is much larger."""
SHARPEST = 2.2
"""Pixels for each point at most, so that a small sheet is not blown up."""
PART_SIDE = 1200
"""The most of a sheet that one picture shows, in points: about 80 rows and 22 columns."""
OVERLAP = 240
"""The least that neighbouring parts of a sheet share, so that a usual chart is whole in one."""


@dataclass(frozen=True, slots=True)
class Page:
    """A page, a slide or a whole sheet. Its size is in points."""

    width: float
    height: float
    title: str = ""
    """A sheet's name."""
    is_hidden: bool = False
    is_empty: bool = False
    is_cut: bool = False
    """True if the sheet goes on beyond this."""
    blank_parts: Sequence[int] = ()
    """The positions in `grid_of` at which nothing is drawn."""


@dataclass(frozen=True, slots=True)
class Layout:
    """A file laid out as a PDF."""

    pdf: bytes = field(repr=False)
    unit: Unit
    pages: Sequence[Page]
    is_converted: bool = False
    """False if the file was a PDF already."""
    is_approximate: bool = False
    """True if it was made without LibreOffice, and so may lack something."""
    has_revisions: bool = False
    """True if the file has tracked changes, whether or not they are shown."""
    has_links: bool = False
    """True if the file shows pictures or objects from other files, which are not fetched."""
    is_recalculated: bool = False
    """True if a workbook's values are LibreOffice's, since it asks to be calculated on opening."""


@dataclass(frozen=True, slots=True)
class Part:
    """What one picture shows. The edges are shares of the page, from its top left corner."""

    page: int
    """Counted from 1."""
    pixels: int
    """The picture's width."""
    left: float = 0
    top: float = 0
    width: float = 1
    height: float = 1


def parts_of(layout: Layout, number: int) -> list[Part]:
    """The pictures of a page: one, or for a large sheet several, across and then down."""
    page = layout.pages[number - 1]
    if layout.unit != "sheet":
        return [Part(number, math.ceil(LONGEST_SIDE * page.width / max(page.width, page.height)))]
    if page.is_hidden or page.is_empty:
        return []
    blank = set(page.blank_parts)
    return [part for position, part in enumerate(grid_of(page, number)) if position not in blank]


def grid_of(page: Page, number: int) -> list[Part]:
    """The parts that cover a sheet."""
    width = min(page.width, PART_SIDE)
    height = min(page.height, PART_SIDE)
    pixels = math.ceil(width * min(LONGEST_SIDE / max(width, height), SHARPEST))
    return [
        Part(number, pixels, left, top, width / page.width, height / page.height)
        for top in _starts(page.height)
        for left in _starts(page.width)
    ]


def _starts(length: float) -> list[float]:
    """Where the parts along one side of a sheet begin, as shares of it."""
    if length <= PART_SIDE:
        return [0]
    steps = math.ceil((length - PART_SIDE) / (PART_SIDE - OVERLAP))
    return [(length - PART_SIDE) * step / steps / length for step in range(steps + 1)]
