"""How text wraps, estimated on the wide side, since the deck's fonts may not be installed here."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import Any

from PIL import ImageFont

from tillerman.documents.writers.content import Run, plain

LINE_HEIGHT = 1.2
"""In font sizes."""
CODE_WIDTH = 0.61
LIKE_ARIAL = 1.04
ANY_FONT = 1.19
BOLD = 1.1
"""Widths, compared with the font that comes with Pillow. Verdana is the widest common one."""
_WORD = re.compile(r"\n|[^ \n]+ *| +")


def line_starts(runs: Sequence[Run], room: float, breadth: float) -> list[int]:
    """Where each line begins. `room` is in font sizes, and `breadth` is such as `ANY_FONT`."""
    text = plain(runs)
    edges = [0.0, *accumulate(_widths(runs, breadth))]
    starts = [0]
    for word in _WORD.finditer(text):
        if word[0] == "\n":
            starts.append(word.end())
            continue
        end = word.start() + len(word[0].rstrip(" "))
        if edges[end] - edges[starts[-1]] <= room:
            continue
        if word.start() > starts[-1]:
            starts.append(word.start())
        for position in range(word.start() + 1, end):  # A word that is longer than a line.
            if edges[position + 1] - edges[starts[-1]] > room:
                starts.append(position)
    return starts


def widest(runs: Sequence[Run], breadth: float, separators: str) -> float:
    """The width of the widest stretch between these characters, in font sizes."""
    text = plain(runs)
    most = 0.0
    so_far = 0.0
    for character, width in zip(text, _widths(runs, breadth), strict=True):
        so_far = 0.0 if character in separators else so_far + width
        most = max(most, so_far)
    return most


def between(runs: Sequence[Run], start: int, end: int) -> list[Run]:
    """The runs that hold the characters from `start` up to `end`."""
    kept = []
    position = 0
    for run in runs:
        text = run.text[max(start - position, 0) : max(end - position, 0)]
        if text:
            kept.append(replace(run, text=text))
        position += len(run.text)
    return kept


def _widths(runs: Sequence[Run], breadth: float) -> list[float]:
    widths: list[float] = []
    for run in runs:
        factor = breadth * BOLD if "bold" in run.styles else breadth
        for character in run.text:
            if "code" in run.styles and character.isascii():
                widths.append(CODE_WIDTH)
            else:
                widths.append(_width(character) * factor)
    return widths


@cache
def _width(character: str) -> float:
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return 1.0
    if unicodedata.category(character) in ("Mn", "Cf", "Cc"):
        return 0.0
    base = unicodedata.normalize("NFKD", character)[0]
    if base.isascii() and not unicodedata.category(character).startswith("P"):
        return float(_font().getlength(base)) / 1000
    if character.isascii():
        return float(_font().getlength(character)) / 1000
    if character.isalpha() and not character.isupper():
        return 0.62
    return 0.8


@cache
def _font() -> Any:
    return ImageFont.load_default(1000)
