"""Cutting a large XLSX down to its first rows, since the converter holds all cells in memory."""

import io
import re
import zipfile
from itertools import islice

from tillerman.documents.readers.archive import unpacked
from tillerman.documents.readers.package import LARGEST_PART, Package, attribute

SHEET_BYTES = 12_000_000
MOST_CELLS = 250_000
"""For all sheets together."""
_CELL = re.compile(rb"<(?:\w+:)?c[ >]")
_ROW_END = re.compile(rb"</(\w+:)?row>")


def first_rows(archive: zipfile.ZipFile) -> tuple[bytes, list[str]] | None:
    """Return a smaller workbook, and what it lacks. None if this one is small enough."""
    package = Package(archive)
    main = next(iter(package.related("", "officeDocument").values()), "")
    parts = package.related(main, "worksheet")
    titles = {
        parts.get(attribute(s, "id")): s.get("name") for s in package.xml(main).iter("{*}sheet")
    }
    sheets = sorted(
        (m for m in archive.infolist() if m.filename in titles), key=lambda m: m.file_size
    )
    if sum(each.file_size for each in sheets) <= 8 * MOST_CELLS:
        return None
    room = SHEET_BYTES
    places = MOST_CELLS
    left_out = []
    smaller = io.BytesIO()
    with zipfile.ZipFile(smaller, "w") as copy:
        for member in (each for each in archive.infolist() if each not in sheets):
            copy.writestr(member.filename, unpacked(archive, member, LARGEST_PART))
        for count, sheet in enumerate(sheets):
            with archive.open(sheet) as file:
                cells = file.read(room // (len(sheets) - count))
            share = places // (len(sheets) - count)
            starts = [each.start() for each in islice(_CELL.finditer(cells), share + 1)]
            if len(starts) > share:
                cells = cells[: starts[share]]
            room -= len(cells)
            places -= len(starts)
            ends = []
            if len(cells) < sheet.file_size:
                ends = list(_ROW_END.finditer(cells))
            if ends:
                prefix = ends[-1][1] or b""
                cells = cells[: ends[-1].end()] + b"</%ssheetData></%sworksheet>" % (prefix, prefix)
                title = titles[sheet.filename]
                left_out.append(
                    f"all but the first {len(ends):,} rows of “{title}” (Python can read them)"
                )
            copy.writestr(sheet.filename, cells)
    return smaller.getvalue(), left_out
