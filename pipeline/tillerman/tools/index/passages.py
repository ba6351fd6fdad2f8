"""Cutting a document's text into passages that the embedding model takes whole.

A cut is chosen by the text around it and not by its offset, so that after an edit the later cuts
soon fall where they did before, and little has to be embedded again.
"""

import re
import zlib
from collections.abc import Iterator

from tillerman.store.index_file import Passage

MOST_BYTES = 1200
LONGEST_HEADER = 300
_PDF_HEADING = re.compile(r"^\[(?:Page (\d+)(, [^\]\n]*)?|Form values|Comments)\]\n", re.MULTILINE)
_TABLE_HEADER = re.compile(r"^(\|.*)\n\|[-:| ]+$", re.MULTILINE)
_LINE_END = re.compile(r"\n")
_CUTS = [
    re.compile(r"\n(?=#{1,6} )"),
    re.compile(r"\n[ \t]*\n"),
    re.compile(r"(?<=[.!?:。！？|])\n"),
    re.compile(r"(?<=\w\w[.!?]) |[。！？]"),
    _LINE_END,
    re.compile(r"[\s，、；]"),
]
"""The places to cut at, the best first."""


def passages_of(text: str, is_pdf: bool = False, is_csv: bool = False) -> Iterator[Passage]:
    for page, part in _pages(text) if is_pdf else [(None, text)]:
        header = ""
        start = 0
        while start < len(part):
            end = _end(part, start, [_LINE_END, *_CUTS] if is_csv else _CUTS)
            piece = part[start:end].strip()
            if any(map(str.isalnum, piece)):
                goes_on = is_csv or (piece.startswith("|") and not _TABLE_HEADER.match(piece))
                yield Passage(piece, page, header[:LONGEST_HEADER] if goes_on else "")
            if is_csv:
                header = header or piece.partition("\n")[0]
            elif found := _TABLE_HEADER.findall(part, start, end + 20):
                header = found[-1]
            start = end


def _pages(text: str) -> Iterator[tuple[int | None, str]]:
    """The parts of a PDF's text. A heading that says more than the page's number is kept."""
    page = None
    start = 0
    for heading in _PDF_HEADING.finditer(text):
        yield page, text[start : heading.start()]
        page = int(heading[1]) if heading[1] else None
        start = heading.end() if heading[1] and not heading[2] else heading.start()
    yield page, text[start:]


def _end(text: str, start: int, cuts: list[re.Pattern[str]]) -> int:
    fitting = text[start : start + MOST_BYTES].encode()[:MOST_BYTES].decode(errors="ignore")
    limit = start + len(fitting)
    if limit == len(text):
        return limit
    for cut in cuts:
        if places := [each.end() for each in cut.finditer(text, start + len(fitting) // 2, limit)]:
            return min(places, key=lambda at: (zlib.crc32(text[at : at + 32].encode()), -at))
    return limit
