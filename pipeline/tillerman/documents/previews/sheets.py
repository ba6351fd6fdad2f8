"""Reading the displayed cells of a workbook or of CSV. It runs in the child."""

import colorsys
import io
import zipfile
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import anydoc
from lxml import etree

from tillerman.core.codec import well_formed
from tillerman.documents.previews.cells import FIGURE, PLAIN, Align, Look, ShownCell, ShownSheet
from tillerman.documents.readers.kinds import kind_of
from tillerman.documents.readers.large_workbook import MOST_CELLS, first_rows
from tillerman.documents.readers.package import Package
from tillerman.documents.readers.theme import Theme
from tillerman.documents.readers.totals_child import sheets_of
from tillerman.documents.tables.delimited import parse_table
from tillerman.documents.tables.sheet import Cell, Sheet, text_cell
from tillerman.documents.workbooks import cells
from tillerman.documents.workbooks.areas import LAST_COLUMN, Area
from tillerman.documents.workbooks.display import shown_stored
from tillerman.documents.workbooks.grid import GridReader, hidden_columns
from tillerman.documents.workbooks.worksheet import Worksheet
from tillerman.documents.xml_names import TRUE
from tillerman.system.decoding import plain_text

LONGEST_CELL = 2000
MOST_MERGED = 2000
_THEME_COLOURS = ("lt1", "dk1", "lt2", "dk2", *(f"accent{n}" for n in range(1, 7)), "hlink")
_ALIKE = str.maketrans("23456789", "11111111")
"""Makes the figures of a column equal, so that few of them have to be parsed."""
_ALIGNMENTS: dict[str, Align] = {"left": "left", "center": "center", "right": "right"}


def shown_sheets(data: bytes, name: str) -> list[ShownSheet]:
    """The sheets that are not hidden. There are none if the file is no table after all."""
    if kind_of(data, name) == "text":
        return [_of_text(plain_text(data, name))]
    kind = anydoc.format_from_bytes(data)
    if kind == "xlsx" and data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if Package(archive).is_binary_workbook:
            return []
        return _Workbook(data, archive).sheets()
    if kind in ("xlsx", "ods"):
        return [_of_stored(each) for each in sheets_of(data, name) if not each.is_hidden]
    return []


def _shown(text: str, look: Look) -> ShownCell:
    return ShownCell(well_formed(text[:LONGEST_CELL]), look)


def _usual_look(cell: Cell | None) -> Look:
    return FIGURE if cell and cell.kind in ("number", "date") else PLAIN


@lru_cache(4096)
def _look_of_text(text: str) -> Look:
    return _usual_look(text_cell(text))


def _of_text(text: str) -> ShownSheet:
    table = parse_table(text)
    sheet = ShownSheet()
    count = 0
    for number, texts in enumerate(table.rows, table.first_row):
        if count >= MOST_CELLS:
            sheet.is_cut = True
            break
        filled = {at: each for at, each in enumerate(texts[:LAST_COLUMN], 1) if each.strip()}
        count += len(filled)
        if filled:
            sheet.rows[number] = {
                at: _shown(each, _look_of_text(each.translate(_ALIKE)))
                for at, each in filled.items()
            }
    return sheet


def _of_stored(stored: Sheet) -> ShownSheet:
    """A sheet of XLS or ODS, of which the values are known and not their formats."""
    sheet = ShownSheet(stored.name)
    sheet.hidden_rows = sorted(stored.hidden_rows)
    sheet.hidden_columns = sorted(stored.hidden_columns)
    count = 0
    for number, row in sorted(stored.rows.items()):
        if count >= MOST_CELLS:
            sheet.is_cut = True
            break
        count += len(row)
        if number not in stored.hidden_rows:
            sheet.rows[number] = {
                at: _shown(shown_stored(cell), _usual_look(cell))
                for at, cell in row.items()
                if not (cell.is_merged or at in stored.hidden_columns)
            }
    return sheet


class _Workbook:
    def __init__(self, data: bytes, archive: zipfile.ZipFile) -> None:
        self._whole = Package(archive)
        self._is_cut = False
        smaller = first_rows(archive)
        if smaller:
            data, left_out = smaller
            self._is_cut = bool(left_out)
        self._reader = GridReader(data, with_formulas=False, is_whole=not self._is_cut)
        book = self._reader.book
        self._theme = Theme(next(iter(book.roots(book.main, "theme")), etree.Element("none")))
        self._look = cache(self._look_of)

    def sheets(self) -> list[ShownSheet]:
        book = self._reader.book
        found = []
        for index, entry in enumerate(book.entries):
            if entry.get("state", "visible") != "visible":
                continue
            if index in book.sheets:
                found.append(self._sheet(book.sheets[index]))
            else:  # A chart that has a sheet to itself.
                found.append(ShownSheet(entry.get("name", ""), has_drawings=True))
        if self._is_cut and found:
            longest = max(len(each.rows) for each in found)
            for each in found:
                each.is_cut = len(each.rows) > longest // 100
        return found

    def _sheet(self, source: Worksheet) -> ShownSheet:
        sheet = ShownSheet(source.name, hidden_columns=sorted(hidden_columns(source)))
        rows = self._reader.rows(source)
        numbers = self._reader.numbers(rows)
        unseen = self._reader.unseen(source, rows)
        for number, row in rows.items():
            shown = sheet.rows[number] = {}
            for column, cell in row.items():
                if isinstance(cell.value, float):
                    text = numbers[cell.value, cell.style]
                elif cell.value is None:
                    text = f"={cell.formula}"
                else:
                    text = cells.spelled(cell.value)
                if (number, column) not in unseen:
                    look = self._look(cell.style, isinstance(cell.value, float))
                    shown[column] = _shown(text, look)
        unlisted = (number for number in source.numbers() if number not in rows)
        sheet.hidden_rows = [number for number in unlisted if source.row(number).is_hidden]
        areas = (Area.parse(each.get("ref", "")) for each in source.root.iter("{*}mergeCell"))
        sheet.merged = [*filter(None, areas)][:MOST_MERGED]
        sheet.has_drawings = any(
            len(self._whole.xml(part))
            for part in self._whole.related(source.part, "drawing").values()
        )
        return sheet

    def _look_of(self, style: int, is_figure: bool) -> Look:
        font, fill, alignment = self._reader.styles.appearance(style)
        look = FIGURE if is_figure else PLAIN
        pattern = fill.find("{*}patternFill")
        if pattern is not None and pattern.get("patternType") == "solid":
            look = replace(look, fill=self._colour(pattern.find("{*}fgColor")))
        return replace(
            look,
            align=_ALIGNMENTS.get(alignment, look.align),
            is_bold=_is_on(font.find("{*}b")),
            is_italic=_is_on(font.find("{*}i")),
            ink=self._colour(font.find("{*}color")),
        )

    def _colour(self, element: Any) -> str:
        """Empty if the colour is automatic, or is one of the old numbered ones."""
        if element is None:
            return ""
        if element.get("rgb"):
            return f"#{element.get('rgb')[-6:].lower()}"
        position = int(element.get("theme", len(_THEME_COLOURS)))
        named = position < len(_THEME_COLOURS) and self._theme.named(_THEME_COLOURS[position])
        if not named:
            return ""
        hue, light, saturation = colorsys.rgb_to_hls(*(each / 255 for each in named))
        tint = float(element.get("tint", 0))
        light += tint * (1 - light if tint > 0 else light)
        shares = colorsys.hls_to_rgb(hue, light, saturation)
        return "#" + "".join(f"{round(255 * each):02x}" for each in shares)


def _is_on(element: Any) -> bool:
    return element is not None and element.get("val", "1") in TRUE
