"""The process that works out the figures of one file's tables."""

import io
import zipfile

import anydoc

from tillerman.core.errors import ConfigError
from tillerman.documents.readers.any_file import Options, is_outlook, read
from tillerman.documents.readers.archive import member_of
from tillerman.documents.readers.kinds import kind_of
from tillerman.documents.readers.ods_cells import ods_sheets
from tillerman.documents.readers.package import Package
from tillerman.documents.readers.reading import DAMAGED, ENCRYPTED, TOO_LARGE, Unreadable
from tillerman.documents.readers.xlsx_cells import xlsx_sheets
from tillerman.documents.tables.in_text import as_sheets, markdown_tables, tables_in
from tillerman.documents.tables.report import report
from tillerman.documents.tables.sheet import Sheet
from tillerman.documents.workbooks.recalculation import with_current_values
from tillerman.system.decoding import plain_text
from tillerman.system.serving import Fields, serve


def main(arguments: list[str]) -> None:
    serve(_answer)


def _answer(request: Fields, data: bytes) -> tuple[Fields, bytes]:
    name = request["name"]
    try:
        if request["member"]:
            data = member_of(data, request["member"])
            name = f"{name}/{request['member']}"
        return {}, report(sheets_of(data, name)).encode(errors="replace")
    except Unreadable as error:
        raise ConfigError(f"{name} {error}.") from None
    except MemoryError:
        raise ConfigError(f"{name} {TOO_LARGE}. Use python.") from None


def sheets_of(data: bytes, name: str) -> list[Sheet]:
    kind = kind_of(data, name)
    if kind == "text":
        return as_sheets(tables_in(plain_text(data, name), name))
    if kind == "pdf":  # Its tables are told from where the words stand, which can miss a row.
        raise Unreadable("is a PDF, whose tables are not added up. Read it, then use python")
    # The text of mail has attached workbooks only as they are displayed.
    if kind == "mail" or (kind == "old office" and is_outlook(data)):
        raise Unreadable(
            "is mail, whose tables are not added up. Save the attachment, or use python"
        )
    if kind in ("package", "old office") and anydoc.format_from_bytes(data) in ("xlsx", "ods"):
        try:
            return _workbook(data)
        except (Unreadable, ConfigError, MemoryError):
            raise
        except Exception as error:  # The parsers raise all sorts for a broken file.
            raise Unreadable(f"{DAMAGED} or encrypted") from error
    return as_sheets(markdown_tables(read(data, name, Options(ocr=False)).text))


def _workbook(data: bytes) -> list[Sheet]:
    if not data.startswith(b"PK"):
        from tillerman.documents.readers.xls_cells import xls_sheets

        return xls_sheets(data)
    package = Package(zipfile.ZipFile(io.BytesIO(data)))
    if package.is_encrypted:
        raise Unreadable(ENCRYPTED)
    if "content.xml" in package:
        return ods_sheets(package)
    if package.is_binary_workbook:
        raise Unreadable("is a binary workbook, whose values cannot be read. Save it as XLSX")
    current = zipfile.ZipFile(io.BytesIO(with_current_values(data)))
    return xlsx_sheets(Package(current))
