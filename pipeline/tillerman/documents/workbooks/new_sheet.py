"""Adding an empty sheet to the end of a workbook."""

import posixpath
import re

from lxml import etree

from tillerman.core.errors import ConfigError
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.worksheet import Worksheet

_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_NAME = re.compile(r"(?!')[^\[\]:*?/\\]{1,31}(?<!')")


def add_sheet(book: Book, name: str) -> None:
    is_allowed = _NAME.fullmatch(name) and name.isprintable() and name.strip()
    if not is_allowed or name.casefold() == "history":
        raise ConfigError(
            "A sheet's name has 1 to 31 characters, none of [ ] : * ? / \\, and is not “History”."
        )
    if book.index_of(name) is not None:
        raise ConfigError(f"The workbook already has a sheet “{name}”.")
    if book.has_option("workbookProtection", "lockStructure"):
        raise ConfigError("The workbook is protected against new sheets.")
    last = book.entries[-1]
    # Strict files have other namespaces, so both are taken from the workbook itself.
    id_name = next(key for key in last.attrib if key.endswith("}id"))
    link_kind = f"{etree.QName(id_name).namespace}/worksheet"
    data = f'<worksheet xmlns="{etree.QName(last).namespace}"><sheetData/></worksheet>'.encode()
    folder = posixpath.dirname(book.main)
    part = book.parts.unused_name(posixpath.join(folder, "worksheets", "sheet{}.xml"))
    book.parts.write(part, data, _CONTENT_TYPE)
    number = max(int(each.get("sheetId", 0)) for each in book.entries) + 1
    entry = etree.Element(last.tag, name=name, sheetId=str(number))
    last.addnext(entry)
    entry.set(id_name, book.parts.link(book.main, link_kind, part))
    book.sheets[len(book.entries)] = Worksheet(len(book.entries), name, part, data)
    book.entries.append(entry)
