"""The one parser of tables that are text: CSV with any common separator, and Markdown."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from tillerman.core.errors import ConfigError
from tillerman.documents.tables.numbers import parse_number

SEPARATORS = "\t;,|"
SAMPLE = 20_000
"""How many characters decide the separator."""
_END = "\ufdd0"
"""A character that no text has. If it does not come out as a row, a quote was never closed."""


@dataclass(frozen=True, slots=True)
class TextTable:
    rows: list[list[str]]
    separator: str = ""
    """Empty for Markdown and for a single column."""
    first_row: int = 1
    has_open_quote: bool = False


def parse_table(text: str) -> TextTable:
    """The cells of CSV, or of Markdown tables with an empty row between them."""
    whole = unfenced(text.removeprefix("\ufeff")).rstrip("\r\n")
    text = whole.lstrip("\r\n")
    first_row = whole.count("\n", 0, len(whole) - len(text)) + 1
    if text.startswith("|"):
        from tillerman.core.markdown import tables

        rows = [row for table in tables(text) for row in ([], *table)]
        if rows:
            return TextTable(rows[1:])
    try:
        declared = re.match(r"sep=(.)[\r\n]+", text)  # Excel's own way to name it.
        if declared:
            separator = declared[1]
            text = text[declared.end() :]
        else:
            separator = _separator(text[:SAMPLE])
        rows = _rows(f"{text}\n{_END}", separator or "\t")
    except (csv.Error, ValueError) as error:
        raise ConfigError(f"This cannot be read as CSV: {error}.") from error
    if rows[-1] == [_END]:
        return TextTable(rows[:-1], separator, first_row)
    rows[-1][-1] = rows[-1][-1].removesuffix(f"\n{_END}")
    return TextTable(rows, separator, first_row, has_open_quote=True)


def unfenced(text: str) -> str:
    """Remove the code fence that models like to put around a whole table or document."""
    found = re.fullmatch(r"(`{3,})(?:csv|tsv|markdown|md)\s*\n(.*)\n\1", text.strip(), re.DOTALL)
    if found and f"\n{found[1]}" not in found[2]:
        return found[2]
    return text


def _rows(text: str, separator: str) -> list[list[str]]:
    lines = io.StringIO(text, newline="")
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t"))


def _separator(sample: str) -> str:
    fits = {separator: _fit(sample, separator) for separator in SEPARATORS}
    if fits["|"][0] < 2:
        del fits["|"]
    # In a tie, as in "1,5;2,5", commas between digits do not speak for the comma.
    fits[","] = (fits[","][0], _fit(re.sub(r"(?<=\d),(?=\d)", "", sample), ",")[1])
    best = max(fits, key=fits.__getitem__)
    if not fits[best][0] or (best == "," and _is_one_column(sample)):
        return ""
    return best


def _fit(sample: str, separator: str) -> tuple[int, int]:
    """How many rows have the commonest number of cells, and that number."""
    sizes = Counter(len(row) for row in _rows(sample, separator) if len(row) > 1)
    return max(((count, size) for size, count in sizes.items()), default=(0, 0))


def _is_one_column(sample: str) -> bool:
    """True if the commas are all inside numbers, below a first line that has none."""
    first, *lines = sample.splitlines()
    if len(sample) == SAMPLE:
        lines = lines[:-1]
    return "," not in first and all(parse_number(line) for line in lines if "," in line)
