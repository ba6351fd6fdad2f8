"""The figures of a table's columns over some of its rows, and why any is withheld."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Context, Decimal

from tillerman.documents.tables.layout import Table, shown
from tillerman.documents.tables.numbers import plain, shortest
from tillerman.documents.tables.sheet import Cell
from tillerman.documents.tables.total_rows import Values
from tillerman.documents.tables.units import MEASURES, is_currency

MOST_GROUPS = 12
MOST_GROUP_LINES = 200
_AVERAGING = Context(prec=12)


@dataclass(slots=True)
class Figures:
    lines: dict[str, str] = field(default_factory=dict)
    """Such as "Total cost", with "55.50"."""
    notes: list[str] = field(default_factory=list)


def figures_of(table: Table, values: Values, rows: list[int]) -> Figures:
    return _Working(table, values, rows).figures()


def _group_key(text: str) -> str:
    """The same for labels that differ only in case, in a full stop, or in how they are encoded."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".") or text


class _Working:
    def __init__(self, table: Table, values: Values, rows: list[int]) -> None:
        self._table = table
        self._values = values
        self._rows = rows
        self._result = Figures({"Number of rows": str(len(rows))})
        self._labels: list[int] = []
        """The columns of text and dates."""
        self._summed: dict[int, dict[int, str]] = {}
        """The columns that are added up, with the unit of each row if their units differ."""
        self._shares: set[int] = set()
        """The columns of percentages."""
        self._unit_columns: dict[int, str] = {}

    def figures(self) -> Figures:
        amounts = [column for column in self._table.names if self._is_added_up(column)]
        self._unit_columns = {column: self._unit_kind(column) for column in self._labels}
        for column in amounts:
            self._add_column(column)
        for column in self._labels:
            self._add_groups(column)
        if self._labels:
            names = ", ".join(self._table.names[column] for column in self._labels)
            self._result.notes.append(f"Text or dates, so not added up: {names}.")
        return self._result

    def _cells(self, column: int) -> dict[int, Cell]:
        rows = self._table.rows
        return {row: rows[row][column] for row in self._rows if column in rows[row]}

    def _is_added_up(self, column: int) -> bool:
        """True if the column has only numbers. Otherwise it becomes a label, or gets a note."""
        cells = self._cells(column)
        odd = {row: cell for row, cell in cells.items() if cell.kind != "number"}
        if not odd:
            return any(row in self._values.get(column, ()) for row in cells)
        words = sum(cell.kind in ("text", "date") for cell in odd.values())
        if words > len(cells) / 2:
            self._labels.append(column)
            return False
        row, cell = next(iter(odd.items()))
        cause = f"{cell.text[:40]!r} in row {row} is no number"
        if cell.kind == "unsaved":
            cause = f"the formula in row {row} has no saved value"
        if len(odd) > 1:
            cause += f" (one of {len(odd):,} cells without a number)"
        note = f"{self._table.names[column]} is not added up, since {cause}."
        if cell.kind == "unsaved":
            note += " Opening and saving the file in a spreadsheet program works them out."
        self._result.notes.append(note)
        return False

    def _unit_kind(self, column: int) -> str:
        """Return "currency" or "measure" if a column of text names differing ones, or else ""."""
        texts = [cell.text for cell in self._cells(column).values()]
        if len({text.upper() for text in texts}) < 2:
            return ""
        if sum(is_currency(text.upper()) for text in texts) >= len(texts) / 2:
            return "currency"
        if sum(text in MEASURES for text in texts) >= len(texts) / 2:
            return "measure"
        return ""

    def _units(self, column: int, numbers: dict[int, Decimal]) -> dict[int, str]:
        """Each row's unit: that of its cell, or else what a column of units says."""
        rows = self._table.rows
        units = {row: rows[row][column].unit for row in numbers}
        for other, kind in sorted(self._unit_columns.items(), key=lambda at: abs(at[0] - column)):
            is_right_of = other == column + 1
            is_left_of = other == column - 1 and other - 1 not in self._values
            is_beside = is_right_of or is_left_of
            is_for_column = kind == "currency" or (kind == "measure" and is_beside)
            if not is_for_column or "%" in units.values() or len(set(units.values()) - {""}) > 1:
                continue
            for row in numbers:
                text = rows[row][other].text if other in rows[row] else ""
                if kind == "currency":
                    text = text.upper()
                units[row] = text
            break
        return units

    def _add_column(self, column: int) -> None:
        name = self._table.names[column]
        notes = self._result.notes
        numbers = self._numbers(column, self._rows)
        units = self._units(column, numbers)
        used = list(dict.fromkeys(unit for row, unit in units.items() if unit or numbers[row]))
        named = [unit for unit in used if unit]
        if len(named) > 1 or (len(used) > 1 and not is_currency(named[0])):
            listed = ", ".join(unit or "none" for unit in used[:MOST_GROUPS])
            notes.append(
                f"{name} has no single total, since its currencies or units differ: {listed}."
            )
            if len(used) <= MOST_GROUPS:
                self._summed[column] = units
                self._add_totals(column, self._rows, "")
            return
        if named == ["%"]:
            self._shares.add(column)
        elif len(used) > 1:
            notes.append(f"{name} is in {named[0]}. Numbers with no currency are taken to be too.")
        elif named:
            notes.append(f"{name} is in {named[0]}.")
        self._summed[column] = {}
        self._add_totals(column, self._rows, "")
        self._add_spread(column, numbers)
        hidden = self._table.sheet.hidden_rows
        if not hidden.isdisjoint(numbers):
            visible = [row for row in self._rows if row not in hidden]
            self._add_totals(column, visible, " of the visible rows only")
        if len(numbers) < len(self._rows):
            notes.append(
                f"{name} has a number in {len(numbers):,} of the {len(self._rows):,} rows. "
                "Its average is of those."
            )

    def _numbers(self, column: int, rows: Iterable[int]) -> dict[int, Decimal]:
        values = self._values[column]
        return {row: values[row] for row in rows if row in values}

    def _sign(self, column: int) -> str:
        return "%" if column in self._shares else ""

    def _add_totals(self, column: int, rows: Iterable[int], where: str) -> None:
        name = self._table.names[column]
        units = self._summed[column]
        totals: dict[str, Decimal] = {}
        if not units:
            totals[name] = Decimal()
        for row, value in self._numbers(column, rows).items():
            title = name
            if units:
                title = f"{name} in {units[row] or 'no unit'}"
            totals[title] = totals.get(title, Decimal()) + value
        for title, total in totals.items():
            self._result.lines[f"Total {title}{where}"] = plain(total) + self._sign(column)

    def _add_spread(self, column: int, numbers: dict[int, Decimal]) -> None:
        name = self._table.names[column]
        sign = self._sign(column)
        mean = sum(numbers.values(), Decimal()) / len(numbers)
        rounded = round(mean, 4) if abs(mean) >= 10**8 else _AVERAGING.plus(mean)
        self._result.lines[f"Average {name}"] = shortest(rounded) + sign
        for title, value in (("Highest", max(numbers.values())), ("Lowest", min(numbers.values()))):
            rows = [row for row, each in numbers.items() if each == value]
            text = plain(value) + sign
            labels = "; ".join(filter(None, map(self._label, rows[:3])))[:200]
            if labels and len(rows) > 3:
                labels += f"; and {len(rows) - 3:,} more"
            if labels:
                text += f" ({labels})"
            self._result.lines[f"{title} {name}"] = text

    def _label(self, row: int) -> str:
        cells = self._table.rows[row]
        return ", ".join(shown(cells[column]) for column in self._labels if column in cells)

    def _group_labels(self, column: int) -> dict[int, str]:
        """Each row's label. A stored number has no text, nor a value in the rows that it spans."""
        labels = {}
        label = ""
        for number, row in self._table.rows.items():
            cell = row.get(column)
            if cell is None:
                label = ""
            elif cell.text or not cell.is_merged:
                label = cell.text or shown(cell)
            labels[number] = label
        return {number: labels[number] for number in self._rows}

    def _add_groups(self, by: int) -> None:
        name = self._table.names[by]
        labels = self._group_labels(by)
        groups: dict[str, list[int]] = {}
        for row, label in labels.items():
            groups.setdefault(_group_key(label), []).append(row)
        if len(groups) == len(self._rows) or len(groups) > MOST_GROUPS:
            return
        group_lines = len(self._result.lines) - 4 * len(self._summed)
        if group_lines + len(groups) * (len(self._summed) + 1) > MOST_GROUP_LINES:
            self._result.notes.append(f"Totals for each {name} are not listed, for lack of room.")
            return
        for rows in groups.values():
            value = labels[rows[0]][:200] or "empty"
            where = f" where {name} is {value}"
            if f"Number of rows{where}" in self._result.lines:
                where += f" (as in row {rows[0]})"
            self._result.lines[f"Number of rows{where}"] = str(len(rows))
            for column, units in self._summed.items():
                if not (units and self._unit_columns[by]):
                    self._add_totals(column, rows, where)
