"""A sheet's part as a stream of rows that are still bytes, so that equal ones cost little.

`workbooks.worksheet` splits rows too, to edit them. A row that a shared splitter dropped would be
missing from an edit and from its check alike, so the two stay apart.
"""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lxml import etree

from tillerman.documents.comparing import features
from tillerman.documents.comparing.version import PARSER, Version
from tillerman.documents.readers.reading import DAMAGED, Unreadable

CHUNK_BYTES = 1 << 18
UNSAVED = "formulas without a value"
"""Counted only to work out `features.SAVED_VALUES`."""
_START = re.compile(rb"<((?:[\w.-]+:)?)sheetData\b[^>]*?(/?)>")
_DECLARATION = re.compile(rb"<\?xml[^>]*>")
_NAMESPACE = re.compile(rb"""\sxmlns(:[\w.-]+|)\s*=\s*("[^"]*"|'[^']*')""")
_NUMBER = re.compile(rb"""[^>]*?\sr\s*=\s*["'](\d+)""")
_FORMULA = rb"<~f(?:\s[^>]*?)?(?:/>|>(?:[^<]*|<!\[CDATA\[.*?\]\]>)</~f>)\s*"
_WITH_VALUE = _FORMULA + rb"(<~v(?:\s[^>/]*)?>(?!</)|<~is\b)?"
_RESULT = _FORMULA + rb"<~v(?:\s[^>/]*)?>(?!0?</)"
_EMPTY_TEXT = rb"""t=["']str["'][^>]*>\s*""" + _FORMULA + rb"<~v\s*(?:/>|></)"
_RICH = rb"<~is>(?:(?!</~is>).)*?<~rPr\b"
_SPILL = re.compile(rb"""\scm=["'][1-9]\d*["'][^<>]*>""")


class SheetXml:
    """In the patterns above, ~ stands for the prefix that the part gives its elements."""

    def __init__(self, version: Version, part: str) -> None:
        self._version = version
        self.part = part
        self._prefix = b""
        self._opening = b""
        self._frame: Any = None
        self._counts = Counter[str]()

    def rows(self) -> Iterator[tuple[int, bytes]]:
        """Each row's number and its XML, less the start of its tag."""
        number = 0
        for stretch in self._stretches():
            for row in stretch.split(b"<%brow" % self._prefix)[1:]:
                found = _NUMBER.match(row)
                number = int(found[1]) if found else number + 1
                yield number, row

    def parsed(self, row: bytes) -> Any:
        """The element of a row that `rows` has given."""
        return etree.fromstring(b"%b<%brow%b</x>" % (self._opening, self._prefix, row), PARSER)[0]

    @property
    def frame(self) -> Any:
        """The part's root, without the rows."""
        self._read_through()
        return self._frame

    @property
    def counts(self) -> Counter[str]:
        """The features of the cells."""
        self._read_through()
        return self._counts

    def has_results(self) -> bool:
        """True if a formula has a saved value other than 0."""
        return any(self._all(_RESULT, rows) for rows in self._stretches())

    def unshown_parts(self) -> dict[str, str]:
        """The drawings and tables that the sheet is linked to and no longer names, with kinds."""
        tags = ("{*}drawing", "{*}legacyDrawing", "{*}legacyDrawingHF", "{*}tablePart")
        named = {self._version.linked(self.part, each) for each in self.frame.iter(*tags)}
        return {
            link.target: link.kind
            for link in self._version.links(self.part).values()
            if link.kind in ("drawing", "vmlDrawing", "table") and link.target not in named
        }

    def _read_through(self) -> None:
        if self._frame is None:
            for _ in self._stretches():
                pass

    def _stretches(self) -> Iterator[bytes]:
        """Yield whole rows, many at a time. The frame and the counts are known after the last."""
        chunks = self._chunks()
        data = b""
        start = None
        for chunk in chunks:
            data += chunk
            start = _START.search(data)
            if start:
                break
        if start is None or start[2]:
            self._frame = etree.fromstring(data + b"".join(chunks) or b"<none/>", PARSER)
            return
        head = data[: start.end()]
        self._prefix = start[1]
        self._opening = opening_tag(head)
        is_counted = self._frame is not None
        counts = Counter[str]()
        data = data[start.end() :]
        while (end := data.find(b"</%bsheetData" % self._prefix)) < 0:
            cut = max(data.rfind(b"<%brow" % self._prefix), 0)
            rows = data[:cut]
            if not is_counted:
                self._count(rows, counts)
            yield rows
            chunk = next(chunks, b"")
            if not chunk:
                raise Unreadable(DAMAGED)
            data = data[cut:] + chunk
        yield data[:end]
        if not is_counted:
            self._count(data[:end], counts)
            self._frame = etree.fromstring(head + data[end:] + b"".join(chunks), PARSER)
            self._counts = counts

    def _chunks(self) -> Iterator[bytes]:
        if self.part not in self._version:
            return
        with self._version.open(self.part) as file:
            chunk = file.read(CHUNK_BYTES)
            if is_utf_16(chunk):
                yield as_utf_8(self._version.read(self.part))
                return
            while chunk:
                yield chunk
                chunk = file.read(CHUNK_BYTES)

    def _count(self, rows: bytes, counts: Counter[str]) -> None:
        # A search for one byte that is rare in a sheet is many times quicker than any other.
        if b"P" in rows and b"rPr" in rows:
            counts[features.RICH_TEXT] += len(self._all(_RICH, rows))
        if b"f" not in rows:
            return
        values = self._all(_WITH_VALUE, rows)
        unsaved = values.count(b"")
        if unsaved:
            unsaved -= len(self._all(_EMPTY_TEXT, rows))
        counts[features.FORMULAS] += len(values)
        counts[features.SAVED_VALUES] += len(values) - unsaved
        counts[UNSAVED] += unsaved
        if values and b"m" in rows and b" cm=" in rows:
            counts[features.SPILLS] += len(_SPILL.findall(rows))

    def _all(self, pattern: bytes, rows: bytes) -> list[bytes]:
        return re.findall(pattern.replace(b"~", re.escape(self._prefix)), rows, re.DOTALL)


def opening_tag(head: bytes) -> bytes:
    """The start of an element `x` in which a piece of the part with this head can be parsed."""
    declaration = _DECLARATION.search(head)
    namespaces = dict(_NAMESPACE.findall(head))
    tag = b"<x%b>" % b"".join(b" xmlns%b=%b" % each for each in namespaces.items())
    if declaration:
        return declaration[0] + tag
    return tag


def is_utf_16(data: bytes) -> bool:
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def as_utf_8(data: bytes) -> bytes:
    if not is_utf_16(data):
        return data
    return _DECLARATION.sub(b"", data.decode("utf-16").encode(), count=1)
