"""Cutting a large XLSX down to its first rows, since the converter holds all cells in memory."""

import io
import re
import zipfile
from itertools import islice

from tillerman.documents.readers.package import Package, attribute, key_of

SHEET_BYTES = 12_000_000
MOST_CELLS = 250_000
"""For all sheets together."""
_CELL = re.compile(rb"<(?:\w+:)?c[ >]")
_ROW_END = re.compile(rb"</(\w+:)?row>")


def first_rows(archive: zipfile.ZipFile) -> tuple[bytes, list[str]] | None:
    """Return a smaller workbook, and what it lacks. None if this one is small enough."""
    package = Package(archive)
    parts = package.related(package.main, "worksheet")
    titles = {
        key_of(parts[attribute(each, "id")]): each.get("name")
        for each in package.xml(package.main).iter("{*}sheet")
        if attribute(each, "id") in parts
    }
    sheets = [each for each in archive.infolist() if key_of(each.filename) in titles]
    sheets.sort(key=lambda each: each.file_size)
    if sum(each.file_size for each in sheets) <= 8 * MOST_CELLS:
        return None
    room = SHEET_BYTES
    places = MOST_CELLS
    left_out = []
    smaller = io.BytesIO()
    with zipfile.ZipFile(smaller, "w") as copy:
        for member in (each for each in archive.infolist() if each not in sheets):
            copy.writestr(member.filename, package.read(member.filename))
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
                title = titles[key_of(sheet.filename)]
                left_out.append(
                    f"all but the first {len(ends):,} rows of “{title}” (Python can read them)"
                )
            copy.writestr(sheet.filename, cells)
    return smaller.getvalue(), left_out
