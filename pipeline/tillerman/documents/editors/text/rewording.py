"""The steps that change only the words in which two wordings of a paragraph or a row differ."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.text.finding import Match
from tillerman.documents.editors.text.markup import Words
from tillerman.documents.editors.text.steps import Emphasis, Remark, Replacement, Step
from tillerman.documents.editors.text.story import BREAK, CELL, END, NOTE, NOTES
from tillerman.documents.quoting import Change, changes


def emphasis_in(words: Words) -> int:
    return reduce(or_, set(words.emphasis), 0)


def reword(match: Match, offset: int, old: Words, new: Words) -> Iterator[Step]:
    """The steps that make `old`, which is at `offset` in the quote, into `new`."""
    lacks = emphasis_in(old) if emphasis_in(new) else 0
    done = Change(0, 0, 0, 0)
    last = Change(len(old.text), len(old.text), len(new.text), len(new.text))
    for change in [*changes(old.text, new.text), last]:
        kept = new[done.new_end : change.new_start]
        yield from _emphases(match, offset + done.end, old[done.end : change.start], kept)
        done = change
        if change is last:
            return
        gone = old.text[change.start : change.end]
        start = _start(match, offset, old.text, change)
        end = start
        if gone:
            end = max(start, match.place.at(offset + change.end, is_late=_is_note(gone[-1])))
        words = new[change.new_start : change.new_end]
        yield Replacement(start, end, words, lacks, drops_notes=any(map(_is_note, gone)))


def _start(match: Match, offset: int, old: str, change: Change) -> int:
    """Where a change starts, among what the story has there and the quote does not show."""
    following = old[change.start : change.start + 1]
    is_late = bool(following) and not _is_note(following)
    start = match.place.at(offset + change.start, is_late)
    # The mark of a footnote stays with the words before it.
    while not following and match.story.text.startswith(NOTE, start):
        start += 1
    return start


def reword_cells(match: Match, offset: int, old: Words, new: Words) -> Iterator[Step]:
    old_cells = old.split(CELL)
    new_cells = new.split(CELL)
    if len(old_cells) != len(new_cells):
        raise ConfigError(
            "An edit cannot add or remove a table's columns. Give the row as many bars in new as "
            "it has in old, and write a bar within a cell as \\|."
        )
    for before, after in zip(old_cells, new_cells, strict=True):
        yield from reword(match, offset, as_paragraphs(before), as_paragraphs(after))
        offset += len(before.text) + 1


def as_paragraphs(cell: Words) -> Words:
    """A cell's words with its paragraphs' ends, which Markdown gives as line breaks."""
    return Words(cell.text.replace(BREAK, END), cell.emphasis)


def _is_note(character: str) -> bool:
    return bool(character) and character in NOTES


def _emphases(match: Match, offset: int, old: Words, new: Words) -> Iterator[Step]:
    """The emphasis that words gain, which stay as they are."""
    pairs = list(zip(old.emphasis, new.emphasis, strict=True))
    if any(before & ~now for before, now in pairs):
        yield Remark("Words that were bold or italic still are: an edit removes no formatting.")
    gained = bytes(now & ~before for before, now in pairs)
    for text, emphasis in Words(new.text, gained).stretches():
        if emphasis:
            start = match.place.at(offset, is_late=True)
            yield Emphasis(start, match.place.at(offset + len(text), is_late=False), emphasis)
        offset += len(text)
