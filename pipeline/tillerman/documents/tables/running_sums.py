"""Finding rows whose numbers equal the sums of the rows before them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

MOST_SUBTOTALS = 50
"""How far back a total of subtotals may reach, short of the table's start."""


@dataclass(frozen=True, slots=True)
class NumberRow:
    """A row that has numbers."""

    row: int
    values: dict[int, Decimal]
    is_apart: bool
    """True if a cell is empty, or of another kind, where most rows agree."""


@dataclass(frozen=True, slots=True)
class Match:
    """An entry that equals the sum of a run of entries, in one column or more."""

    position: int
    columns: list[int]
    addends: int
    """The most numbers other than zero that make up one of its sums."""
    is_exact: bool
    """False if it agrees only within rounding."""
    others_differ: bool
    starts_at: int


@dataclass(frozen=True, slots=True)
class _Start:
    position: int
    sums: dict[int, float]
    counts: dict[int, int]


def matches(
    entries: Sequence[NumberRow], is_total: Callable[[Match], bool], known: set[int]
) -> list[Match]:
    """Walk the entries once. Those that `is_total` accepts, and the `known` rows, are not added.

    A run starts at the first entry, after a total, or after a row that is empty or has no numbers.
    """
    sums: dict[int, float] = {}
    counts: dict[int, int] = {}
    top = _Start(0, {}, {})
    after_totals = [top]
    section = top
    found = []
    for position, entry in enumerate(entries):
        starts = [section, after_totals[-1], top]
        follows_total = position > 0 and after_totals[-1].position == position
        if follows_total:
            starts = [*reversed(after_totals[-MOST_SUBTOTALS:]), top]
        match = None
        if entry.row not in known:
            unique = {start.position: start for start in starts}.values()
            tried = (_match(entry, position, each, sums, counts) for each in unique)
            match = max(filter(None, tried), key=lambda each: len(each.columns), default=None)
        if match:
            found.append(match)
        if entry.row in known or (match and is_total(match)):
            section = _Start(position + 1, dict(sums), dict(counts))
            after_totals.append(section)
            continue
        if position and abs(entry.row - entries[position - 1].row) > 1:
            section = _Start(position, dict(sums), dict(counts))
        for column, value in entry.values.items():
            if value:
                sums[column] = sums.get(column, 0) + float(value)
                counts[column] = counts.get(column, 0) + 1
    return found


def _match(
    entry: NumberRow, position: int, start: _Start, sums: dict[int, float], counts: dict[int, int]
) -> Match | None:
    columns = []
    most_addends = 0
    is_exact = True
    others_differ = False
    for column, value in entry.values.items():
        size = float(value)
        gap = abs(sums.get(column, 0) - start.sums.get(column, 0) - size)
        if gap > abs(size) / 1000 + 1e-9:
            others_differ = True
            continue
        addends = counts.get(column, 0) - start.counts.get(column, 0)
        if gap > abs(size) * 1e-11 + 1e-9:
            last_digit = 10.0 ** int(value.as_tuple().exponent)
            if addends < 2 or gap > last_digit * (addends + 1) / 2:
                others_differ = True
                continue
            is_exact = False
        if addends and (value or entry.is_apart):
            columns.append(column)
            most_addends = max(most_addends, addends)
    if not columns:
        return None
    return Match(position, columns, most_addends, is_exact, others_differ, start.position)
