"""Finding the tables in a text: Markdown's, a list of "name: number", or CSV."""

import re

from tillerman.core import markdown
from tillerman.documents.tables.delimited import TextTable, parse_table
from tillerman.documents.tables.numbers import parse_number
from tillerman.documents.tables.sheet import Sheet, text_sheet

_LISTED = re.compile(r"^([^:,;\t\n]+): ([^\d\n]*\d.*)$", re.MULTILINE)


def tables_in(text: str, name: str = "") -> list[TextTable]:
    if name.lower().endswith((".csv", ".tsv")):
        return [parse_table(text)]
    found = markdown_tables(text)
    if found:
        return found
    listed = [[label.lstrip("-* "), value] for label, value in _LISTED.findall(text)]
    numbers = sum(1 for _, value in listed if parse_number(value))
    if numbers > 2 and numbers > len(listed) / 2:
        return [TextTable([["name", "amount"], *listed])]
    return [parse_table(text)]


def markdown_tables(text: str) -> list[TextTable]:
    if "|" not in text:
        return []
    return [TextTable(rows) for rows in markdown.tables(text)]


def as_sheets(tables: list[TextTable]) -> list[Sheet]:
    if len(tables) == 1:
        return [text_sheet(tables[0])]
    return [text_sheet(table, f"Table {number}") for number, table in enumerate(tables, 1)]
