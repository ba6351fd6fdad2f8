"""The glyphs of a line with Arabic or Hebrew in it, from their places to the order of reading."""

import re
import unicodedata
from functools import cache

from tillerman.documents.readers.pdf_page.spans import Span
from tillerman.documents.right_to_left import RTL_LETTER, is_right_to_left

_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "D", "AN": "D", "CS": "S", "ES": "S", "ET": "T"}
"""A letter for Unicode's bidirectional classes: D is a digit, S a separator and T a sign like %."""
_LEFT_TO_RIGHT = re.compile(r"L(?:[^R]*[LD])?|T*D(?:S?D)*T*|.")
_RIGHT_TO_LEFT = re.compile(r"R(?:[^L]*R)?")
_OPENING = re.compile(r"(?<!\S)[)\]}](?=\w)")
_CLOSING = re.compile(r"(?<=\S)[(\[{](?!\w)")
_MIRRORED = str.maketrans("()[]{}", ")(][}{")


def with_marks_attached(spans: list[Span]) -> list[Span]:
    """Sort a line's glyphs from left to right, each with its vowel marks and letters in order."""
    glyphs: list[Span] = []
    marks = []
    for span in sorted(spans, key=_middle):
        if all(map(unicodedata.combining, span.text)):
            marks.append(span)
            continue
        span.text = _in_order(span.text)
        if not (glyphs and _is_repeat(glyphs[-1], span)):
            glyphs.append(span)
            continue
        glyphs[-1].left = min(glyphs[-1].left, span.left)
        glyphs[-1].right = max(glyphs[-1].right, span.right)
    if not glyphs:
        return marks
    for mark in marks:
        distances = [abs(_middle(glyph) - _middle(mark)) for glyph in glyphs]
        glyphs[distances.index(min(distances))].text += mark.text
    return glyphs


def as_read(glyphs: list[str]) -> str:
    """Join glyphs and spaces that are given from left to right."""
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(each[0]), "N") for each in glyphs)
    if is_right_to_left("".join(reversed(glyphs))):
        text = _from_the_right(glyphs, classes)
    else:
        text = ""
        done = 0
        for found in _RIGHT_TO_LEFT.finditer(classes):
            text += "".join(glyphs[done : found.start()])
            text += _from_the_right(glyphs[found.start() : found.end()], found[0])
            done = found.end()
        text += "".join(glyphs[done:])
    # Some programs record a bracket's shape and others its meaning, so its neighbours decide.
    for bracket in (_OPENING, _CLOSING):
        text = bracket.sub(lambda found: found[0].translate(_MIRRORED), text)
    return text


def _from_the_right(glyphs: list[str], classes: str) -> str:
    """Reverse the glyphs, except within numbers and words of other scripts."""
    runs = ["".join(glyphs[run.start() : run.end()]) for run in _LEFT_TO_RIGHT.finditer(classes)]
    return "".join(reversed(runs))


def _in_order(letters: str) -> str:
    """PDFium reverses the letters of a ligature, unless it has a Unicode character of its own."""
    if len(letters) == 1 or not RTL_LETTER.search(letters):
        return letters
    if letters in _ligatures() and letters[::-1] not in _ligatures():
        return letters
    return letters[::-1]


@cache
def _ligatures() -> frozenset[str]:
    return frozenset(unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB1D, 0xFEFD))


def _is_repeat(glyph: Span, other: Span) -> bool:
    """True where a letter and its mark are two glyphs, and each claims to be both."""
    overlap = min(glyph.right, other.right) - max(glyph.left, other.left)
    narrower = min(glyph.right - glyph.left, other.right - other.left)
    return len(glyph.text) > 1 and glyph.text == other.text and overlap > narrower / 2


def _middle(span: Span) -> float:
    return (span.left + span.right) / 2
