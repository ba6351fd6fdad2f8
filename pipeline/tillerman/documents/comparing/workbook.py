"""What differs between two versions of a workbook."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from tillerman.core.listing import listed
from tillerman.documents.comparing.alignment import Alignment
from tillerman.documents.comparing.book import Book, SheetEntry
from tillerman.documents.comparing.book_forms import BookForms, GrownTableForms
from tillerman.documents.comparing.cell_changes import CellChanges
from tillerman.documents.comparing.census import lost_and_gained
from tillerman.documents.comparing.differences import Differences, Item, items_of
from tillerman.documents.comparing.features import SAVED_VALUES
from tillerman.documents.comparing.forms import Forms
from tillerman.documents.comparing.matching import LEAST_LIKENESS, overlap
from tillerman.documents.comparing.part_kinds import KNOWN
from tillerman.documents.comparing.references import Moves, SheetMove
from tillerman.documents.comparing.room import Room
from tillerman.documents.comparing.rows import Rows
from tillerman.documents.comparing.sheet_xml import SheetXml
from tillerman.documents.comparing.unsaved import Unsaved
from tillerman.documents.comparing.version import SHEET_KINDS, Version
from tillerman.documents.comparison import Comparison, SheetChange
from tillerman.documents.xml_names import TRUE

SAMPLE_ROWS = 50
"""A renamed sheet is known by what it holds in so many rows."""
_TOLD_ELSEWHERE = (
    "sheetData",
    "cols",
    "drawing",
    "legacyDrawing",
    "tableParts",
    "customProperties",
)
_TOLD_ELSEWHERE_IN_BOOK = (
    "sheets",
    "pivotCaches",
    "extLst",
    "AlternateContent",
    "externalReferences",
)
_PLACES = ("from", "to", "off")
_NO_SHEET = SheetEntry("", "", "visible")


@dataclass(frozen=True, slots=True)
class _Sheet:
    old: SheetEntry
    new: SheetEntry
    alignment: Alignment
    has_same_cells: bool
    """True if that is known from the bytes, so that the sheet has not been read."""


def compare_workbooks(old: Version, new: Version, differences: Differences) -> Comparison:
    """Compare the sheets, and add what belongs to no sheet to `differences`."""
    return _Workbooks(Book(old), Book(new)).compare(differences)


class _Workbooks:
    def __init__(self, old: Book, new: Book) -> None:
        self._old = old
        self._new = new
        self._xml = cache(SheetXml)
        self._room = Room()
        self._unsaved = Unsaved(old)
        self._first_results = 0
        self._has_same_numbering = new.continues(old)
        origins = self._origins()
        self._sheets = [self._aligned(origins.get(entry, _NO_SHEET), entry) for entry in new.sheets]
        self._removed = [entry for entry in old.sheets if entry not in origins.values()]
        moves: dict[str, SheetMove | None] = {entry.name.lower(): None for entry in self._removed}
        for sheet in self._sheets:
            move = SheetMove(sheet.new.name.lower(), sheet.alignment.rows, sheet.alignment.columns)
            if sheet.old != _NO_SHEET:
                moves[sheet.old.name.lower()] = move
        self._moves = Moves(moves)
        # The cells' features have been counted on the way, so the sheets are not unpacked again.
        self._found = Comparison("workbook", *lost_and_gained(old.version, new.version, self._xml))

    def compare(self, differences: Differences) -> Comparison:
        for sheet in self._sheets:
            self._compare_sheet(sheet)
        removed = tuple(SheetChange("removed", entry.name) for entry in self._removed)
        self._compare_rest(differences)
        sheets = self._found.sheets + removed
        gained = dict(self._found.gained)
        gained.pop(SAVED_VALUES, None)  # One whose old value is known has moved, or is no news.
        if self._first_results:
            gained[SAVED_VALUES] = self._first_results
        return replace(self._found, gained=gained, sheets=sheets, is_cut=self._room.is_cut)

    def _origins(self) -> dict[SheetEntry, SheetEntry]:
        """The old sheet that each new one was: that of its name, or else the most like it."""
        free = {entry.name.lower(): entry for entry in self._old.sheets}
        origins = {}
        for entry in self._new.sheets:
            if entry.name.lower() in free:
                origins[entry] = free.pop(entry.name.lower())
        unknown = [entry for entry in self._new.sheets if entry not in origins]
        if not (free and unknown):
            return origins
        samples = {entry: self._sample(self._old, entry) for entry in free.values()}
        for entry in unknown:
            sample = self._sample(self._new, entry)
            best = max(samples, key=lambda old: overlap(samples[old], sample), default=None)
            if best and overlap(samples[best], sample) >= LEAST_LIKENESS:
                origins[entry] = best
                del samples[best]
        return origins

    def _sample(self, book: Book, entry: SheetEntry) -> set[Hashable]:
        rows = islice(self._rows(book, entry).first_filled(), SAMPLE_ROWS)
        contents: set[Hashable] = {
            cell[1] or cell[0] for _, row in rows for cell in row[1].values()
        }
        return contents - {None} or {"an empty sheet"}

    def _rows(self, book: Book, entry: SheetEntry) -> Rows:
        return Rows(book, self._xml(book.version, entry.part))

    def _aligned(self, old: SheetEntry, new: SheetEntry) -> _Sheet:
        alignment = Alignment(self._rows(self._old, old), self._rows(self._new, new))
        has_same_bytes = self._old.version.stamp(old.part) == self._new.version.stamp(new.part)
        has_same_cells = has_same_bytes and self._has_same_numbering
        if not has_same_cells:
            alignment.find(self._has_same_numbering)
        return _Sheet(old, new, alignment, has_same_cells)

    def _compare_sheet(self, sheet: _Sheet) -> None:
        found = self._found
        differences = Differences()
        change = SheetChange("changed", sheet.new.name)
        if sheet.old == _NO_SHEET:
            change = replace(change, change="added")
        else:
            self._compare_surroundings(sheet, differences)
            if sheet.old.name != sheet.new.name:
                change = replace(change, old_name=sheet.old.name)
        if not sheet.has_same_cells:
            cells = CellChanges(
                change, sheet.alignment, self._moves, self._room, differences, self._unsaved
            )
            change = cells.result()
            self._first_results += cells.first_results
            errors = (*found.errors, *cells.errors)
            found = replace(found, errors=errors, error_count=found.error_count + cells.error_count)
        if change.change == "changed":
            change = replace(change, other=differences.told(found.lost, found.gained))
        if change != SheetChange("changed", sheet.new.name):
            self._found = replace(found, sheets=(*found.sheets, change))

    def _compare_surroundings(self, sheet: _Sheet, differences: Differences) -> None:
        """Compare all of a sheet but its cells: its settings, charts, comments and so on."""
        if sheet.old.state != sheet.new.state:
            differences.add("visibility")
        without: tuple[str, ...] = ()
        if sheet.alignment.rows.has_moved or sheet.alignment.columns.has_moved:
            without = ("off", "Anchor")  # These places follow from the cell that a thing is at.
        old = BookForms(self._old, sheet.old.part, sheet.old.name, _TOLD_ELSEWHERE)
        new = BookForms(self._new, sheet.new.part, sheet.new.name, _TOLD_ELSEWHERE)
        if not sheet.has_same_cells or old.stamp != new.stamp:
            differences.compare(self._frame(old, self._moved(old)), self._frame(new, None))
        old_parts = _parts(self._old, sheet.old, ("pivotCacheDefinition",), without)
        new_parts = _parts(self._new, sheet.new, ("pivotCacheDefinition",), without)
        for table in [forms for forms, kind in new_parts.items() if kind == "table"]:
            grown = GrownTableForms(self._new, table.part, sheet.new.name, sheet.alignment.rows)
            new_parts[grown] = new_parts.pop(table)
        repositioned = self._only_repositioned(sheet, _drawings(old_parts), _drawings(new_parts))
        if repositioned:
            differences.add(f"positions of {listed(repositioned)}")
            old_parts = {forms: kind for forms, kind in old_parts.items() if kind != "drawing"}
            new_parts = {forms: kind for forms, kind in new_parts.items() if kind != "drawing"}
        differences.compare_parts(old_parts, new_parts, self._moved)

    def _only_repositioned(
        self, sheet: _Sheet, old: dict[Forms, str], new: dict[Forms, str]
    ) -> tuple[str, ...]:
        """The kinds of drawing that differ, if they do only in the cells that they lie over."""
        placed = Differences()
        placed.compare_parts(old, new, self._moved)
        kinds = placed.told((), ())
        if not kinds:
            return ()
        unplaced = Differences()
        unplaced.compare_parts(
            {BookForms(self._old, each.part, sheet.old.name, _PLACES): old[each] for each in old},
            {BookForms(self._new, each.part, sheet.new.name, _PLACES): new[each] for each in new},
            self._moved,
        )
        return () if unplaced.told((), ()) else kinds

    def _frame(self, forms: Forms, moved: Forms | None) -> Iterator[Item]:
        sheet = self._xml(forms.version, forms.part)
        root = sheet.frame
        yield from (Item(kind, KNOWN[kind]) for kind in sheet.unshown_parts().values())
        yield from items_of(root, forms, "settings", moved)
        for each in root.iterfind("{*}sheetFormatPr"):
            if each.get("customHeight") in TRUE:
                yield Item(float(each.get("defaultRowHeight", 0)), "row heights")

    def _moved(self, forms: Forms) -> Forms | None:
        if self._moves.has_any and isinstance(forms, BookForms):
            return forms.after(self._moves)
        return None

    def _compare_rest(self, differences: Differences) -> None:
        kept = [sheet.old for sheet in self._sheets if sheet.old != _NO_SHEET]
        if kept != [entry for entry in self._old.sheets if entry not in self._removed]:
            differences.add("order of sheets")
        differences.compare(self._settings(self._old), self._settings(self._new))
        # Some programs spell out the usual palette.
        differences.compare(_palette(self._old), _palette(self._new), may_grow=True)
        old_parts = _parts(self._old, _NO_SHEET, (*SHEET_KINDS, "styles"))
        new_parts = _parts(self._new, _NO_SHEET, (*SHEET_KINDS, "styles"))
        differences.compare_parts(old_parts, new_parts, self._moved)

    def _settings(self, book: Book) -> Iterator[Item]:
        """The workbook's own settings and names, and the styles that no cell refers to."""
        forms = BookForms(book, book.version.main, without=_TOLD_ELSEWHERE_IN_BOOK)
        moved = self._moved(forms) if book is self._old else None
        for item in items_of(book.version.xml(forms.part), forms, "settings", moved):
            if item.element is None or "_FilterDatabase" not in item.element.get("name", ""):
                yield item
        yield Item(book.format(None), "styles")
        for style in book.styles.iterfind("{*}tableStyles/{*}tableStyle"):
            yield Item(forms.of(style), "styles")


def _drawings(parts: dict[Forms, str]) -> dict[Forms, str]:
    return {forms: kind for forms, kind in parts.items() if kind == "drawing"}


def _palette(book: Book) -> list[Item]:
    colours = book.styles.iterfind("{*}colors/{*}indexedColors")
    return [Item(book.forms.of(each), "styles") for each in colours]


def _parts(
    book: Book, sheet: SheetEntry, not_by_way_of: tuple[str, ...], without: tuple[str, ...] = ()
) -> dict[Forms, str]:
    """The parts that a sheet leads to, or with `_NO_SHEET` the package."""
    parts = book.version.below(sheet.part, not_by_way_of)
    return {BookForms(book, part, sheet.name, without): kind for part, kind in parts.items()}
