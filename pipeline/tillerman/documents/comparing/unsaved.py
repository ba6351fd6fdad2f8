"""The values that an older version's formulas had, where a script has saved it without them."""

from functools import cached_property

from tillerman.core.errors import ConfigError
from tillerman.documents.comparing.book import Book
from tillerman.documents.comparing.rows import Cell, Value
from tillerman.documents.comparing.sheet_xml import SheetXml
from tillerman.documents.workbooks import cells
from tillerman.documents.workbooks.areas import Place
from tillerman.documents.xml_names import TRUE

MOST_BYTES = 30_000_000
"""Of all sheets, unpacked. Calculating holds them in memory, which comparing does not."""


class Unsaved:
    """Nothing is calculated until a formula without a value is asked for."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._positions = {entry.part: index for index, entry in enumerate(book.sheets)}

    def filled(self, cell: Cell, part: str, row: int, column: int) -> Cell:
        """A formula's cell with its saved value, or else the one worked out, or else with none."""
        if cell[0] is None or (cell[0] == 0 and self._has_only_zeros):
            place = Place(self._positions[part], row, column)
            return _compared(self._values.get(place)), *cell[1:]
        return cell

    @cached_property
    def _has_only_zeros(self) -> bool:
        """True if a program that cannot calculate has saved 0 for each formula."""
        version = self._book.version
        options = version.xml(version.main).iterfind("{*}calcPr")
        if not any(each.get("fullCalcOnLoad") in TRUE for each in options):
            return False
        return not any(SheetXml(version, part).has_results() for part in self._positions)

    @cached_property
    def _values(self) -> dict[Place, cells.Value]:
        from tillerman.documents.workbooks.recalculation import lasting_values

        version = self._book.version
        if sum(version.stamp(part)[0] for part in self._positions) > MOST_BYTES:
            return {}
        try:
            return lasting_values(version.data)
        except (ConfigError, ValueError, LookupError, MemoryError):
            return {}  # The versions can be compared all the same.


def _compared(value: cells.Value) -> Value:
    if isinstance(value, bool | cells.Error):
        return cells.spelled(value).encode()
    return value
