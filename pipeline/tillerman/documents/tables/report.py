"""The figures of all tables in a file, as text for a model.

A table is worked out once for each way in which it can be read. A figure that differs between the
readings is given for each, with its condition in its name.
"""

from collections.abc import Iterator, Sequence
from decimal import localcontext
from typing import TypeVar

from tillerman.core.listing import first_few
from tillerman.documents.tables.columns import Figures, figures_of
from tillerman.documents.tables.layout import Table, shown, tables_on
from tillerman.documents.tables.numbers import (
    Choice,
    Mark,
    Number,
    decimal_marks,
    marks_shown,
    shortest,
)
from tillerman.documents.tables.sheet import Sheet, column_letters
from tillerman.documents.tables.total_rows import Finding, Values, total_rows

T = TypeVar("T")
HEADING = "[Worked out from all rows]"
NO_TABLE = "[There is no table to add up.]"
MOST_TABLES = 60
MOST_COLUMNS = 100
_LEFT_OUT = ("left out", "left out for now")
MOST_NAMED_ROWS = 8
BOTH_MARKS: tuple[Mark, Mark] = (",", ".")
EXACT_DIGITS = 700
"""Enough to add any two numbers of a workbook without rounding."""


def report(sheets: Sequence[Sheet]) -> str:
    """A line for each figure, and remarks in square brackets. It has no empty line."""
    found = [(sheet, tables_on(sheet)) for sheet in sheets]
    if not any(tables for _, tables in found):
        return NO_TABLE
    lines = [HEADING]
    room = MOST_TABLES
    for sheet, tables in found:
        title = _title(sheet)
        if not tables:
            lines.append(f"[{title} has no table.]")
            continue
        for table in tables[:room]:
            if len(tables) > 1:
                lines.append(f"[{title or 'Table'}, {_place(table)}]")
            elif title:
                lines.append(f"[{title}]")
            with localcontext(prec=EXACT_DIGITS):
                lines += _table_lines(table)
        if len(tables) > room:
            lines.append(f"[{title or 'The file'} has tables that are not added up. Use python.]")
        room = max(room - len(tables), 0)
        lines += (f"[{note}]" for note in _sheet_notes(sheet, tables))
    return "\n".join(lines)


def _title(sheet: Sheet) -> str:
    name = " ".join(sheet.name.split())
    if sheet.is_text:
        return name
    if sheet.is_hidden:
        return f"Hidden sheet “{name}”"
    return f"Sheet “{name}”"


def _place(table: Table) -> str:
    first = f"{column_letters(min(table.names))}{table.header or min(table.rows)}"
    return f"{first}:{column_letters(max(table.names))}{max(table.rows)}"


def _sheet_notes(sheet: Sheet, tables: list[Table]) -> Iterator[str]:
    yield from sheet.notes
    inside = {row for table in tables for row in table.rows}
    inside |= {table.header for table in tables if table.header}
    outside = sorted(sheet.rows.keys() - inside)
    if outside:
        yield f"Outside the table, and not counted: {_row_numbers(outside)}."


def _table_lines(table: Table) -> list[str]:
    overlong = _overlong_row(table)
    if overlong:
        return [
            f"[Nothing is added up, since row {overlong} has more cells than the header. "
            f"A number or a text in it may hold the separator {table.sheet.separator!r} unquoted.]"
        ]
    notes = list(table.notes)
    if len(table.names) > MOST_COLUMNS:
        notes.append(f"Only the first {MOST_COLUMNS} columns are added up. Use python for others.")
        table.names = dict(list(table.names.items())[:MOST_COLUMNS])
    written = _written_numbers(table)
    choices = decimal_marks(written, table.sheet.separator)
    notes += _number_notes(table, written, choices)

    readings: dict[tuple[str, str], Figures] = {}
    for mark, if_mark in _marks_to_try(choices).items():
        values = _values(table, choices, mark)
        findings = total_rows(table, values)
        notes += _row_notes(table, findings, if_mark)
        for if_rows, rows in _rows_to_try(table, findings).items():
            readings[if_mark, if_rows] = figures_of(table, values, rows)
    for figures in readings.values():
        notes += figures.notes
    notes += _hidden_notes(table)
    return [*_merged(readings), *(f"[{note}]" for note in dict.fromkeys(notes))]


def _overlong_row(table: Table) -> int | None:
    """A row of CSV whose cells have slipped, as those of `Rent,1,200` do."""
    widths = table.sheet.widths
    if not table.sheet.separator:
        return None
    width = widths[table.header] if table.header else min(widths[row] for row in table.rows)
    are_all_longer = all(widths[row] > width for row in table.rows)
    for number, row in table.rows.items():
        if max(row) > width or (widths[number] > width and not are_all_longer):
            return number
    return None


def _written_numbers(table: Table) -> dict[int, list[Number]]:
    written: dict[int, list[Number]] = {}
    for row in table.rows.values():
        for column, cell in row.items():
            if cell.written and column in table.names:
                written.setdefault(column, []).append(cell.written)
    return written


def _marks_to_try(choices: dict[int, Choice]) -> dict[Mark, str]:
    """The decimal marks for the columns that show none, each with its condition."""
    for choice in choices.values():
        if choice.mark is None and choice.example:
            number = choice.example
            return {
                mark: f" if {number.digits} is {shortest(abs(number.value(mark)))}"
                for mark in BOTH_MARKS
            }
    return {".": ""}


def _values(table: Table, choices: dict[int, Choice], mark: Mark) -> Values:
    values: Values = {}
    for number, row in table.rows.items():
        for column, cell in row.items():
            if column not in table.names:
                continue
            if cell.written:
                value = cell.written.value(choices[column].mark or mark)
                values.setdefault(column, {})[number] = value
            elif cell.value is not None:
                values.setdefault(column, {})[number] = cell.value
    return values


def _rows_to_try(table: Table, findings: dict[int, Finding]) -> dict[str, list[int]]:
    """The rows to count under each condition."""
    left_out = {row for row, each in findings.items() if each.verdict in _LEFT_OUT}
    unsure = {row for row, each in findings.items() if each.verdict == "both ways"}
    rows = [row for row in table.rows if row not in left_out]
    if not unsure:
        return {"": rows}
    named = _row_numbers(sorted(unsure))
    return {f" without {named}": [row for row in rows if row not in unsure], f" with {named}": rows}


def _merged(readings: dict[tuple[str, str], Figures]) -> Iterator[str]:
    """Each figure with only those conditions that it depends on."""
    names = dict.fromkeys(name for figures in readings.values() for name in figures.lines)
    for name in names:
        by_mark: dict[str, dict[str, str | None]] = {}
        for (if_mark, if_rows), figures in readings.items():
            by_mark.setdefault(if_mark, {})[if_rows] = figures.lines.get(name)
        simplest = {if_mark: _unless_alike(by_rows) for if_mark, by_rows in by_mark.items()}
        for if_mark, by_rows in _unless_alike(simplest).items():
            for if_rows, value in by_rows.items():
                if value is not None:
                    yield f"{name}{if_rows}{if_mark}: {value}"


def _unless_alike(by_condition: dict[str, T]) -> dict[str, T]:
    """Drop the conditions if they all give the same value."""
    first, *others = by_condition.values()
    if all(each == first for each in others):
        return {"": first}
    return by_condition


def _number_notes(
    table: Table, written: dict[int, list[Number]], choices: dict[int, Choice]
) -> Iterator[str]:
    for column, choice in choices.items():
        name = table.names[column]
        if len(written[column]) < sum(column in row for row in table.rows.values()) / 2:
            is_label = not any(row[column].value for row in table.rows.values() if column in row)
            if is_label:
                continue
        if not table.sheet.is_text:
            yield (
                f"{name} has numbers that are stored as text ({len(written[column]):,}). "
                "They count here, though a spreadsheet's SUM skips them."
            )
        number = choice.example
        if number and choice.mark:
            value = shortest(abs(number.value(choice.mark)))
            yield (
                f"{name} does not show its decimal mark. By the rest of the file, "
                f"{number.digits} is read as {value}."
            )
        elif number:
            first, second = (shortest(abs(number.value(mark))) for mark in BOTH_MARKS)
            yield (
                f"{name} has two readings: {number.digits} can be {first} or {second}, and nothing "
                "in the file says which. Ask the user, or give both."
            )
        elif len(marks_shown(written[column])) > 1:
            yield f"{name} has both decimal points and decimal commas. Each is read as one."


def _row_notes(table: Table, findings: dict[int, Finding], condition: str) -> Iterator[str]:
    grouped: dict[Finding, list[int]] = {}
    for row, finding in findings.items():
        grouped.setdefault(finding, []).append(row)
    for finding, rows in grouped.items():
        named = first_few([_described(table, row) for row in rows], MOST_NAMED_ROWS)
        reason = finding.reason
        if len(rows) > 1:
            reason = f"for each, {reason}"
        if finding.verdict == "left out":
            yield f"Left out as totals{condition}: {named}, since {reason}."
        elif finding.verdict == "left out for now":
            yield (
                f"Left out as a total{condition}: {named}, since {reason}. That could be chance, "
                "so there are two readings: if it is an ordinary entry, add it to the total."
            )
        elif finding.verdict == "both ways":
            yield (
                f"Two readings{condition}: {named} may or may not be an ordinary entry, since "
                f"{reason}. Judge by what it says, or ask the user, and say which figure you took."
            )
        else:
            yield (
                f"Counted as an ordinary entry{condition}: {named}, though {reason}. "
                "If it is a total, take it off."
            )


def _hidden_notes(table: Table) -> Iterator[str]:
    hidden = sorted(table.sheet.hidden_rows & table.rows.keys())
    if hidden:
        yield f"Hidden or filtered out, but counted: {_row_numbers(hidden)}."
    names = [name for column, name in table.names.items() if column in table.sheet.hidden_columns]
    if names:
        yield f"Hidden columns: {', '.join(names)}."


def _described(table: Table, row: int) -> str:
    cells = ", ".join(filter(None, map(shown, table.rows[row].values())))
    return f"row {row} ({cells[:100]})"


def _row_numbers(rows: Sequence[int]) -> str:
    word = "row" if len(rows) == 1 else "rows"
    return f"{word} {first_few(list(map(str, rows)), MOST_NAMED_ROWS)}"
