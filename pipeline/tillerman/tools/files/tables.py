"""The rows and the totals of a table in a short text. Files go through `documents.totals`."""

from collections.abc import Sequence

from tillerman.documents.tables.delimited import TextTable
from tillerman.documents.tables.in_text import tables_in
from tillerman.documents.tables.report import NO_TABLE, report
from tillerman.documents.tables.sheet import text_sheet

TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


def rows_in(text: str) -> list[list[str]]:
    """The rows of a text's first table: in Markdown, as lines of "name: number", or as CSV."""
    return tables_in(text)[0].rows


def totals(rows: Sequence[Sequence[str]]) -> str:
    """A line for each figure. Empty if the rows are no table."""
    figures = report([text_sheet(TextTable([list(row) for row in rows]))])
    if figures == NO_TABLE:
        return ""
    return figures
