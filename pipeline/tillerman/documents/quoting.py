"""Finding a passage as a model quotes it, and the words in which two wordings differ.

A model types a plain space and straight quotes where a file has a no-break space or curly ones.
So texts are compared in a folded form, and only the words that differ are written.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

import regex

SPACES = " \u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
UNSEEN = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
"""Soft hyphens, spaces without width, and marks of direction."""
UNEVEN = f"[{UNSEEN}]+|…|[^\\W\\d][\u0300-\u036f]+"
"""The pattern of what changes its length when it is folded."""
_ALIKE = {" ": SPACES, "'": "‘’‚‛ʼ′", '"': "“”„‟″", "-": "‐‑‒–—−", "\n": "\r"}
_PLAIN = {ord(each): plain for plain, alike in _ALIKE.items() for each in alike}
_UNEVEN_IN_FILES = re.compile(f"\r\n|{UNEVEN}")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_TOKEN = regex.compile(
    rf"\d+(?:[.,]\d+)+|[\w--[{_UNSPACED}]]+|[^\S\r\n]+|\r\n|\.\.\.|.", regex.DOTALL | regex.VERSION1
)
_MOST_COMPARED = 250_000
"""The pairs of tokens that are compared in full. Past that, common ones start no match."""


class Change(NamedTuple):
    """A stretch of the old wording, and the stretch of the new one that takes its place."""

    start: int
    end: int
    new_start: int
    new_end: int


def evened(uneven: re.Match[str]) -> str:
    """The folded form of what `UNEVEN` matches, or of a Windows line end."""
    if uneven[0][0] in UNSEEN:
        return ""
    return {"…": "...", "\r\n": "\n"}.get(uneven[0]) or unicodedata.normalize("NFC", uneven[0])


class Folded:
    """A text with one spelling for characters that look alike, and the way back to the original."""

    def __init__(
        self,
        text: str,
        uneven: re.Pattern[str] = _UNEVEN_IN_FILES,
        even: Callable[[re.Match[str]], str] = evened,
    ) -> None:
        self._changes = [Change(0, 0, 0, 0)]

        def noted(found: re.Match[str]) -> str:
            spelling = even(found)
            last = self._changes[-1]
            start = last.new_end + found.start() - last.end
            self._changes.append(Change(*found.span(), start, start + len(spelling)))
            return spelling

        self.text = uneven.sub(noted, text).translate(_PLAIN)

    def position(self, original: int) -> int:
        """Where a position of the original text is in the folded one."""
        index = bisect_right(self._changes, original, key=lambda each: each.start)
        change = self._changes[index - 1]
        if original < change.end:
            return change.new_start
        return change.new_end + original - change.end

    def original(self, position: int, is_late: bool) -> int:
        """Where a position is in the original: if `is_late`, after what was folded away there."""
        search = bisect_right if is_late else bisect_left
        index = search(self._changes, position, lo=1, key=lambda each: each.new_start)
        change = self._changes[index - 1]
        if position < change.new_end:
            return change.start
        return change.end + position - change.new_end

    def find(self, quote: "Folded") -> Iterator["Place"]:
        """Each place that reads as the quote, also where two overlap."""
        for start in occurrences(self.text, quote.text):
            end = start + len(quote.text)
            # Half of an ellipsis is no match.
            if all(self.position(self.original(edge, True)) == edge for edge in (start, end)):
                yield Place(start, len(quote.text), self, quote)


class Place(NamedTuple):
    """Where a quote is in a text: to the letter, or else in the folded forms of both."""

    offset: int
    length: int
    text: Folded | None = None
    quote: Folded | None = None

    @property
    def start(self) -> int:
        if self.text:
            return self.text.original(self.offset, is_late=True)
        return self.offset

    @property
    def end(self) -> int:
        if self.text:
            return self.text.original(self.offset + self.length, is_late=False)
        return self.offset + self.length

    def at(self, position: int, is_late: bool) -> int:
        """Where a position of the quote is in the text."""
        if self.text and self.quote:
            return self.text.original(self.offset + self.quote.position(position), is_late)
        return self.offset + position


def occurrences(text: str, quote: str) -> Iterator[int]:
    start = text.find(quote) if quote else -1
    while start >= 0:
        yield start
        start = text.find(quote, start + 1)


def apart(places: list[Place]) -> list[Place]:
    """The places, less each that overlaps an earlier one."""
    kept: list[Place] = []
    for place in places:
        if not kept or place.start >= kept[-1].end:
            kept.append(place)
    return kept


def respells(old: str, new: str) -> bool:
    """True if an edit is about spaces or punctuation, where a look-alike is not what it means."""
    letters = [each for each in old if each.isalnum()]
    return old != new and (not letters or letters == [each for each in new if each.isalnum()])


def changes(old: str, new: str) -> list[Change]:
    """The stretches, in whole words, that make `old` into `new`."""
    return list(_changes(_TOKEN.findall(old), _TOKEN.findall(new), 0, 0))


def _changes(old: list[str], new: list[str], start: int, new_start: int) -> Iterator[Change]:
    is_long = len(old) * len(new) > _MOST_COMPARED
    for kind, first, last, new_first, new_last in SequenceMatcher(
        None, old, new, autojunk=is_long
    ).get_opcodes():
        gone = old[first:last]
        come = new[new_first:new_last]
        end = start + sum(map(len, gone))
        new_end = new_start + sum(map(len, come))
        if kind == "replace" and is_long and len(gone) * len(come) <= _MOST_COMPARED:
            yield from _changes(gone, come, start, new_start)
        elif kind != "equal":
            yield Change(start, end, new_start, new_end)
        start = end
        new_start = new_end


def reworded(text: str, places: list[Place], old: str, new: str) -> str:
    """The text with `old` made `new` at each place. What both share keeps the text's spelling."""
    pieces = []
    done = 0
    differences = changes(old, new)
    for place in places:
        for change in differences:
            start = max(place.at(change.start, is_late=True), done)
            pieces += [text[done:start], new[change.new_start : change.new_end]]
            done = max(place.at(change.end, is_late=False), start)
    return "".join(pieces) + text[done:]
