"""Finding a query's words in a text, and cutting a readable snippet around them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from tillerman.core import codec

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Marks = tuple[tuple[int, int], ...]

LEAD = 24
"""The most characters that a snippet shows before the first match."""
LENGTH = 160
MARGIN = 400
"""How much Markdown is parsed on either side of a match. A message may hold megabytes."""
# Scripts that are written without spaces: Thai, Lao, kana, ideographs and Hangul.
_UNSPACED_RANGES = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
UNSPACED = f"[{_UNSPACED_RANGES}]"
"""These patterns are slow to compile, so that is left until one is needed."""
_WORD_START = rf"(?<![^\W_{_UNSPACED_RANGES}])"
_PIECE = rf"[{_UNSPACED_RANGES}]|[^\W_{_UNSPACED_RANGES}]+"
_ACCENTS = re.compile("[\u0300-\u036f]")
_FENCE = re.compile(r"^[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?!.*`)|~{3,})(.*)", re.MULTILINE)
_BLOCK_MARKS = re.compile(r"\s*(?:>\s*|(?:[-*+]|\d{1,9}[.)])\s+(?:\[[ xX]\]\s+)?|#{1,6}\s+)*")
_RULE = re.compile(r"[\s>|:=*_$-]*")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_STRONG = re.compile(r"\*\*(\S.*?)\*\*")


def fold(text: str) -> str:
    """Return the text without letter case and accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", codec.well_formed(text)).casefold())
    return unicodedata.normalize("NFC", bare)


class Matcher:
    """Finds a query's words as the index does: at the starts of words, whatever their case."""

    def __init__(self, words: Sequence[str]) -> None:
        phrases = []
        for word in sorted(words, key=len, reverse=True):
            if pieces := re.findall(_PIECE, fold(word)):
                start = "" if re.match(UNSPACED, pieces[0]) else _WORD_START
                phrases.append(start + r"[\W_]{0,8}".join(map(re.escape, pieces)))
        self._pattern = re.compile("|".join(phrases) or "(?!)")

    def first(self, text: str) -> tuple[int, int] | None:
        found = self._pattern.search(_folded_in_place(text))
        return found.span() if found else None

    def all(self, text: str) -> Marks:
        return tuple(found.span() for found in self._pattern.finditer(_folded_in_place(text)))


def _folded_in_place(text: str) -> str:
    """Fold the text with one character for each of its own, so that positions carry over."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(each): fold(each)[:1] or " " for each in set(text)})


def snippet(text: str, matcher: Matcher, is_markdown: bool = False) -> str:
    """Return a line's worth of whole words around the first match. "…" stands for the rest."""
    at, past = matcher.first(text) or (0, 0)
    begin = max(at - MARGIN, 0)
    finish = past + MARGIN
    line = text.rfind("\n", max(begin - MARGIN, 0), begin)
    if line >= 0 or begin <= MARGIN:
        begin = line + 1  # The marks of a block are at the start of its line.
    near = text[begin:finish]
    if is_markdown:
        near = _without_marks(near, _open_fence(text[:begin]), matcher)
    near = " ".join(near.split())
    at, past = matcher.first(near) or (0, 0)
    start = 0
    if at > LEAD:
        start = _cut(near, range(at - LEAD, at + 1))
    end = len(near)
    if end > start + LENGTH:
        end = _cut(near, range(start + LENGTH, min(past, start + LENGTH) - 1, -1))
    lead = "…" if start or begin else ""
    tail = "…" if end < len(near) or finish < len(text) else ""
    return lead + near[start:end].strip() + tail


def _cut(text: str, places: range) -> int:
    """Choose the first of the places that follows a space, else a sign, as in a long path."""
    spaces = (at for at in places if text[at - 1] == " ")
    signs = (at for at in places if not text[at - 1].isalnum())
    return next(spaces, None) or next(signs, places[0])


def _open_fence(text: str, fence: str = "") -> str:
    """Return the fence of the code block that is open after the text, given the one before it."""
    if "```" not in text and "~~~" not in text:
        return fence
    for found in _FENCE.finditer(text):
        if not fence:
            fence = found[1]
        elif found[1].startswith(fence) and not found[2].strip():
            fence = ""
    return fence


def _without_marks(markdown: str, fence: str, matcher: Matcher) -> str:
    """Strip some lines of Markdown. One at a time, since they may begin within a table or list."""
    lines = []
    for line in markdown.splitlines():
        before = fence
        fence = _open_fence(line, fence)
        if before and fence:
            lines.append(line)
        elif before == fence and not _RULE.fullmatch(line):
            line = _BLOCK_MARKS.sub("", line, count=1).rstrip()
            cells = _CELL_EDGE.split(line.strip("|")) if line.startswith("|") else [line]
            lines.append(" · ".join(_inline_text(cell, matcher) for cell in cells if cell.strip()))
    return " ".join(lines)


def _inline_text(markdown: str, matcher: Matcher) -> str:
    """Return what a line of Markdown shows, with the target of a link if that is what matched."""
    pieces = []
    target = ""
    for token in _parser().parseInline(markdown)[0].children or ():
        if token.type == "link_open":
            target = "" if token.markup == "autolink" else str(token.attrs["href"])
        elif token.type == "link_close" and matcher.first(target):
            pieces.append(f" ({target})")
        elif token.type == "text":  # CommonMark leaves the stars beside CJK punctuation.
            pieces.append(_STRONG.sub(r"\1", token.content))
        else:
            pieces.append(token.content)
    return "".join(pieces)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # It is slow to load, and only a search needs it.

    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
