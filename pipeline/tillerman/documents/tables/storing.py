"""Deciding which cells of a table of text a workbook stores as numbers or dates."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from tillerman.documents.tables.numbers import (
    Choice,
    Mark,
    Number,
    decimal_marks,
    parse_number,
    shortest,
)
from tillerman.documents.tables.sheet import column_letters, is_date
from tillerman.documents.tables.units import is_currency

MOST_DIGITS = 15
MOST_DECIMALS = 12
MOST_NOTES = 5
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True, slots=True)
class Stored:
    value: float | date
    format: str


class Storing:
    """What the cells of these rows become. A cell that is not clearly a value stays text."""

    def __init__(self, rows: Rows, separator: str = "") -> None:
        self._rows = rows
        self._separator = separator
        columns: dict[int, list[Number]] = {}
        for row in rows:
            for column, text in enumerate(row):
                number = _amount(text)
                if number:
                    columns.setdefault(column, []).append(number)
        self._choices = decimal_marks(columns, separator)
        self._with_clear_numbers = {
            column
            for column, numbers in columns.items()
            if not all(number.may_be_text for number in numbers)
        }

    def stored(self, text: str, column: int) -> Stored | None:
        """The value of a cell in that column, which counts from 0. None if it stays text."""
        text = text.strip()
        if re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d", text):
            with suppress(ValueError):
                return Stored(date.fromisoformat(text), "yyyy-mm-dd")
        number = _amount(text)
        if number is None or column not in self._with_clear_numbers:
            return None
        mark = self._choices[column].mark
        if mark is None and number.has_two_readings:
            return None
        return _stored(number, mark or ".")

    def notes(self) -> list[str]:
        """Sentences on cells that may not be stored as meant, for the user and the model."""
        notes = [
            _note(column, choice.example, choice)
            for column, choice in sorted(self._choices.items())
            if choice.example
        ]
        if len(notes) > MOST_NOTES:
            notes[MOST_NOTES:] = [f"{len(notes) - MOST_NOTES} more columns have two readings."]
        dates = (text for row in self._rows for text in row if is_date(text))
        as_text = next((text for text in dates if not self.stored(text, 0)), None)
        if as_text:
            notes.append(
                f"{as_text[:30]!r} stays text. Only a date like 2026-01-31 becomes a date."
            )
        widths = Counter(len(row) for row in self._rows if len(row) > 1)
        if self._separator == "," and widths:
            usual = widths.most_common(1)[0][0]
            longer = [at for at, row in enumerate(self._rows, 1) if any(row[usual:])]
            if longer:
                notes.append(
                    f"Row {longer[0]} has more cells than others. "
                    "A number or a text with a comma in it needs quotes."
                )
        return notes


def _note(column: int, number: Number, choice: Choice) -> str:
    small, large = map(shortest, sorted((abs(number.value(".")), abs(number.value(",")))))
    opening = f"In column {column_letters(column + 1)}, {number.digits} can be {large} or {small}"
    if choice.mark:
        return f"{opening}. It is stored as {shortest(abs(number.value(choice.mark)))}."
    return f"{opening}, so such cells stay text. Written as {large} or {small}, it is a number."


def _amount(text: str) -> Number | None:
    """A number that a cell can hold. A long code, or a text such as "3 eggs", is none."""
    number = parse_number(text)
    if number is None or number.value(".").adjusted() >= MOST_DIGITS:
        return None
    if number.unit and number.unit != "%" and not is_currency(number.unit):
        return None
    if number.may_be_text and text.lstrip().startswith("+") and len(number.digits) > 6:
        return None  # A phone number.
    return number


def _stored(number: Number, mark: Mark) -> Stored:
    value = number.value(mark)
    decimals = max(-int(value.as_tuple().exponent), 0)
    marks = len(re.findall(r"\D", number.digits))
    is_grouped = marks > 1 or (marks == 1 and not decimals)
    digits = "#,##0" if is_grouped else "0"
    if decimals > MOST_DECIMALS and abs(value) < 1e-6:
        digits = "0.00E+00"
    elif decimals:
        digits += "." + "0" * min(decimals, MOST_DECIMALS)
    if number.unit == "%":
        return Stored(float(value.scaleb(-2)), f"{digits}%")
    if number.before.isalpha():
        digits = f'"{number.before} "{digits}'
    elif number.before:
        digits = f'"{number.before}"{digits}'
    elif number.after:
        digits += f'"{number.after}"'
    return Stored(float(value), digits)
