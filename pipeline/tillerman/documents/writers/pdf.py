"""Blocks as a PDF, set by Typst. All text goes in as string values, so none of it is markup."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import typst

from tillerman.core.errors import ConfigError
from tillerman.documents.writers.content import Block, Run, plain, title_of
from tillerman.documents.writers.direction import runs_leftward, text_of
from tillerman.documents.writers.pdf_columns import SIZES, UNBROKEN, Columns, Part, longest_word
from tillerman.documents.writers.typesetting import SERIF, fonts, named, string, without_a_font

WIDTH = 453.0
"""In points, between the margins."""
TURNED_WIDTH = 700.0
INDENT = 24
NARROWEST = 60
_LOOK = """
#set page(paper: "a4", margin: 2.5cm, numbering: "1")
#set text(size: 11pt)
#set par(leading: 0.7em, spacing: 1.15em)
#show heading: set text(fill: rgb("1F3A44"))
#show heading: set block(above: 1.4em, below: 0.8em)
#show heading.where(level: 1): set text(size: 20pt)
#show link: it => underline(text(fill: rgb("0B5CAD"), it))
#show raw.where(block: true): block.with(fill: luma(244), inset: 8pt, radius: 3pt, width: 100%)
#set table(stroke: 0.5pt + luma(200), fill: (x, y) => if y == 0 { luma(242) })
#show table.cell.where(y: 0): strong
#let quoted(side, body) = block(
  stroke: ((side): 2pt + luma(200)), inset: ((side): 10pt, y: 3pt), body)
#let within(room, long-word, body) = {
  show regex(long-word): it => context {
    if measure(it).width > room { it.text.clusters().map(text).join(h(0.001pt)) } else { it }
  }
  body
}
#let fitted(path, alt) = box(layout(room => {
  let size = measure(image(path))
  let scale = calc.min(1, room.width / size.width, 14cm / size.height)
  image(path, width: size.width * scale, alt: alt)
}))
"""
_STYLES = {"bold": "strong", "italic": "emph", "struck": "strike", "raised": "super"}


@dataclass(frozen=True, slots=True)
class _Place:
    """Where a block is set."""

    pictures: Mapping[str, str]
    room: float = WIDTH
    is_leftward: bool = False
    """The direction that is in force."""
    around: bool = False
    """The direction of the text around, which a block without letters takes."""


def write_pdf(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> bytes:
    whole = Block("root", children=list(blocks))
    missing = without_a_font(text_of(whole))
    if missing:
        raise ConfigError(
            f"No PDF was made, as this computer has no font for {named(missing)}, and they would "
            "show as empty boxes. Make a Word document (.docx) instead, or leave them out."
        )
    with tempfile.TemporaryDirectory() as folder:  # Typst can read nothing outside it.
        names = {source: f"{number}" for number, source in enumerate(pictures)}
        for source, name in names.items():
            Path(folder, name).write_bytes(pictures[source])
        title = f"#set document(title: {string(title_of(blocks))})"
        body = _body(blocks, _Place(names, around=runs_leftward(whole)))
        main = Path(folder, "main.typ")
        main.write_text(f"{title}\n#set text(font: {SERIF}){_LOOK}#{body}", "utf-8")
        return typst.compile(str(main), root=folder, format="pdf", font_paths=fonts())


def _body(blocks: Sequence[Block], place: _Place) -> str:
    return "{{{}}}".format(
        "; parbreak();\n".join(_directed(each, place) for each in blocks) or "[]"
    )


def _directed(block: Block, place: _Place) -> str:
    leftward = runs_leftward(block, place.around)
    made = _block(block, replace(place, around=leftward, is_leftward=leftward))
    if leftward == place.is_leftward:
        return made
    return f"{{set text(dir: {'rtl' if leftward else 'ltr'}); {made}}}"


def _block(block: Block, place: _Place) -> str:
    side = "right" if place.is_leftward else "left"
    inside = replace(place, room=max(place.room - INDENT, NARROWEST))
    match block.kind:
        case "heading":
            return f"heading(level: {block.number}, {_runs(block.runs, place, 20)})"
        case "code":
            text = block.runs[0].text
            made = f"align(left, raw(block: true, {string(text)}))"
            return _kept_within(place.room - 16, 11, text, made)
        case "rule":
            return "line(length: 100%, stroke: 0.5pt + luma(200))"
        case "quote":
            return f'align({side}, quoted("{side}", {_body(block.children, inside)}))'
        case "list":
            # An item in another script stays beside its marker.
            items = ", ".join(
                f"{{set align({side}); {_body(item.children, inside)}}}" for item in block.children
            )
            if block.number is None:
                return f"list({items})"
            return f"enum(start: {block.number}, {items})"
        case "table":
            return _table(block, place)
    return _runs(block.runs, place, 11)


def _table(block: Block, place: _Place) -> str:
    columns = Columns(block)
    is_turned = place.room == WIDTH and not columns.fit(WIDTH)
    parts = columns.parts(TURNED_WIDTH if is_turned else place.room)
    made = "; ".join(_part(block, part, place) for part in parts)
    if is_turned:
        return f"page(flipped: true, {{{made}}})"
    return f"{{{made}}}"


def _part(block: Block, part: Part, place: _Place) -> str:
    rows = []
    for row in block.children:
        cells = []
        for number, width in zip(part.numbers, part.widths, strict=True):
            cell = row.children[number]
            made = _runs(cell.runs, replace(place, room=width - 2 * part.inset), part.size)
            # Digits alone are set as they are typed, or -5 would turn into 5-.
            if runs_leftward(cell) != place.is_leftward:
                made = f"text(dir: {'ltr' if place.is_leftward else 'rtl'}, {made})"
            cells.append(made)
        rows.append(", ".join(cells))
    aligns = [block.children[0].children[number].align for number in part.numbers]
    if place.is_leftward:
        aligns = [align.replace("left", "right") for align in aligns]
    widths = ", ".join(f"{width:.2f}pt" for width in part.widths)
    look = f"columns: ({widths},), align: ({', '.join(aligns)},), inset: {part.inset:.2f}pt"
    table = f"table({look}, table.header({rows[0]}), {', '.join(rows[1:])})"
    return f"text(size: {part.size}pt, {table})"


def _runs(runs: Sequence[Run], place: _Place, size: int) -> str:
    def styled(run: Run) -> str:
        if run.picture in place.pictures:
            return f'fitted("{place.pictures[run.picture]}", {string(run.text)})'
        function = "raw" if "code" in run.styles else "text"
        made = f"{function}({string(run.text)})"
        for style in sorted(run.styles & _STYLES.keys()):
            made = f"{_STYLES[style]}({made})"
        if run.link:
            return f"link({string(run.link)}, {made})"
        return made

    made = "{{{}}}".format("; ".join(map(styled, runs)) or "[]")
    text = plain(runs)
    # Measuring is slow, so it is kept from the many cells of a table that surely fit.
    is_plain_cell = size in SIZES and not any("code" in run.styles for run in runs)
    if is_plain_cell and longest_word(text) * size < place.room + 1:
        return made
    return _kept_within(place.room, size, text, made)


def _kept_within(room: float, size: int, text: str, made: str) -> str:
    """Have any word broken that is wider than the room. Only long ones need to be measured."""
    long_word = f"{UNBROKEN}{{{max(int(room / size), 2)},}}"
    if not re.search(long_word, text):
        return made
    return f"within({room:.2f}pt, {string(long_word)}, {made})"
