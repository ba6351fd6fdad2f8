"""Cutting a document's text into passages that the embedding model takes whole.

A cut is chosen by the text around it and not by its offset, so that after an edit the later cuts
soon fall where they did before, and little has to be embedded again.
"""

import re
import zlib
from collections.abc import Iterable, Iterator

from tillerman.store.index_file import Passage
from tillerman.tools.text_pages import fitting

MOST_BYTES = 1200
LONGEST_HEADER = 300
_PDF_HEADING = re.compile(r"^\[(?:Page (\d+)(, [^\]\n]*)?|Form fields|Comments)\]\n", re.MULTILINE)
_TABLE_HEADER = re.compile(
    r"^(?:\| Row (?:\| [A-Z]+ )+\|\n\|[-| ]+\n(\|.*)|(\|.*)\n\|[-:| ]+)$", re.MULTILINE
)
"""A table's first row. In a workbook's, that is the one below the column letters."""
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
    if not is_pdf:
        yield from _passages(text, None, is_csv)
        return
    for page, part in _pages(text):
        yield from _passages(part, page, is_csv)


def passages_on(pages: Iterable[tuple[int | None, str]]) -> Iterator[Passage]:
    """Cut a text that comes page by page. A table keeps its header across a break."""
    header = ""
    for page, text in pages:
        yield from _passages(text, page, False, header)
        if found := _TABLE_HEADER.findall(text):
            header = "".join(found[-1])


def _passages(text: str, page: int | None, is_csv: bool, header: str = "") -> Iterator[Passage]:
    """Cut one page. A passage that continues a table is given that table's header."""
    cuts = [_LINE_END, *_CUTS] if is_csv else _CUTS
    start = 0
    while start < len(text):
        end = _end(text, start, cuts)
        piece = text[start:end].strip()
        if any(map(str.isalnum, piece)):
            if is_csv or (piece.startswith("|") and not _TABLE_HEADER.match(piece)):
                yield Passage(piece, page, header[:LONGEST_HEADER])
            else:
                yield Passage(piece, page, "")
        if is_csv:
            header = header or piece.partition("\n")[0]
        elif found := _TABLE_HEADER.findall(text, start, end + 20):
            header = "".join(found[-1])
        start = end


def _pages(text: str) -> Iterator[tuple[int | None, str]]:
    """The parts of a PDF's text. A heading that says more than the page's number is kept."""
    page = None
    start = 0
    for heading in _PDF_HEADING.finditer(text):
        yield page, text[start : heading.start()]
        number, remark = heading.groups()
        page = int(number) if number else None
        start = heading.start()
        if number and not remark:
            start = heading.end()
    yield page, text[start:]


def _end(text: str, start: int, cuts: list[re.Pattern[str]]) -> int:
    length = len(fitting(text, start, MOST_BYTES))
    limit = start + length
    if limit == len(text):
        return limit
    for cut in cuts:
        places = [each.end() for each in cut.finditer(text, start + length // 2, limit)]
        if places:
            return min(places, key=lambda at: (zlib.crc32(text[at : at + 32].encode()), -at))
    return limit
