"""The totals of a table, which a model should not have to add up."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from tillerman.authoring import rows_of

TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
HEADING = "[Worked out from all rows]"
MOST_GROUPS = 12
MOST_COLUMNS = 30
_NUMBER = re.compile(r"([-−]?)[$€£¥]? ?(\d[\d.,' ]{0,30}?) ?(?:[$€£%]|[A-Z]{3})?")
SUM_ROW = re.compile(r"(?:grand |sub)?totals?\b|sum(?:me)?\b|gesamt|合计", re.IGNORECASE)
Row = Sequence[str]


def rows_in(text: str) -> list[list[str]]:
    """The rows of a text's first table: in Markdown, as lines of "name: number", or as CSV."""
    if first := re.search(r"^\|.*(?:\n\|.*)*", text, re.MULTILINE):
        return rows_of(first[0])
    if len(listed := re.findall(r"^[-* ]*([^:,\n]+): (\D?[\d.,]+) *$", text, re.MULTILINE)) > 2:
        return [["name", "amount"], *map(list, listed)]
    return list(filter(None, rows_of(text)))


def totals(rows: Sequence[Row]) -> str:
    """A line for each figure of the first table. Empty if the rows are no table."""
    filled = [[" ".join(cell.split()) for cell in row] for row in rows]
    start = next((at for at, row in enumerate(filled) if sum(map(bool, row)) > 1), len(rows))
    end = next((at for at in range(start, len(rows)) if not rows[at]), len(rows))
    header, *body = filled[start:end] or [[]]
    body = [row + [""] * (len(header) - len(row)) for row in body if any(row)]
    body = [row for row in body if not SUM_ROW.match(next(filter(None, row)))]
    if not body:
        return ""
    columns = {at: _numbers([row[at] for row in body]) for at in range(len(header))[:MOST_COLUMNS]}
    numbers = {at: values for at, values in columns.items() if values}
    texts = [at for at in columns if at not in numbers]
    lines = [HEADING, f"Number of rows: {len(body)}"]
    for at, values in numbers.items():
        labels = [", ".join(filter(None, (row[t] for t in texts))) for row in body]
        lines += _figures(header[at], values, labels)
    for at in texts:
        odd = [row[at] for row in body if row[at] and not _NUMBER.fullmatch(row[at])]
        if 0 < len(odd) < len(body) / 2:
            lines.append(f"[{header[at]} is not added up, since {odd[0][:40]!r} is no number.]")
    for by in texts:
        groups = defaultdict[str, list[int]](list)
        for position, row in enumerate(body):
            groups[row[by].casefold()].append(position)
        for members in groups.values() if len(groups) < min(MOST_GROUPS, len(body)) else ():
            where = f"where {header[by]} is {body[members[0]][by] or 'empty'}"
            lines.append(f"Number of rows {where}: {len(members)}")
            for at, values in numbers.items():
                total = sum(values[each] for each in members if each in values)
                lines.append(f"Total {header[at]} {where}: {total}")
    return "\n".join(lines)


def _figures(name: str, values: dict[int, Decimal], labels: list[str]) -> Iterator[str]:
    total = sum(values.values(), Decimal())
    yield f"Total {name}: {total}"
    yield f"Average {name}: {float(total / len(values)):.10g}"
    for title, value in (("Highest", max(values.values())), ("Lowest", min(values.values()))):
        rows = "; ".join([labels[at] for at, each in values.items() if each == value][:3])
        yield f"{title} {name}: {value}" + f" ({rows[:200]})" * bool(rows.strip("; "))


def _numbers(cells: Sequence[str]) -> dict[int, Decimal]:
    """A column's numbers by row. Empty if a cell is neither a number nor empty.

    The comma is the decimal mark if a cell shows that it can be nothing else.
    """
    found = {at: _NUMBER.fullmatch(cell) for at, cell in enumerate(cells) if cell}
    digits = {at: (bool(each[1]), each[2]) for at, each in found.items() if each}
    has_comma = any(re.search(r",(?:\d\d?|\d{4,})$|\.\d{3},", d) for _, d in digits.values())
    marks = str.maketrans(",", ".", ".' ") if has_comma else str.maketrans("", "", ",' ")
    plain = {at: "-" * is_negative + d.translate(marks) for at, (is_negative, d) in digits.items()}
    if len(plain) < len(found) or any(each.count(".") > 1 for each in plain.values()):
        return {}
    return {at: Decimal(each) for at, each in plain.items()}
