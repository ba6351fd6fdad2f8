"""The steps that make one match read as the new wording. Planning changes nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.edited import TextEdit
from tillerman.documents.editors.text.finding import Match, ends_line, starts_line
from tillerman.documents.editors.text.looks import ANY_LABEL, Looks
from tillerman.documents.editors.text.markup import BULLET, NO_NEW_SLIDE, Line, Words, shape_of
from tillerman.documents.editors.text.pairing import Block, blocks
from tillerman.documents.editors.text.rewording import emphasis_in, reword, reword_cells
from tillerman.documents.editors.text.row_plans import new_rows, row_removal
from tillerman.documents.editors.text.steps import (
    Look,
    NewParagraphs,
    NewRows,
    ParagraphRemoval,
    Replacement,
    Step,
)
from tillerman.documents.editors.text.story import BREAK, END, NOTES, Paragraph

_END = Words.plain(END)
_BREAK = Words.plain(BREAK)


class Planner:
    def __init__(self, match: Match, edit: TextEdit, styles: Mapping[str, str] | None) -> None:
        """`styles` has the ids of a document's paragraph styles by their names. A deck has none."""
        self._match = match
        self._story = match.story
        self._old = match.wordings.old
        self._new = match.wordings.new
        self._edit = edit
        self._is_deck = styles is None
        self._looks = Looks(match.story, styles or {})
        self._spans = [match.span(index) for index in range(len(self._old))]

    def steps(self) -> Iterator[Step]:
        for line, (start, _) in zip(self._old, self._spans, strict=True):
            if not line.is_row:
                self._looks.learn(line, self._story.paragraph_at(start))
        self._looks.learn(Line(Words()), self._story.paragraph_at(self._spans[0][0]))
        if self._splits_at(self._edit.new[:1], self._edit.old[:1], 0):
            yield Replacement(self._spans[0][0], self._spans[0][0], _END)
        for block in blocks(self._old, self._new, self._can_become):
            if not block.old:
                yield from self._addition(block.old.start, [self._new[j] for j in block.new])
            elif not block.new:
                yield from self._removal(block.old)
            else:
                yield from self._rewording(block)
        if self._splits_at(self._edit.new[-1:], self._edit.old[-1:], -1):
            yield Replacement(self._spans[-1][1], self._spans[-1][1], _END)

    def _splits_at(self, new_edge: str, old_edge: str, side: int) -> bool:
        """True if a line end at an edge of the new wording parts a paragraph."""
        if old_edge == "\n" and new_edge == " ":
            raise ConfigError("To join two paragraphs, quote words of both.")
        if new_edge != "\n" or self._old[side].is_row or (side == 0 and not self._new):
            return False
        if side == 0:
            return not starts_line(self._story, self._spans[0][0])
        return not ends_line(self._story, self._spans[-1][1])

    def _is_whole(self, index: int) -> bool:
        start, end = self._spans[index]
        return self._story.starts_paragraph(start) and self._story.ends_paragraph(end)

    def _can_become(self, index: int, new_index: int) -> bool:
        """False if the new line is another kind of paragraph, which must be made anew."""
        old = self._old[index]
        new = self._new[new_index]
        if old.is_row or new.is_row:
            return old.is_row and new.is_row
        if not self._is_whole(index) or self._story.row_around(*self._spans[index]):
            return True
        role = self._story.paragraph_at(self._spans[index][0]).role
        if new.heading:
            if self._is_deck:
                return bool(role.heading)
            return new.heading == (old.heading or role.heading)
        if old.marker and new.marker:
            # The first line of a quote often comes without its indent.
            return old.indent == new.indent or 0 in (index, new_index)
        return not (new.kind[1] == BULLET and not role.label and old.text[0] != new.marker[0])

    def _rewording(self, block: Block) -> Iterator[Step]:
        first = self._old[block.old.start]
        start = self._spans[block.old.start][0]
        offset = self._match.wordings.starts[block.old.start]
        new = [self._new[j] for j in block.new]
        if first.is_row:
            yield from reword_cells(self._match, offset, first.words, new[0].typed().words)
            return
        paragraph = self._story.paragraph_at(start)
        texts = [_worded(line, bool(paragraph.role.label)) for line in new]
        texts[0] = self._first_words(first, new[0], start)
        old = _END.joined([self._old[i].words for i in block.old])
        yield from reword(self._match, offset, old, _END.joined(texts))
        last = self._story.paragraph_at(self._spans[block.old[-1]][1])
        self._looks.learn(new[-1] if new[-1].marker else self._old[block.old[-1]], last)

    def _first_words(self, old: Line, new: Line, start: int) -> Words:
        """A new line's words, with what looks like markup but is none at this place."""
        role = self._story.paragraph_at(start).role
        is_at_start = self._story.starts_paragraph(start)
        is_automatic = bool(old.marker)
        if new.marker and not old.text.startswith(new.marker[0]):
            shape = shape_of(new.marker)
            is_automatic |= role.label == shape or (role.label == ANY_LABEL and shape == BULLET)
        words = _worded(new, is_automatic and is_at_start)
        if new.heading and not (is_at_start and (old.heading or role.heading)):
            return Words.plain("#" * new.heading + " ") + words
        return words

    def _addition(self, index: int, lines: list[Line]) -> Iterator[Step]:
        """Add lines before the old one of this index."""
        is_before = index == 0
        beside = max(index - 1, 0)
        groups = [list(group) for _, group in groupby(lines, lambda line: line.is_row)]
        for group in groups:
            if group[0].is_row:
                yield replace(self._rows(index, group), lacks=self._quoted_emphasis())
            elif self._old[beside].is_row:
                yield self._beside_table(beside, is_before, group)
            else:
                yield self._lines(index, group)

    def _quoted_emphasis(self) -> int:
        """The emphasis that the edit spells out, and so means to be absent where it does not."""
        return emphasis_in(Words().joined([line.words for line in self._old + self._new]))

    def _rows(self, index: int, lines: list[Line]) -> NewRows:
        if index:
            row = self._story.row_around(*self._spans[index - 1])
            if row or index == len(self._old):
                return new_rows(self._story, row, False, lines)
        return new_rows(self._story, self._story.row_around(*self._spans[index]), True, lines)

    def _beside_table(self, index: int, is_before: bool, lines: list[Line]) -> Step:
        row = self._story.row_around(*self._spans[index])
        if row and not self._is_deck:
            number = self._story.number_at(row.end + 1)
            if is_before:
                number = max(self._story.number_at(row.start) - 1, 0)
            paragraph = self._story.paragraphs[number]
            if paragraph.box in row.element.iterancestors():
                return self._paragraphs(paragraph, not is_before, lines)
        raise ConfigError(
            "A line without bars cannot go between a table's rows. Write a whole row, or quote "
            "the paragraph that the new one should stand beside."
        )

    def _lines(self, index: int, lines: list[Line]) -> Step:
        story = self._story
        if index == 0:
            position = self._spans[0][0]
            is_at_edge = story.starts_paragraph(position)
            separator = _BREAK if starts_line(story, position) else _END
        else:
            position = self._spans[index - 1][1]
            is_at_edge = story.ends_paragraph(position)
            separator = _BREAK if ends_line(story, position) else _END
        paragraph = story.paragraph_at(position)
        if is_at_edge:
            if self._is_deck and index and paragraph.role.heading and lines[0].marker:
                below = story.paragraph_at(paragraph.end + 1)
                if below.box is not paragraph.box and not story.row_around(below.end, below.end):
                    return self._paragraphs(below, True, lines)
            return self._paragraphs(paragraph, index == 0, lines)
        is_numbered = bool(paragraph.role.label) and separator == _END
        words = separator.joined([_worded(line, is_numbered) for line in lines])
        if index == 0:
            return Replacement(position, position, words + separator)
        return Replacement(position, position, separator + words)

    def _paragraphs(self, beside: Paragraph, is_before: bool, lines: list[Line]) -> Step:
        if self._is_deck and any(line.heading for line in lines):
            raise ConfigError(NO_NEW_SLIDE)
        step = NewParagraphs(beside, is_before)
        spacer = self._spacer(beside, beside)
        quoted = self._quoted_emphasis()
        for line in lines:
            look = self._looks.of(line, beside)
            if not line.heading:
                look = replace(look, lacks=quoted)
            added = [(_worded(line, look.is_numbered), look)]
            if spacer and not line.marker:
                added.insert(len(added) if is_before else 0, (Words(), Look(spacer)))
            step.paragraphs.extend(added)
        return step

    def _spacer(self, first: Paragraph, last: Paragraph) -> Paragraph | None:
        """The empty paragraph after these, if their author sets paragraphs apart by such."""
        before = self._story.paragraph_at(first.start - 1)
        after = self._story.paragraph_at(last.end + 1)
        if all(each.is_blank and each.box is first.box for each in (before, after)):
            return after
        return None

    def _removal(self, indexes: range) -> Iterator[Step]:
        story = self._story
        for (is_row, is_whole), group in groupby(
            indexes, lambda index: (self._old[index].is_row, self._is_whole(index))
        ):
            spans = [self._spans[index] for index in group]
            if is_row:
                yield from (row_removal(story, *span) for span in spans)
            elif is_whole:
                yield from self._paragraph_removal(spans[0][0], spans[-1][1])
            else:
                yield from self._line_removal(spans, indexes)

    def _paragraph_removal(self, start: int, end: int) -> Iterator[Step]:
        story = self._story
        paragraphs = story.paragraphs[story.number_at(start) : story.number_at(end) + 1]
        spacer = self._spacer(paragraphs[0], paragraphs[-1])
        if spacer and len(self._new) < len(self._old):
            paragraphs.append(spacer)
        return map(ParagraphRemoval, paragraphs)

    def _line_removal(self, spans: list[tuple[int, int]], indexes: range) -> Iterator[Step]:
        """Remove lines that are part of a paragraph, with the line ends that the quote has."""
        story = self._story
        start = spans[0][0]
        end = spans[-1][1]
        if starts_line(story, start) and ends_line(story, end):
            after = story.text[end : story.paragraph_at(end).end]
            before = story.text[story.paragraph_at(start).start : start]
            if BREAK in after:
                end += after.index(BREAK) + 1
            elif BREAK in before:
                start -= len(before) - before.rindex(BREAK)
        elif self._new and indexes.start == 0 and spans[0] == self._spans[0]:
            if len(spans) == len(indexes) and indexes.stop < len(self._spans):
                end = self._spans[indexes.stop][0]
        elif self._new and spans[-1] == self._spans[-1] and len(spans) == len(indexes):
            start = self._spans[indexes.start - 1][1]
        has_notes = any(set(self._old[index].text) & set(NOTES) for index in indexes)
        yield Replacement(start, end, Words(), drops_notes=has_notes)


def _worded(line: Line, is_numbered: bool) -> Words:
    """A line's words, with its marker unless the document makes that."""
    if is_numbered:
        return line.words
    return line.typed().words
