"""Markdown as a deck's sections: each a heading, what goes on its slides, and speaker notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from tillerman.core import markdown
from tillerman.core.errors import ConfigError
from tillerman.documents.writers.content import Block, Run, blocks_of, plain

DEEPEST = 4
"""The deepest level of a list, counted from 0. Templates style five."""
PICTURES_IN_A_ROW = 3
_NOTES = re.compile(r" {0,3}([*_]*)(?:speaker )?notes(?::\1|\1:)\s*", re.IGNORECASE)
_BOXES = ("☐ ", "☑ ")


@dataclass(frozen=True, slots=True)
class Paragraph:
    runs: Sequence[Run]
    depth: int = 0
    has_bullet: bool = False
    number: int | None = None
    is_quote: bool = False
    numbers_above: int = 0
    """How many numbered items it is inside. Numbers are wider than bullets."""

    @property
    def is_item(self) -> bool:
        return self.has_bullet or self.number is not None


@dataclass(eq=False, slots=True)
class Text:
    paragraphs: list[Paragraph]
    is_code: bool = False


@dataclass(eq=False, slots=True)
class Table:
    head: Sequence[Block]
    rows: Sequence[Sequence[Block]]


@dataclass(eq=False, slots=True)
class Pictures:
    """Pictures that stand side by side."""

    runs: list[Run]


Piece = Text | Table | Pictures
_PLAIN = Paragraph(())


@dataclass(slots=True)
class Section:
    title: Sequence[Run]
    pieces: list[Piece] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def sections_of(source: str) -> list[Section]:
    """Each heading starts a section. What comes before the first heading belongs to the first."""
    blocks = blocks_of(_with_notes_apart(source))
    if not any(block.kind == "heading" for block in blocks):
        raise ConfigError("A deck needs headings: the first is its title, each later one a slide.")
    sections = [Section([])]
    has_heading = False
    are_notes = False
    for block in blocks:
        if block.kind == "heading":
            if has_heading:
                sections.append(Section([]))
            has_heading = True
            are_notes = False
            sections[-1].title = [run for run in block.runs if not run.picture]
            _add(sections[-1].pieces, Block("text", [run for run in block.runs if run.picture]))
        elif block.kind == "text" and _NOTES.fullmatch(plain(block.runs)):
            are_notes = True
        elif are_notes:
            sections[-1].notes += _lines(block)
        else:
            _add(sections[-1].pieces, block)
    return sections


def _with_notes_apart(source: str) -> str:
    """Make each "Notes:" a paragraph, which right below a list or a table would be part of it."""
    in_code = set[int]()
    for token in markdown.parse(source):
        if token.type in ("fence", "code_block") and token.map:
            in_code.update(range(*token.map))
    lines = re.split(r"\r\n|\r|\n", source)
    for number, line in enumerate(lines):
        found = _NOTES.match(line)
        if found and number not in in_code:
            lines[number] = f"\nNotes:\n\n{line[found.end() :]}"
    return "\n".join(lines)


def _lines(block: Block) -> Iterator[str]:
    """A block as the plain lines of speaker notes."""
    if block.kind == "row":
        yield " | ".join(plain(cell.runs) for cell in block.children)
    elif block.kind == "list":
        for position, item in enumerate(block.children):
            marker = "•" if block.number is None else f"{block.number + position}."
            first, *rest = list(_lines(item)) or [""]
            yield f"{marker} {first}"
            yield from (f"    {line}" for line in rest)
    elif block.runs:
        yield "".join(f"{run.text} ({run.link})" if run.link else run.text for run in block.runs)
    else:
        for child in block.children:
            yield from _lines(child)


def _add(pieces: list[Piece], block: Block, form: Paragraph = _PLAIN) -> None:
    """Add a block. `form` says how deep its paragraphs are, and if they are quoted."""
    if block.kind == "list":
        for position, item in enumerate(block.children):
            number = None if block.number is None else block.number + position
            _add_item(pieces, item, replace(form, has_bullet=number is None, number=number))
    elif block.kind == "quote":
        for child in block.children:
            _add(pieces, child, replace(form, is_quote=True))
    elif block.kind == "table":
        head, *rows = (row.children for row in block.children)
        pieces.append(Table(head, rows))
        for cell in (cell for row in block.children for cell in row.children):
            _add(pieces, Block("text", [run for run in cell.runs if run.picture]))
    elif block.kind == "code":
        lines = block.runs[0].text.expandtabs(4).split("\n")
        code = [Paragraph([Run(line, frozenset({"code"}))]) for line in lines]
        pieces.append(Text(code, is_code=True))
    else:
        _add_runs(pieces, block.runs, form)


def _add_item(pieces: list[Piece], item: Block, form: Paragraph) -> None:
    rest = item.children
    if rest and rest[0].kind == "text":
        if plain(rest[0].runs).startswith(_BOXES):
            form = replace(form, has_bullet=False)
        _add_runs(pieces, rest[0].runs, form)
        rest = rest[1:]
    inner = replace(form, has_bullet=False, number=None)
    if form.depth < DEEPEST:
        inner = replace(inner, depth=form.depth + 1)
        if form.number is not None:
            inner = replace(inner, numbers_above=form.numbers_above + 1)
    for child in rest:
        _add(pieces, child, inner)


def _add_runs(pieces: list[Piece], runs: Sequence[Run], form: Paragraph) -> None:
    """Add the words as one paragraph of this form, and then the pictures among them."""
    words = [run for run in runs if not run.picture]
    while words and not words[-1].text.strip():
        words.pop()
    while words and not words[0].text.strip():
        del words[0]
    if words:
        last = pieces[-1] if pieces else None
        if isinstance(last, Text) and not last.is_code:
            last.paragraphs.append(replace(form, runs=words))
        else:
            pieces.append(Text([replace(form, runs=words)]))
    for picture in (run for run in runs if run.picture):
        last = pieces[-1] if pieces else None
        if isinstance(last, Pictures) and len(last.runs) < PICTURES_IN_A_ROW:
            last.runs.append(picture)
        else:
            pieces.append(Pictures([picture]))
