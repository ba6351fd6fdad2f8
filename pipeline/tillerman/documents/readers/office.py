"""Documents, workbooks, slides and books, with what the converter drops added or named."""

import io
import zipfile

import anydoc

from tillerman.documents.readers import open_document, open_xml, rtf
from tillerman.documents.readers.archive import read_archive
from tillerman.documents.readers.converter import converted
from tillerman.documents.readers.large_workbook import first_rows
from tillerman.documents.readers.mail import ReadPart
from tillerman.documents.readers.package import Package
from tillerman.documents.readers.reading import (
    DAMAGED,
    ENCRYPTED,
    ENCRYPTED_STREAM,
    Reading,
    Unreadable,
)
from tillerman.documents.readers.reworded import read_reworded
from tillerman.documents.workbooks.grid import read_workbook
from tillerman.system.files import size_label

MOST_XML_BYTES = 80_000_000
_NOT_KNOWN = {
    "doc": "any headers, footers, text boxes, comments, pictures and marks of tracked changes "
    "(deleted text may be mixed in)",
    "ppt": "any comments, pictures and charts",
    "xlsx": "any hidden sheets, rows and columns, notes, pictures and charts",
}


def read_office(
    data: bytes, name: str, read_part: ReadPart, revisions: bool, formulas: bool
) -> Reading:
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    if archive and Package(archive).is_encrypted:
        raise Unreadable(ENCRYPTED)
    kind = anydoc.format_from_bytes(data)
    if kind is None:
        if archive:
            return read_archive(archive, name)
        if ENCRYPTED_STREAM in data:
            raise Unreadable(ENCRYPTED)
        raise Unreadable(f"{DAMAGED}, or of a kind that cannot be read")
    left_out: list[str] = []
    if kind == "rtf":
        data, left_out = rtf.prepared(data)
    elif archive and kind == "xlsx":
        smaller = first_rows(archive)
        if smaller:
            data, left_out = smaller
            archive = zipfile.ZipFile(io.BytesIO(data))
    parts = archive.infolist() if archive else []
    if sum(each.file_size for each in parts if each.filename.endswith("ml")) > MOST_XML_BYTES:
        raise Unreadable(f"unpacks to more than {size_label(MOST_XML_BYTES)} of text")
    if archive and kind in ("docx", "pptx", "odt", "odp"):
        return read_reworded(archive, kind, revisions, read_part)
    if archive and kind == "xlsx" and not Package(archive).is_binary_workbook:
        reading = read_workbook(data, formulas, is_whole=not left_out)
        reading.left_out[:0] = left_out
        open_xml.count_unread(reading, Package(archive))
        return reading
    reading = Reading(converted(data, kind), left_out)
    if archive and kind == "epub":
        reading.count(Package(archive).pictures(), "picture")
    elif archive and kind != "xlsx":
        open_document.complete(reading, Package(archive))
    elif kind != "rtf":
        reading.left_out.append(f"{_NOT_KNOWN[kind]}, which this old format does not give")
    return reading
