"""The formulas whose values move because of the edits, as a list below those."""

from collections.abc import Iterator, Sequence

from tillerman.documents.comparison import SheetChange
from tillerman_desktop.changes.cells import pieces_of, totals_of
from tillerman_desktop.changes.writer import Writer
from tillerman_desktop.ui.words import tr


def write_totals(writer: Writer, sheets: Sequence[SheetChange]) -> Iterator[None]:
    """Write a line for each total, with pauses between. Of several sheets, each is named."""
    totals = [(sheet, cell) for sheet in sheets for cell in totals_of(sheet)]
    for position, (sheet, cell) in enumerate(totals):
        yield
        if position == 0:
            writer.line(tr("Figures that change as a result"), "small", 8)
        place = cell.address
        if len(sheets) > 1:
            place = tr("{} of {}").format(cell.address, sheet.name)
        if cell.label:
            place = f"{cell.label} ({place})"
        writer.line(f"{place}: ", gap=0)
        for text, style in pieces_of(cell):
            writer.add(text, style)
