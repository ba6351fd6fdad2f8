"""The words on the pages of a PDF, and the boxes around some of them. It runs in the child."""

import ctypes
from collections.abc import Sequence
from typing import Any

import pypdfium2
from pypdfium2 import raw

from tillerman.documents.previews.matching import located, words_in

MOST_PAGES = 400
_GRID = 10_000
Box = tuple[int, float, float, float, float]
"""A page's number, and the left, top, right and bottom edges as shares of the page."""


def boxes_of(pdf: bytes, quotes: Sequence[str], passage: str, page: int | None) -> list[Box]:
    """Find the quotes: on that page if it is known, and else on the first `MOST_PAGES`."""
    document = pypdfium2.PdfDocument(pdf)
    numbers = range(1, min(len(document), MOST_PAGES) + 1)
    if page and page <= len(document):
        numbers = range(page, page + 1)
    words = [
        (number, word)
        for number in numbers
        for word in words_in(_text(document[number - 1].get_textpage()))
    ]
    boxes: list[Box] = []
    for start, end in located(quotes, passage, [word.text for _, word in words]):
        for number in dict.fromkeys(number for number, _ in words[start:end]):
            here = [word for at, word in words[start:end] if at == number]
            boxes += _boxes(document[number - 1], number, here[0].start, here[-1].end)
    return boxes


def _text(text_page: Any) -> str:
    """A character for each of the page's, so that positions in the text are those on the page."""
    codes = (raw.FPDFText_GetUnicode(text_page, at) for at in range(text_page.count_chars()))
    return "".join(
        chr(code) if 9 <= code < 0xD800 or 0xE000 <= code < 0xFFFE else " " for code in codes
    )


def _boxes(page: Any, number: int, start: int, end: int) -> list[Box]:
    """One box for each line."""
    text_page = page.get_textpage()
    boxes: list[Box] = []
    for at in range(start, end):
        left, bottom, right, top = text_page.get_charbox(at, loose=True)
        if left == right or top == bottom:  # A space or a line's end that the reader has made up.
            continue
        corners = _share(page, left, top), _share(page, right, bottom)
        xs = [x for x, _ in corners]
        ys = [y for _, y in corners]
        if boxes and _continues(boxes[-1], xs, ys):
            so_far = boxes.pop()
            xs += so_far[1::2]
            ys += so_far[2::2]
        boxes.append((number, min(xs), min(ys), max(xs), max(ys)))
    return boxes


def _continues(line: Box, xs: Sequence[float], ys: Sequence[float]) -> bool:
    """True if a character with these edges is on that line, which may run down the page."""
    _, left, top, right, bottom = line
    is_below = abs(min(xs) - left) + abs(max(xs) - right) < 0.001
    return top < sum(ys) / 2 < bottom or is_below


def _share(page: Any, x: float, y: float) -> tuple[float, float]:
    """A point of the page as it is shown, which may be turned or cropped."""
    across = ctypes.c_int()
    down = ctypes.c_int()
    raw.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, x, y, across, down)
    return across.value / _GRID, down.value / _GRID
