"""A page's characters as spans, each with its place in the direction in which it is read."""

import ctypes
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from pypdfium2 import raw

from tillerman.documents.right_to_left import RTL_LETTER

Box = tuple[float, float, float, float]
"""Left, bottom, right and top, in the page's own coordinates."""
_WORD = re.compile(r"[^ \t\r\n\x02]+\x02?|\x02")
"""PDFium gives a hyphen at the end of a line as U+0002, with no line end after it."""
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


@dataclass(slots=True, eq=False)
class TextObject:
    """A stretch of text that the page draws at one go, in one font and colour."""

    handle: Any
    size: float
    angle: float
    """The direction of writing, in degrees anticlockwise."""
    is_unmapped: bool
    """True if its font does not say which letters it draws."""


@dataclass(slots=True, eq=False)
class Span:
    """A word, or a part of one. On a page with right-to-left text, it is one glyph."""

    text: str
    source: TextObject
    box: Box
    origin: tuple[float, float]
    word: int
    """Counts the spaces before it, so the spans of one word have the same number."""
    angle: float
    size: float
    left: float = 0
    right: float = 0
    baseline: float = 0
    """These three are set by `by_direction`. The baseline grows from one line to the next."""


class Characters:
    """The characters that a page holds. `text` has one for each of PDFium's indexes."""

    def __init__(self, page: Any) -> None:
        self._owner = page.get_textpage()
        self._page = self._owner.raw
        codes = [
            raw.FPDFText_GetUnicode(self._page, index) for index in range(self._owner.count_chars())
        ]
        self.text = "".join([chr(code) if code < 0x110000 else "\0" for code in codes])
        self._objects: dict[bytes, TextObject] = {}
        self._rect = raw.FS_RECTF()
        self._x = ctypes.c_double()
        self._y = ctypes.c_double()

    def spans(self) -> list[Span]:
        spans = []
        word = 0
        by_glyph = bool(RTL_LETTER.search(self.text))
        for found in _WORD.finditer(self.text):
            start, end = found.span()
            if self.text[start - 1] in " \t":
                word += 1
            source = self._object(start)
            if source and not by_glyph and source is self._object(end - 1):
                spans.append(self._span(start, end, source, word))
            else:
                spans += self._parts(start, end, word, by_glyph)
        return spans

    def _parts(self, start: int, end: int, word: int, by_glyph: bool) -> list[Span]:
        """Split a word where its text object changes, or else after each glyph."""
        parts = []
        keys = [(self._object(at), by_glyph and self._box(at)) for at in range(start, end)]
        first = start
        for at, key in enumerate(keys, start):
            if at + 1 < end and keys[at + 1 - start] == key:
                continue
            if key[0]:
                parts.append(self._span(first, at + 1, key[0], word))
            first = at + 1
        return parts

    def _span(self, start: int, end: int, source: TextObject, word: int) -> Span:
        box = first = self._box(start)
        angle = source.angle
        if end - start > 1:
            last = self._box(end - 1)
            box = (
                min(first[0], last[0]),
                min(first[1], last[1]),
                max(first[2], last[2]),
                max(first[3], last[3]),
            )
            if angle == 0 and last[3] < first[1] + source.size / 2 and last[0] < first[2]:
                angle = -90  # Chinese or Japanese in vertical lines.
        raw.FPDFText_GetCharOrigin(self._page, start, self._x, self._y)
        origin = (self._x.value, self._y.value)
        return Span(cleaned(self.text[start:end]), source, box, origin, word, angle, source.size)

    def _box(self, index: int) -> Box:
        rect = self._rect
        raw.FPDFText_GetLooseCharBox(self._page, index, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def _object(self, index: int) -> TextObject | None:
        handle = raw.FPDFText_GetTextObject(self._page, index)
        known = self._objects.get(bytes(handle))
        if known or not handle:
            return known
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        font_size = raw.FPDFText_GetFontSize(self._page, index)
        size = abs(font_size) * math.hypot(matrix.c, matrix.d)
        left, bottom, right, top = self._box(index)
        extent = max(top - bottom, right - left)
        if size < 3 and extent > 3 * size:  # A Type 3 font can have a scale of its own.
            size = extent
        angle = math.degrees(math.atan2(matrix.b * font_size, matrix.a * font_size))
        is_unmapped = raw.FPDFText_HasUnicodeMapError(self._page, index) == 1
        made = TextObject(handle, max(size, 0.01), angle, is_unmapped)
        self._objects[bytes(handle)] = made
        return made


def cleaned(text: str) -> str:
    """Make PDFium's characters text, in which U+FFFD stands for each that is no letter at all."""
    if text.isprintable():
        return text
    if _SURROGATE.search(text):
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return _CONTROL.sub("\ufffd", text.replace("\x02", "-"))


def main_turn(spans: list[Span]) -> int:
    """The clockwise rotation of the page, in steps of 90 degrees, that sets most text upright."""
    turns = Counter(round(span.source.angle / 90) % 4 for span in spans)
    return max(turns, key=turns.__getitem__, default=0) * 90


def by_direction(spans: list[Span]) -> list[list[Span]]:
    """Group spans by their direction of writing, the largest group first, and place each in it."""
    groups: dict[int, list[Span]] = {}
    for span in spans:
        groups.setdefault(round(span.angle / 15) % 24, []).append(span)
    for group in groups.values():
        angle = math.radians(sorted(span.angle for span in group)[len(group) // 2])
        cos = math.cos(angle)
        sin = math.sin(angle)
        for span in group:
            left, bottom, right, top = span.box
            middle = ((left + right) * cos + (bottom + top) * sin) / 2
            half = ((right - left) * abs(cos) + (top - bottom) * abs(sin)) / 2
            span.left = middle - half
            span.right = middle + half
            span.baseline = span.origin[0] * sin - span.origin[1] * cos
    return sorted(groups.values(), key=len, reverse=True)
