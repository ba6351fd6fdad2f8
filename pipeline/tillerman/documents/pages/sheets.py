"""A workbook's sheets as pages, each whole on one."""

import ctypes
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy
import pypdfium2
from lxml import etree
from pypdf import PdfReader
from pypdfium2 import raw

from tillerman.documents.editors.parts import Parts
from tillerman.documents.pages.layout import Page, grid_of
from tillerman.documents.readers.package import attribute
from tillerman.documents.tables.sheet import address, column_number
from tillerman.documents.workbooks.areas import LAST_COLUMN
from tillerman.documents.workbooks.cells import put_constant
from tillerman.documents.xml_names import TRUE, sibling_tag

SPILL_COLUMNS = 20
"""The room that text gets to run on beyond the last filled column."""
MOST_PREPARED_BYTES = 2_000_000
"""A larger sheet is a long table, which would be slow to change and gains little by it."""
DRAWN_ROWS = 1022
"""LibreOffice leaves the cells below these blank, when it puts a sheet on one page."""
MARGIN = 6
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^>]*?\sr=["'](\d+))?""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>]")


def sheets_of(parts: Parts, kind: str) -> list[Page]:
    """The sheets of an XLSX or ODS file in their order, with their names but no sizes."""
    return list(_xlsx_sheets(parts) if kind == "xlsx" else _ods_sheets(parts))


def _xlsx_sheets(parts: Parts) -> Iterator[Page]:
    names = parts.related(parts.main, "worksheet")
    for sheet in parts.xml(parts.main).iter("{*}sheet"):
        cells = parts.read(names.get(attribute(sheet, "id"), ""))
        last_value = max(cells.rfind(end) for end in (b"v>", b"is>", b"f>"))
        rows = 0
        for row in _ROW.finditer(cells, 0, last_value):
            rows = int(row[1] or rows + 1)
        is_hidden = sheet.get("state", "visible") != "visible"
        yield Page(0, 0, sheet.get("name", ""), is_hidden, is_cut=rows > DRAWN_ROWS)


def _ods_sheets(parts: Parts) -> Iterator[Page]:
    content = parts.xml("content.xml")
    hidden = set()
    for style in content.iter("{*}table-properties"):
        if attribute(style, "display") == "false":
            hidden.add(attribute(style.getparent(), "name"))
    for sheet in content.iterfind("{*}body/{*}spreadsheet/{*}table"):
        rows = 0
        is_cut = False
        for row in sheet.iter("{*}table-row"):
            rows += int(attribute(row, "number-rows-repeated") or 1)
            is_cut = is_cut or (rows > DRAWN_ROWS and row.find("*/{*}p") is not None)
        is_hidden = attribute(sheet, "style-name") in hidden
        yield Page(0, 0, attribute(sheet, "name"), is_hidden, is_cut=is_cut)


def asks_to_be_calculated(parts: Parts) -> bool:
    """True if Excel would not trust the saved values, as in a workbook that a script has made."""
    settings = parts.xml(parts.main).iter("{*}calcPr")
    if not any(each.get("fullCalcOnLoad") in TRUE for each in settings):
        return False
    names = parts.related(parts.main, "worksheet").values()
    return any(_FORMULA.search(parts.read(name)) for name in names)


def keep_values(parts: Parts) -> None:
    """Replace formulas by their saved values. LibreOffice shows an error for one it lacks."""
    for rows in _rows_of_small_sheets(parts):
        for formula in list(rows.iterfind("*/*/{*}f")):
            cell = formula.getparent()
            if formula.get("t") != "shared" and cell.findtext("{*}v"):
                cell.remove(formula)


def widen(parts: Parts) -> None:
    """Put a space in A1 and far to its right, since LibreOffice draws only between filled cells.

    It would cut off a title that runs on past the last of them.
    """
    for rows in _rows_of_small_sheets(parts):
        _widen(rows)


def measured(pdf: bytes, sheets: Sequence[Page]) -> tuple[bytes, list[Page]]:
    """Crop each sheet's page to what is drawn on it, and give the sheets their sizes."""
    # A page of more than 200 inches states a unit of its own, which PDFium does not tell.
    units = [float(page.user_unit) for page in PdfReader(io.BytesIO(pdf)).pages]
    document = pypdfium2.PdfDocument(pdf)
    pages = []
    carried = 1.0
    for page, unit, sheet in zip(document, units, sheets, strict=True):
        pages.append(_measured(page, unit, carried, sheet))
        if unit > 1:
            carried = unit
        page.close()
    file = io.BytesIO()
    document.save(file)
    return file.getvalue(), pages


def _measured(page: Any, unit: float, carried: float, sheet: Page) -> Page:
    """`carried` is the unit of the last large page before this one."""
    _, _, width, height = page.get_mediabox()
    ceiling = height
    drawn = [each.get_bounds() for each in page.get_objects(max_depth=1) if _is_visible(each)]
    if not (drawn and width > 0 and height > 0):
        return replace(sheet, is_empty=True)
    lefts, bottoms, rights, tops = numpy.array(drawn).T
    # LibreOffice 7.4 goes on drawing in that unit, and so into a corner of the page.
    is_high = ceiling - bottoms.min() <= (height + MARGIN) / carried
    if unit == 1 and is_high and lefts.max() <= width / carried:
        unit = carried
        width /= unit
        height /= unit
    width = min(width, max(float(rights.max()), 0) + MARGIN / unit)
    page.set_mediabox(0, ceiling - height, width, ceiling)
    sheet = replace(sheet, width=width * unit, height=height * unit)
    blank = []
    for position, part in enumerate(grid_of(sheet, 1)):
        left = part.left * width
        top = ceiling - part.top * height
        are_across = (rights > left) & (lefts < left + part.width * width)
        are_level = (bottoms < top) & (tops > top - part.height * height)
        if not (are_across & are_level).any():
            blank.append(position)
    return replace(sheet, blank_parts=blank)


def _is_visible(thing: Any) -> bool:
    """False for a space, and for a white fill without an outline."""
    if thing.type == raw.FPDF_PAGEOBJ_TEXT:
        left, _, right, _ = thing.get_bounds()
        return bool(right > left)
    if thing.type != raw.FPDF_PAGEOBJ_PATH:
        return True
    has_outline = ctypes.c_int()
    raw.FPDFPath_GetDrawMode(thing, ctypes.c_int(), has_outline)
    colour = [ctypes.c_uint() for _ in "rgba"]
    raw.FPDFPageObj_GetFillColor(thing, *colour)
    return bool(has_outline.value) or any(each.value < 255 for each in colour[:3])


def _rows_of_small_sheets(parts: Parts) -> Iterator[Any]:
    for name in parts.related(parts.main, "worksheet").values():
        if len(parts.read(name)) <= MOST_PREPARED_BYTES:
            yield from parts.xml(name).iterfind("{*}sheetData")


def _widen(rows: Any) -> None:
    if not len(rows) or rows[0].get("r", "1") != "1":
        rows.insert(0, etree.Element(sibling_tag(rows, "row"), r="1"))
    first = rows[0]
    first.attrib.pop("spans", None)
    last = max(len(row) for row in rows)
    for row in rows:
        if len(row) and row[-1].get("r"):
            last = max(last, column_number(row[-1].get("r").rstrip("0123456789")))
    if not len(first) or first[0].get("r", "A1") != "A1":
        first.insert(0, etree.Element(sibling_tag(rows, "c"), r="A1"))
    if last + SPILL_COLUMNS <= LAST_COLUMN:
        far = address(1, last + SPILL_COLUMNS)
        put_constant(etree.SubElement(first, sibling_tag(rows, "c"), r=far), " ")
    if not len(first[0]):
        put_constant(first[0], " ")
