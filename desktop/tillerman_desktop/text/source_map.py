"""Positions in a written document, and the offsets in its Markdown that they show."""

import re
from bisect import bisect_left, bisect_right

from PySide6.QtGui import QTextDocument


class SourceMap:
    def __init__(self, document: QTextDocument, source: str, start: int = 0) -> None:
        self._document = document
        self._source = source
        self._source_at = start
        self._runs: list[tuple[int, int, str]] = []
        """Each is a position, an offset, and the text that begins at both."""
        self._whole: set[int] = set()
        """The positions where one character stands for a run of source: a formula or an escape."""

    def add(self, position: int, text: str, whole: bool = False) -> None:
        """Note the next text that is written."""
        if whole:
            self._whole.add(position)
        if not text.strip():
            return
        found = self._source.find(text, self._source_at)
        if found >= 0:
            self._runs.append((position, found, text))
            self._source_at = found + len(text)

    def source_offset(self, position: int, is_end: bool) -> int:
        """Map a position to a source offset. At the edge of a run, its markup is included."""
        source = self._source
        starts = [run[0] for run in self._runs]
        index = bisect_right(starts, position) - 1
        if is_end:  # An end that touches the start of a run belongs to the run before.
            index = bisect_left(starts, position) - 1
        if index < 0 and (starts or not is_end):
            return 0
        if index < 0 or position >= self._document.characterCount() - 1:
            return len(source)
        start, offset, text = self._runs[index]
        units = text.encode("utf-16-le")[: 2 * (position - start)]
        inside = len(units.decode("utf-16-le", "ignore"))
        if inside and start in self._whole:
            inside = len(text)
        offset += inside
        if is_end and inside == len(text):
            closing = re.match(r"[*_~`]*(?:\]\(\S*\))?", source[offset:])
            if closing:
                offset += closing.end()
            return offset
        if not is_end and not inside:
            if self._document.findBlock(position).position() == position:
                return source.rfind("\n", 0, offset) + 1
            return len(source[:offset].rstrip("*_~`["))
        return offset

    def positions(self, start: int, end: int) -> tuple[int, int]:
        """The part of the document that shows this part of the source."""
        runs = [run for run in self._runs if run[1] < end and start < run[1] + len(run[2])]

        def position(run: tuple[int, int, str], offset: int) -> int:
            return run[0] + len(run[2][: max(offset - run[1], 0)].encode("utf-16-le")) // 2

        if not runs:
            return 0, 0
        return position(runs[0], start), position(runs[-1], end)
