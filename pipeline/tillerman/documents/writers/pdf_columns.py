"""Fitting a table to the page: the size of its type, its columns' widths, and its parts."""

import re
import unicodedata
from dataclasses import dataclass

from tillerman.documents.writers.content import Block, plain

SIZES = (10, 9, 8, 7)
"""In points, as all lengths here."""
LONGEST_WORD = 12
"""In ems. A longer word is broken, rather than have the whole table made smaller."""
UNBROKEN = "[!-~\u00a1-\u0dff\u1e00-\u1fff\u2010-\u2bff]"
"""The characters between which a line does not end. Chinese and Thai, for two, need no spaces."""
_WORD = re.compile(f"(?:{UNBROKEN}|[\u00a0\u202f])+")
_INSETS = 1.1
"""In ems, on both sides of a cell together."""


@dataclass(frozen=True, slots=True)
class Part:
    """The columns of a table that stand side by side."""

    numbers: list[int]
    widths: list[float]
    size: int

    @property
    def inset(self) -> float:
        return self.size * _INSETS / 2


class Columns:
    """A table's columns, with the ems that each needs at least and could use at most."""

    def __init__(self, table: Block) -> None:
        self._least = []
        self._most = []
        for cells in zip(*(row.children for row in table.children), strict=True):
            texts = {plain(cell.runs) for cell in cells}
            longest = max(_ems(line) for text in texts for line in text.split("\n"))
            word = max(map(longest_word, texts))
            least = max(min(word, LONGEST_WORD), min(longest, 4), 1)
            if any(run.picture for cell in cells for run in cell.runs):
                longest = max(longest, 2 * LONGEST_WORD)
            self._least.append(least + _INSETS)
            self._most.append(max(longest, least) + _INSETS)

    def fit(self, room: float) -> bool:
        return sum(self._least) * SIZES[-1] <= room

    def parts(self, room: float) -> list[Part]:
        """The columns that do not fit go on in further parts, each with the first column again."""
        groups = [[0]]
        for number, least in enumerate(self._least[1:], 1):
            needed = least + sum(self._least[each] for each in groups[-1])
            if needed * SIZES[-1] > room and len(groups[-1]) > 1:
                groups.append([0])
            groups[-1].append(number)
        widest = max(sum(self._least[number] for number in group) for group in groups)
        size = next((size for size in SIZES if widest * size <= room), SIZES[-1])
        return [Part(group, self._widths(group, size, room), size) for group in groups]

    def _widths(self, numbers: list[int], size: int, room: float) -> list[float]:
        least = [self._least[number] * size for number in numbers]
        most = [self._most[number] * size for number in numbers]
        if sum(most) <= room:
            return most
        if sum(least) >= room:
            return [each * room / sum(least) for each in least]
        # No column counts as wanting more than the page, or one essay would starve the others.
        wanted = [min(high, room) - low for low, high in zip(least, most, strict=True)]
        share = (room - sum(least)) / (sum(wanted) or 1)
        return [low + more * share for low, more in zip(least, wanted, strict=True)]


def longest_word(text: str) -> float:
    """Its width in ems, at a generous guess."""
    return max(map(_ems, _WORD.findall(text)), default=0)


def _ems(text: str) -> float:
    """A generous guess at the width of text."""
    width = 0.0
    for character in text:
        if character in "MWmw%@" or unicodedata.east_asian_width(character) in "WF":
            width += 1
        elif character.isupper():
            width += 0.75
        elif character in " .,:;-'il":
            width += 0.35
        else:
            width += 0.56
    return width
