"""Knowing a table's rows of totals by formula, or by arithmetic and structure. Never by a word.

Arithmetic alone proves little, since 10, 20 and 30 may well be three sales. So each row that
equals a sum is weighed, and is left out, given both ways, or counted with a remark.
"""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise, takewhile
from typing import Literal

from tillerman.documents.tables.layout import Table, is_year
from tillerman.documents.tables.running_sums import Match, NumberRow, matches
from tillerman.documents.tables.sheet import Row

Verdict = Literal["left out", "left out for now", "both ways", "counted"]
Values = dict[int, dict[int, Decimal]]
"""The numbers of a table, by column and row."""
SURE = 3
"""The weight of evidence at which a row is left out."""
LONGEST_FOOTER = 12
BY_FORMULA = "its formula is worked out from other rows of the column"
SUM_OF_ABOVE = "it equals the sum of rows above it"
SUM_OF_BELOW = "it equals the sum of rows below it"
AFTER_TOTAL = "it comes after the table's last total"
UNLIKE = "it ends the table and is filled in unlike the other rows"
MAY_BE_HEADER = "its numbers may be years that name the columns"


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Verdict
    reason: str


def total_rows(table: Table, values: Values) -> dict[int, Finding]:
    """The rows that are, or may be, something other than entries."""
    found = {row: Finding("left out", BY_FORMULA) for row in _rows_with_formulas(table)}
    entries = _entries(table, _amounts(values), set(found))
    if not entries:
        return found
    known = set(found)
    found |= _Weighing(table, entries, known, is_upwards=False).findings()
    if all(each.verdict == "counted" for each in found.values()):
        found |= _Weighing(table, entries[::-1], known, is_upwards=True).findings()
    found |= _footer(entries, found)
    first = entries[0].row
    if table.header is None and len(entries) > 1 and first not in found:
        cells = [cell for cell in table.rows[first].values() if cell.kind == "number"]
        below = table.rows[entries[1].row].values()
        if cells and all(map(is_year, cells)) and not any(map(is_year, below)):
            found[first] = Finding("both ways", MAY_BE_HEADER)
    return dict(sorted(found.items()))


class _Weighing:
    """Weighs the rows that equal the sum of those before them, in the order given."""

    def __init__(self, table: Table, entries: list[NumberRow], known: set[int], is_upwards: bool):
        self._table = table
        self._entries = entries
        self._known = known
        self._is_upwards = is_upwards
        self._reason = SUM_OF_BELOW if is_upwards else SUM_OF_ABOVE
        signs = {(c, value > 0) for each in entries for c, value in each.values.items() if value}
        self._with_both_signs = {column for column, sign in signs if (column, not sign) in signs}

    def findings(self) -> dict[int, Finding]:
        found = matches(self._entries, self._is_set_aside, self._known)
        if not found:
            return {}
        verdicts = {match.position: self._verdict(match) for match in found}
        for fewest_addends in (2, 1):
            chain = self._chain(fewest_addends)
            if chain:
                verdicts = {at: each for at, each in verdicts.items() if each == "left out"}
                verdicts = chain | verdicts
                break
        return {
            self._entries[position].row: Finding(verdict, self._reason)
            for position, verdict in verdicts.items()
            if verdict
        }

    def _is_set_aside(self, match: Match) -> bool:
        return self._verdict(match) in ("left out", "left out for now", "both ways")

    def _verdict(self, match: Match) -> Verdict | None:
        entry = self._entries[match.position]
        is_last = match.position == len(self._entries) - 1
        if self._repeats_labels(match):
            return None
        if match.addends == 1:
            if entry.is_apart and not match.others_differ:
                return "both ways"
            if len(self._entries) == 2 and not self._is_upwards:
                return "counted"
            return None
        # A sum of ups and downs passes through many values by chance.
        is_wandering = self._with_both_signs.issuperset(match.columns)
        is_striking = self._agree_apart(match) and self._digits(match) > 2
        if is_wandering and not (is_last or entry.is_apart or is_striking):
            return None

        weight = self._weight(match)
        if weight >= SURE and (match.is_exact or entry.is_apart):
            return "left out"
        if weight >= 1 and is_last and not self._is_upwards and not self._is_like_entry(match):
            if match.is_exact and not match.others_differ:
                return "left out for now"
            return "both ways"
        if weight >= 2:
            return "both ways"
        if is_last or (weight >= 0 and not self._is_upwards):
            return "counted"
        return None

    def _weight(self, match: Match) -> int:
        entry = self._entries[match.position]
        is_last = match.position == len(self._entries) - 1
        evidence = (
            (2, entry.is_apart),
            (2, self._agree_apart(match)),
            (1, is_last and not self._is_upwards),
            (1, abs(entry.row - self._entries[match.position - 1].row) > 1),
            (1, match.addends > 2),
            (1, self._digits(match) > 2),
            (-1, match.others_differ),
        )
        return sum(weight for weight, holds in evidence if holds)

    def _chain(self, fewest_addends: int) -> dict[int, Verdict]:
        """Subtotals that bear each other out, since they cover the table to its last row."""

        def is_link(match: Match) -> bool:
            is_apart = self._entries[match.position].is_apart
            if self._repeats_labels(match) or not match.is_exact:
                return False
            return is_apart or match.addends >= fewest_addends

        links = list(filter(is_link, matches(self._entries, is_link, self._known)))
        if not links or links[-1].position != len(self._entries) - 1:
            return {}
        firm = [match for match in links if match.addends > 1]
        runs = {(match.starts_at, match.addends) for match in firm}
        if len(runs) < 2:
            return {}
        is_sure = len(firm) > 2 or sum(map(self._digits, firm)) > 3
        is_sure = is_sure and not any(match.others_differ for match in links)
        if is_sure or all(self._entries[match.position].is_apart for match in links):
            return {match.position: "left out" for match in links}
        return {match.position: "both ways" for match in links}

    def _digits(self, match: Match) -> int:
        values = self._entries[match.position].values
        return max(len(values[column].normalize().as_tuple().digits) for column in match.columns)

    def _agree_apart(self, match: Match) -> bool:
        """True if two columns agree that are not multiples of each other, as price and tax are."""
        total = self._entries[match.position].values
        addend = self._entries[match.position - 1].values
        shares = {round(addend.get(c, 0) / total[c], 2) for c in match.columns if total[c]}
        return len(shares) > 1 and not match.others_differ

    def _repeats_labels(self, match: Match) -> bool:
        """True if the row has just the labels of the one before, so nothing can mark it."""
        entry = self._entries[match.position]
        labels = _labels(self._table.rows[entry.row])
        before = _labels(self._table.rows[self._entries[match.position - 1].row])
        return bool(labels) and labels == before and not entry.is_apart

    def _is_like_entry(self, match: Match) -> bool:
        """True if the row is inside a merged group, or has a date and no label."""
        row = self._table.rows[self._entries[match.position].row]
        if any(cell.is_merged for cell in row.values()):
            return True
        return not _labels(row) and any(cell.kind == "date" for cell in row.values())


def _labels(row: Row) -> dict[int, str]:
    return {column: cell.text for column, cell in row.items() if cell.kind == "text"}


def _rows_with_formulas(table: Table) -> set[int]:
    """The rows whose formulas sum their column. A column that is mostly such is a series."""
    filled: Counter[int] = Counter()
    summing: dict[int, list[int]] = {}
    for number, row in table.rows.items():
        filled.update(row.keys())
        for column, cell in row.items():
            if cell.sums_column:
                summing.setdefault(column, []).append(number)
    found: set[int] = set()
    for column, rows in summing.items():
        if len(rows) == 1 or len(rows) <= filled[column] * 2 / 3:
            found.update(rows)
    return found


def _amounts(values: Values) -> Values:
    """Drop the columns that only count the rows or repeat one number, if others remain."""
    amounts = {}
    for column, numbers in values.items():
        steps = {later - earlier for earlier, later in pairwise(numbers.values())}
        if len(numbers) < 3 or steps not in ({0}, {1}):
            amounts[column] = numbers
    return amounts or values


def _entries(table: Table, values: Values, known: set[int]) -> list[NumberRow]:
    numbers: dict[int, dict[int, Decimal]] = {row: {} for row in known}
    for column, by_row in values.items():
        for row, value in by_row.items():
            numbers.setdefault(row, {})[column] = value
    rows = [table.rows[row] for row in numbers]
    last_amount = max(values, default=0)
    usual = {}
    for column in table.names:
        kinds = Counter(row[column].kind for row in rows if column in row)
        for kind, count in kinds.most_common(1):
            # Text to the right of the amounts is a remark, which any row may lack.
            is_remark = kind == "text" and column > last_amount and min(table.names) not in values
            if count > len(rows) / 2 and not is_remark:
                usual[column] = kind

    def is_apart(row: Row) -> bool:
        return any(column not in row or row[column].kind != kind for column, kind in usual.items())

    apart = {row for row in numbers if is_apart(table.rows[row])}
    # Where most rows lack something, as with debit and credit, lacking it marks nothing.
    if len(apart) > len(numbers) / 2:
        apart = set()
    return [NumberRow(row, numbers[row], row in apart) for row in sorted(numbers)]


def _footer(entries: list[NumberRow], found: dict[int, Finding]) -> dict[int, Finding]:
    """Last rows that match no sum, yet may be an average, a balance or a total that is wrong."""

    def is_open(entry: NumberRow) -> bool:
        return entry.row not in found or found[entry.row].verdict == "counted"

    after = list(takewhile(is_open, reversed(entries)))
    if len(after) < len(entries) and len(after) <= LONGEST_FOOTER:
        total = found[entries[-len(after) - 1].row]
        is_below_entries = any(map(is_open, entries[: -len(after) - 1]))
        if total.verdict == "left out" and total.reason != SUM_OF_BELOW and is_below_entries:
            return {entry.row: Finding("both ways", AFTER_TOTAL) for entry in after}

    unlike = list(takewhile(lambda entry: entry.is_apart, after))
    others = [entry for entry in entries[: len(entries) - len(unlike)] if is_open(entry)]
    if not unlike or len(unlike) > LONGEST_FOOTER or len(others) < 2:
        return {}
    if any(entry.is_apart for entry in others):
        return {}
    is_set_off = unlike[-1].row > others[-1].row + 1
    is_largest = any(
        all(abs(value) > abs(other.values.get(column, Decimal())) for other in others)
        for entry in unlike
        for column, value in entry.values.items()
    )
    verdict: Verdict = "both ways" if is_set_off or is_largest else "counted"
    return {entry.row: Finding(verdict, UNLIKE) for entry in unlike}
