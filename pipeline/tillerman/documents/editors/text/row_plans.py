"""The steps that add and remove the rows of a table."""

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.text.markup import Line, Words
from tillerman.documents.editors.text.rewording import as_paragraphs
from tillerman.documents.editors.text.steps import NewRows, RowRemoval
from tillerman.documents.editors.text.story import BLANK, CELL, END, Row, Story


def new_rows(story: Story, beside: Row | None, is_before: bool, lines: list[Line]) -> NewRows:
    if beside is None:
        raise ConfigError(
            "An edit cannot make a new table. To add a row to one, quote the row beside it."
        )
    model = beside
    if not is_before and beside.element.getparent().find("{*}tr") is beside.element:
        # The first row is often the headings'.
        following = next(beside.element.itersiblings("{*}tr"), None)
        model = next((row for row in story.rows if row.element is following), beside)
    return NewRows(beside, is_before, model, [_cells(model, line) for line in lines])


def _cells(model: Row, line: Line) -> list[Words]:
    first, *cells, last = line.words.split(CELL)
    if first.text or last.text or len(cells) != len(model.cells):
        raise ConfigError(
            f"A new row needs {len(model.cells)} cells, with a bar before and after each."
        )
    pairs = list(zip(cells, model.cells, strict=True))
    if any(words.text and not paragraph for words, paragraph in pairs):
        raise ConfigError(
            "A new row is made like the one beside it, which has merged cells. Leave the same "
            "cells empty, or add it beside another row."
        )
    return [as_paragraphs(words) for words, paragraph in pairs if paragraph]


def row_removal(story: Story, start: int, end: int) -> RowRemoval:
    row = story.row_around(start, end)
    if row and not (story.text[row.start : start] + story.text[end : row.end]).strip(
        BLANK + CELL + END
    ):
        return RowRemoval(row)
    raise ConfigError("To delete a row, quote all of it. To empty cells, keep their bars in new.")
