"""A text's changed lines, with their words struck out and underlined in place."""

from collections.abc import Iterator

from tillerman.documents.difference import Line, Lines
from tillerman_desktop.changes.writer import Writer
from tillerman_desktop.ui.words import tr


def write_lines(writer: Writer, lines: Lines) -> Iterator[None]:
    """Write each passage below the number of its first line, with pauses between the lines."""
    for passage in lines.passages:
        yield
        first = passage[0]
        writer.line(tr("From line {:,}").format(first.new_number or first.old_number), "small", 16)
        for position, line in enumerate(passage):
            if position:
                yield
            _write_line(writer, line)


def write_ending(writer: Writer, lines: Lines, is_whole_file: bool) -> None:
    if "line ends" in lines.other:
        writer.line(tr("The invisible marks that end its lines are different."), gap=16)
    if "encoding" in lines.other:
        writer.line(tr("The encoding of its letters is different."), gap=16)
    if lines.is_cut:
        writer.line(tr("There are more changes than can be shown here."), "muted", 16)
    elif is_whole_file and not lines.passages:
        writer.line(tr("The file is empty."), "muted")
    elif not (lines.passages or lines.other):
        writer.line(tr("No changes to this file."), "muted")
    elif not is_whole_file:
        writer.nothing_else()


def _write_line(writer: Writer, line: Line) -> None:
    if line.change == "same":
        writer.line(line.new, "muted", 0)
    elif line.old or line.new:
        writer.words(line.words, 0)
    else:
        writer.line(tr("(empty line)"), line.change, 0)
