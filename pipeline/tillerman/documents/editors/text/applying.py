"""Carrying out the steps of an edit in one story."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.text.markup import Words
from tillerman.documents.editors.text.steps import (
    Emphasis,
    NewParagraphs,
    NewRows,
    ParagraphRemoval,
    Replacement,
    RowRemoval,
    Step,
)
from tillerman.documents.editors.text.story import CELL, END, NOTE, Paragraph, Piece, Row, Story
from tillerman.documents.editors.text.writer import Spot, Writer, spelled

ACROSS_CELLS = (
    "That edit would move text between the cells of a table, or write in one that is merged away. "
    "Change each cell on its own."
)


def apply(story: Story, steps: list[Step], writer: Writer) -> dict[int, list[Any]]:
    """Carry out the steps. Returns the paragraphs and rows that each made, by the step's `id`."""
    replacements = _tidied(story, [x for x in steps if isinstance(x, Replacement)], writer)
    emphases = [step for step in steps if isinstance(step, Emphasis)]
    stretches: list[Replacement | Emphasis] = [*replacements, *emphases]
    for stretch in stretches:
        cut(story, stretch.start, writer)
        cut(story, stretch.end, writer)
    made = {}
    # What is new copies its format from what is there, so it is added before anything goes.
    for step in steps:
        if isinstance(step, NewParagraphs):
            made[id(step)] = writer.add_paragraphs(story, step)
        elif isinstance(step, NewRows):
            made[id(step)] = writer.add_rows(story, step)
    for each in replacements:
        if each.words.text:
            writer.insert(_spot(story, each, writer), each.words, each.lacks)
    for emphasis in emphases:
        for piece in _texts(story.between(emphasis.start, emphasis.end)):
            writer.emphasise(piece, emphasis.emphasis)
    for each in replacements:
        _delete(story, each, writer)
    _remove(story, steps, writer)
    writer.settle(story)
    return made


def cut(story: Story, position: int, writer: Writer) -> None:
    """Make a piece start at this position."""
    index = story.index_at(position)
    piece = story.pieces[index]
    length = position - piece.start
    if 0 < length < len(piece.text):
        element = writer.cut(piece, length)
        rest = replace(piece, start=position, text=piece.text[length:], element=element)
        story.pieces[index : index + 1] = [replace(piece, text=piece.text[:length]), rest]


def usual_piece(story: Story, paragraph: Paragraph, writer: Writer) -> Piece | None:
    """A piece with the format that most of a paragraph's text has, outside links if any is."""
    pieces = _texts(story.between(paragraph.start, paragraph.end))
    pieces = [piece for piece in pieces if not writer.enclosures(piece)] or pieces
    lengths = Counter[tuple[object, ...]]()
    for piece in pieces:
        lengths[spelled(writer.properties(piece))] += len(piece.text)
    return max(pieces, key=lambda piece: lengths[spelled(writer.properties(piece))], default=None)


def _texts(pieces: Iterable[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.is_text and piece.text != NOTE]


def _is_uniform(story: Story, start: int, end: int, writer: Writer) -> bool:
    pieces = story.between(start, end)
    if len(_texts(pieces)) < len(pieces):
        return False
    looks = {(spelled(writer.properties(x)), *writer.enclosures(x)) for x in pieces}
    return len(looks) <= 1


def _tidied(story: Story, replacements: list[Replacement], writer: Writer) -> list[Replacement]:
    """The replacements in order. Neighbouring words change as one phrase, where they look alike."""
    tidy: list[Replacement] = []
    for each in sorted(replacements, key=lambda each: each.start):
        each = _narrowed(story, _filling(story, each), writer)
        if tidy:
            last = tidy[-1]
            gap = story.text[last.end : each.start]
            if not gap or (gap == " " and _is_uniform(story, last.start, each.end, writer)):
                words = last.words + Words.plain(gap) + each.words
                drops_notes = last.drops_notes or each.drops_notes
                end = max(last.end, each.end)
                tidy[-1] = replace(last, end=end, words=words, drops_notes=drops_notes)
                continue
        tidy.append(each)
    return tidy


def _filling(story: Story, step: Replacement) -> Replacement:
    """Make words that come just before an empty form field take the place of its blanks."""
    for field in story.pieces[story.index_at(step.start)].fields:
        is_at_start = step.start == step.end == field.start and END not in step.words.text
        if field.kind == "FORMTEXT" and is_at_start and story.is_empty(field.start, field.end):
            return replace(step, end=max(field.end, step.end))
    return step


def _narrowed(story: Story, step: Replacement, writer: Writer) -> Replacement:
    """Keep the letters that stay in a word of several formats, such as "m²"."""
    if _is_uniform(story, step.start, step.end, writer) or any(step.words.emphasis):
        return step
    old = story.text[step.start : step.end]
    new = step.words.text
    if len(old.split()) > 1:
        return step
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    words = step.words[head : len(new) - tail]
    return replace(step, start=step.start + head, end=step.end - tail, words=words)


def _shared_start(one: str, other: str) -> int:
    shortest = min(len(one), len(other))
    return next((index for index in range(shortest) if one[index] != other[index]), shortest)


def _spot(story: Story, step: Replacement, writer: Writer) -> Spot:
    gone = _texts(story.between(step.start, step.end))
    if gone:
        depth = min(len(writer.enclosures(piece)) for piece in gone)
        outer = [piece for piece in gone if len(writer.enclosures(piece)) == depth]
        like = next((piece for piece in outer if piece.text.strip()), outer[0])
        # Words that replace a whole link, or a field's result, stay in it.
        is_one = len({tuple(writer.enclosures(piece)) for piece in gone}) == 1
        # The mark of a footnote that stays comes after the new words, as it did after the old.
        note = story.text.find(NOTE, outer[0].start, step.end)
        last = [piece for piece in outer if note < 0 or piece.start < note][-1]
        return Spot(last, False, like, is_outside=bool(depth) and not is_one, is_replacing=True)
    left = story.pieces[story.index_at(step.start - 1)]
    right = story.pieces[story.index_at(step.start)]
    sides = [Spot(piece, piece is right, piece) for piece in (left, right) if piece.is_text]
    if not sides:
        if not right.is_end:
            raise ConfigError(ACROSS_CELLS)
        return Spot(right, True, None)
    text = step.words.text
    if left.is_text and left.text[-1].isalnum() and text[0].isalnum():
        return sides[0]
    if right.is_text and right.text[0].isalnum() and text[-1].isalnum():
        return sides[-1]
    spot = min(sides, key=lambda side: _ornament(side.piece, writer))
    is_within = len(sides) == 2 and writer.enclosures(left) == writer.enclosures(right)
    if spot.piece.text == NOTE or (writer.enclosures(spot.piece) and not is_within):
        usual = usual_piece(story, story.paragraph_at(step.start), writer)
        return replace(spot, like=usual, is_outside=not is_within)
    return spot


def _ornament(piece: Piece, writer: Writer) -> tuple[int, bool, int]:
    """How far a piece is from plain text. Words between two pieces look like the plainer."""
    attributes, inner = spelled(writer.properties(piece))
    return len(writer.enclosures(piece)), piece.text == NOTE, len(attributes) + len(inner)


def _delete(story: Story, step: Replacement, writer: Writer) -> None:
    pieces = story.between(step.start, step.end)
    if any(piece.element is None or piece.text == CELL for piece in pieces):
        raise ConfigError(ACROSS_CELLS)
    texts = [x for x in pieces if x.is_text and (step.drops_notes or x.text != NOTE)]
    if texts:
        writer.delete(story, texts, is_replaced=bool(step.words.text))
    for piece in pieces:
        if piece.is_end:
            writer.join(piece.element)


def _remove(story: Story, steps: list[Step], writer: Writer) -> None:
    paragraphs = {x.paragraph.end: x.paragraph for x in steps if isinstance(x, ParagraphRemoval)}
    rows = {x.row.start: x.row for x in steps if isinstance(x, RowRemoval)}
    wholes: list[Paragraph | Row] = [*paragraphs.values(), *rows.values()]
    for whole in wholes:
        pieces = [piece for piece in story.between(whole.start, whole.end) if piece.is_text]
        if pieces:
            writer.delete(story, pieces, is_replaced=False)
    for paragraph in paragraphs.values():
        writer.remove_paragraph(paragraph.element)
    for row in rows.values():
        writer.remove_row(row.element)
