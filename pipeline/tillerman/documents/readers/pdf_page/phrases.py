"""Spans joined into phrases: the lines of prose, and the cells of a table's row."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tillerman.documents.readers.pdf_page.reading_order import as_read, with_marks_attached
from tillerman.documents.readers.pdf_page.spans import Span
from tillerman.documents.right_to_left import RTL_LETTER

# Distances are in ems, that is, in multiples of the size of the type.
WORD_GAP = 0.2
CELL_GAP = 0.9
"""Wider than a space, even in a typewriter's font."""
CROWDED_GAP = 0.4
"""Parts the cells of a crowded table, where there is more to show that they are cells."""
WIDEST_JUSTIFIED_GAP = 2.5
_FIGURE = re.compile(r"\W*(?:[^\W\d]{1,3}\W*)?\d[\d\W]*(?:[^\W\d]{1,3}[\d\W]*)?")
_CENTS = re.compile(r"\d[.,]\d\d$")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_EXPONENT = re.compile(r"[-+−]?[0-9]+|[-+−]")


@dataclass(slots=True, eq=False)
class Phrase:
    """Words on one line, with no wide gap between them."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int
    """Its position among the phrases as the page draws them."""
    is_figure: bool
    """True for an amount, a count or a short date."""


def phrases_of(spans: list[Span]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for line in _lines(spans):
        has_rtl = bool(RTL_LETTER.search("".join([span.text for span in line])))
        if has_rtl:
            line = with_marks_attached(line)
        for part in _split(line):
            main = max(part, key=lambda span: span.right - span.left)
            text = _text(part, has_rtl)
            left = min([span.left for span in part])
            right = max([span.right for span in part])
            is_figure = len(text) < 30 and bool(_FIGURE.fullmatch(text))
            order = len(phrases)
            phrases.append(Phrase(text, left, right, main.baseline, main.size, order, is_figure))
    return phrases


def is_prose(phrases: Sequence[Phrase]) -> bool:
    """True for lines of several words, of which most go on with the sentence of the line above."""
    if len(phrases) < 3:
        return False
    going_on = [each for each in phrases if each.text[0].islower() and each.text.count(" ") > 2]
    return 2 * len(going_on) >= len(phrases)


def _lines(spans: list[Span]) -> Iterator[list[Span]]:
    """Yield the spans that are drawn one after another on one line."""
    line = spans[:1]
    for before, span in pairwise(spans):
        drop = span.baseline - before.baseline
        is_level = abs(drop) < 0.55 * min(max(before.size, span.size), 2 * span.size)
        if not (is_level or _is_initial(before, span)):
            yield line
            line = []
        line.append(span)
    if line:
        yield line


def _is_initial(letter: Span, rest: Span) -> bool:
    """True for a large first letter that reaches down over several lines."""
    is_beside = abs(rest.left - letter.right) < rest.size
    is_within = 0 < letter.baseline - rest.baseline < letter.size
    return len(letter.text) == 1 and letter.size > 2 * rest.size and is_beside and is_within


def _split(line: list[Span]) -> list[list[Span]]:
    gaps = [(span.left - before.right) / span.size for before, span in pairwise(line)]
    if _is_justified(line, gaps):
        return [line]
    space = min([gap for gap in gaps if gap > WORD_GAP], default=0)
    parts = [line[:1]]
    for gap, (before, span) in zip(gaps, pairwise(line), strict=True):
        is_apart = gap > CROWDED_GAP and _is_apart(before, span, gap, space)
        if is_apart and len(parts[-1]) == 1:
            is_apart = not _leads(before, span, is_first=len(parts) == 1)
        is_back = span.right < before.left - span.size
        if is_apart or is_back or (gap < WORD_GAP and _runs_into(before, span, gap)):
            parts.append([])
        parts[-1].append(span)
    return parts


def _is_apart(before: Span, span: Span, gap: float, space: float) -> bool:
    """`space` is the narrowest gap between two words of the line."""
    if gap > CELL_GAP:
        return True
    are_numbers = before.text[-1].isdigit() and span.text.lstrip("-−(£$€")[:1].isdigit()
    if before.source is span.source:
        return are_numbers and bool(_CENTS.search(before.text))
    return are_numbers or gap > 1.4 * space


def _runs_into(before: Span, span: Span, gap: float) -> bool:
    """True where a cell's text is too long for it, and reaches the amount in the next."""
    if before.source is span.source or not _CENTS.search(span.text):
        return False
    return before.text[-1].isalpha() or gap < -WORD_GAP


def _leads(sign: Span, span: Span, is_first: bool) -> bool:
    """True for a bullet, and for a currency that is set at the far side of its amount's cell."""
    if len(sign.text) > 1 or sign.text.isalnum():
        return False
    if unicodedata.category(sign.text) == "Sc":
        return span.text[0] in "0123456789(-"
    return is_first and span.left - sign.right < 3 * span.size and span.text[0].isalpha()


def _is_justified(line: list[Span], gaps: list[float]) -> bool:
    """True for words that are spread evenly to fill a narrow column."""
    spaces = [gap for gap in gaps if gap > WORD_GAP]
    if len(spaces) < 2 or max(spaces) > min(1.03 * min(spaces), WIDEST_JUSTIFIED_GAP):
        return False
    return not any(span.text[-1].isdigit() for span in line)


def _text(spans: list[Span], has_rtl: bool) -> str:
    pieces = [spans[0].text]
    level = spans[0]
    for before, span in pairwise(spans):
        gap = (span.left - before.right) / span.size
        if gap > WORD_GAP or (span.word != before.word and (gap > 0 or not has_rtl)):
            pieces.append(" ")
        is_raised = span.size < 0.85 * level.size and level.baseline - span.baseline > span.size / 4
        if is_raised and _EXPONENT.fullmatch(span.text):
            pieces.append(span.text.translate(_RAISED))  # Or 10⁵ would read as 105.
        else:
            pieces.append(span.text)
            level = span
    if has_rtl:
        return as_read(pieces)
    return "".join(pieces)
