"""What fonts say of their own copyright and licence, even those that are built into a library."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

_HEADER = re.compile(rb"(\x00\x01\x00\x00|OTTO)\x00[\x08-\x28]")
_HEADER_BYTES = 12
_ROW_BYTES = 16
_COPYRIGHT = 0
_FAMILY = 1
_LICENCE = 13
_MACINTOSH = 1
_LICENCES = {
    "Open Font License": "OFL-1.1",
    "Apache License, Version 2.0": "Apache-2.0",
    "GUST Font License": "LicenseRef-scancode-gust-font-1.0",
    "GPL3+FE": "GPL-3.0-or-later WITH Font-exception-2.0",
    "DejaVu changes": "LicenseRef-scancode-dejavu-font",
    "BaKoMa": "LicenseRef-scancode-bakoma-fonts-1995",
}
"""A font has no field for its licence's name, so these are the words that known fonts use."""


@dataclass(frozen=True, order=True)
class Font:
    family: str
    copyright: str
    licence: str

    def spdx_expression(self) -> str:
        """The licences that the font names, or "" if none of them is known."""
        stated = " ".join(f"{self.copyright} {self.licence}".split())
        return " AND ".join(name for words, name in _LICENCES.items() if words in stated)


def fonts_in(data: bytes) -> Iterator[Font]:
    """The TrueType and OpenType fonts anywhere in the data."""
    # Each font's list of tables has a row for `cmap`, a few rows after its header.
    for row in re.finditer(b"cmap", data):
        for rows_before in range(_ROW_BYTES):
            start = row.start() - rows_before * _ROW_BYTES - _HEADER_BYTES
            if start >= 0 and _HEADER.match(data, start):
                with suppress(struct.error, KeyError):  # It only looked like a font.
                    names = _names(data, start)
                    yield Font(names[_FAMILY], names.get(_COPYRIGHT, ""), names.get(_LICENCE, ""))


def _names(data: bytes, start: int) -> dict[int, str]:
    """The `name` table of the font that begins at `start`."""
    places = {}
    for index in range(data[start + 5]):
        row = start + _HEADER_BYTES + index * _ROW_BYTES
        tag, _, offset = struct.unpack_from(">4sII", data, row)
        places[tag] = start + offset
    table = places[b"name"]
    _, count, texts = struct.unpack_from(">3H", data, table)
    names: dict[int, str] = {}
    for index in range(count):
        system, _, _, name, size, offset = struct.unpack_from(">6H", data, table + 6 + index * 12)
        first = table + texts + offset
        encoding = "mac-roman" if system == _MACINTOSH else "utf-16-be"
        names.setdefault(name, data[first : first + size].decode(encoding, "replace").strip())
    return names
