"""What differs in a workbook, a document or a deck, and what is to be said at the end.

This lays a comparison out, with its words marked in place. `Comparison.text` gives the same facts
as plain lines of a limited length, for the model, the command line and screen readers.
"""

from collections.abc import Iterator, Mapping, Sequence

from tillerman.core.listing import listed
from tillerman.documents.comparison import Comparison, ParagraphChange, SlideChange
from tillerman_desktop.changes.cells import write_sheet
from tillerman_desktop.changes.pairs import Pair, write_pair
from tillerman_desktop.changes.totals import write_totals
from tillerman_desktop.changes.writer import Writer
from tillerman_desktop.ui.words import dotted, one_line, tr

MOST_ERRORS = 10


def write_comparison(
    writer: Writer, comparison: Comparison, pictures: Mapping[int, Pair]
) -> Iterator[None]:
    """Write each change, with pauses between. The slides' pictures are by position in `slides`."""
    cells = sum(len(sheet.cells) for sheet in comparison.sheets)
    is_long = cells > 150 or len(comparison.paragraphs) > 8 or comparison.slide_count > 2
    if comparison.lost and is_long and not writer.is_compact:  # The ending is out of sight.
        writer.line(tr("Lost: {}.").format(comparison.losses), "warning")
    for sheet in comparison.sheets:
        yield from write_sheet(writer, sheet)
    yield from write_totals(writer, comparison.sheets)
    if comparison.paragraph_count == 1:
        writer.heading(tr("1 paragraph differs"))
    elif comparison.paragraph_count:
        writer.heading(tr("{:,} paragraphs differ").format(comparison.paragraph_count))
    texts = [each for each in comparison.paragraphs if each.place != "comment"]
    yield from _write_paragraphs(writer, texts)
    if comparison.comments:
        yield
        writer.heading(tr("Comments"))
        yield from _write_paragraphs(writer, comparison.comments)
    for position, slide in enumerate(comparison.slides):
        yield
        writer.heading(_slide_name(slide), _slide_change(slide))
        yield from _write_paragraphs(writer, slide.paragraphs)
        if position in pictures:
            write_pair(writer, pictures[position])


def write_ending(writer: Writer, comparison: Comparison, is_all_shown: bool) -> None:
    """Say what was lost, or that the changes shown are all that there are."""
    if comparison.gains:
        writer.line(tr("New: {}.").format(comparison.gains), gap=16)
    if comparison.other:
        text = tr("There are changes to the file's {}.")
        writer.line(text.format(listed(comparison.other)), gap=16)
    if comparison.errors:
        writer.line(_errors(comparison), "warning", 16)
    if comparison.lost:
        writer.line(tr("Lost: {}.").format(comparison.losses), "warning", 16)
    if not is_all_shown:
        return
    if comparison.is_same:
        writer.line(tr("No changes to this file."), "muted")
    elif comparison.is_cut:
        writer.line(tr("There are more changes than can be shown here."), "muted", 16)
    elif comparison.is_all:
        writer.nothing_else()


def _errors(comparison: Comparison) -> str:
    shown = comparison.errors[:MOST_ERRORS]
    text = tr("{} in {} of {}")
    said = [text.format(each.error, each.address, each.sheet) for each in shown]
    if comparison.error_count > len(shown):
        said.append(tr("{:,} more").format(comparison.error_count - len(shown)))
    return tr("New errors: {}.").format(listed(said))


def _write_paragraphs(writer: Writer, paragraphs: Sequence[ParagraphChange]) -> Iterator[None]:
    for paragraph in paragraphs:
        yield
        caption = dotted(*_place(paragraph), *_manner(paragraph))
        if caption:
            writer.line(caption, "small", 12)
        if any(each.text for each in paragraph.words):
            writer.words(paragraph.words)
        else:
            writer.line(tr("(no words)"), "muted", 2)


def _place(paragraph: ParagraphChange) -> Iterator[str]:
    names = {
        "header": tr("Header"),
        "footer": tr("Footer"),
        "footnote": tr("Footnote"),
        "endnote": tr("Endnote"),
        "notes": tr("Speaker's notes"),
    }
    if paragraph.place == "comment" and paragraph.label:
        yield tr("By {}").format(paragraph.label)
    if paragraph.place in names:
        name = names[paragraph.place]
        yield f"{name} ({paragraph.label})" if paragraph.label else name
    if paragraph.heading:
        yield tr("Under “{}”").format(one_line(paragraph.heading, 80))
    if paragraph.is_in_text_box:
        yield tr("Text box")
    if paragraph.cell:
        yield tr("Table {}, row {}, column {}").format(*paragraph.cell)
    elif paragraph.place == "body" and not (paragraph.is_in_text_box or paragraph.heading):
        yield tr("Paragraph {:,} from the top").format(paragraph.number)


def _manner(paragraph: ParagraphChange) -> Iterator[str]:
    if paragraph.change == "added":
        yield tr("added")
    elif paragraph.change == "removed":
        yield tr("removed")
    if paragraph.is_tracked:
        yield tr("as a tracked change")
    if paragraph.is_reformatted:
        yield tr("formatted differently")


def _slide_name(slide: SlideChange) -> str:
    return dotted(tr("Slide {}").format(slide.number), one_line(slide.title, 80))


def _slide_change(slide: SlideChange) -> str:
    said = []
    if slide.change == "added":
        said.append(tr("added"))
    elif slide.change == "removed":
        said.append(tr("removed"))
    if slide.is_moved:
        said.append(tr("moved from place {}").format(slide.old_number))
    if slide.other:
        said.append(tr("different {}").format(listed(slide.other)))
    return ", ".join(said)
