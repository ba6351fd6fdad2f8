"""Which paragraphs differ between two versions, and in which words.

`documents.quoting` finds the words that an edit is to write. These are the ones that it did write.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from lxml import etree

from tillerman.documents.comparing.differences import Differences
from tillerman.documents.comparing.matching import alike_pairs, equal_pairs, gaps, overlap
from tillerman.documents.comparing.paragraphs import TOKEN, Paragraph
from tillerman.documents.comparing.room import Room, shortened
from tillerman.documents.comparison import Change, ParagraphChange, Words

LONGEST_UNCHANGED = 600
MOST_STRETCHES = 100
"""The changed stretches that are told apart in one paragraph. The rest of it is then one."""
Stretch = tuple[range, range]
"""Characters of the old text, and those of the new text that stand in their place."""


class TextChanges:
    """Gathers the changed paragraphs. What differs in them beside text goes to `differences`."""

    def __init__(self, differences: Differences, room: Room) -> None:
        self.found: list[ParagraphChange] = []
        self.count = 0
        self._differences = differences
        self._room = room

    def compare(self, old: Sequence[Paragraph], new: Sequence[Paragraph]) -> None:
        for before, after in _paired(old, new):
            if before and after:
                self._compare_pair(before, after)
            elif before:
                self._differences.compare(before.items(), ())
                self._add("removed", before, before.text, "")
            elif after:
                self._differences.compare((), after.items())
                is_tracked = not after.original and (after.is_marked("added") or bool(after.text))
                self._add("added", after, "", after.text, is_tracked)

    def _compare_pair(self, old: Paragraph, new: Paragraph) -> None:
        if _is_untouched(old, new):
            return
        has_same_text = old.text == new.text
        if old.position.cell[2:] != new.position.cell[2:]:
            self._differences.add("tables")
        self._differences.compare(old.items(has_same_text), new.items(has_same_text))
        is_struck = new.is_marked("removed") and not old.is_marked("removed") and not new.text
        is_tracked = old.original == new.original and (is_struck or not has_same_text)
        is_tracked &= any(new.revisions())
        if not is_tracked:
            self._differences.compare(old.revisions(), new.revisions())
        if is_struck:
            self._add("removed", new, old.text, "", is_tracked)
        elif (is_reformatted := _is_reformatted(old, new)) or not has_same_text:
            self._add("changed", new, old.text, new.text, is_tracked, is_reformatted)

    def _add(
        self,
        change: Change,
        paragraph: Paragraph,
        old: str,
        new: str,
        is_tracked: bool = False,
        is_reformatted: bool = False,
    ) -> None:
        if paragraph.position.place != "comment":
            self.count += 1
        if not self._room.takes("paragraph"):
            return
        words = tuple(self._fitted(each) for each in changed_words(old, new))
        position = paragraph.position
        found = ParagraphChange(
            change,
            position.place,
            paragraph.number,
            words,
            position.label[:100],
            position.cell,
            position.is_in_text_box,
            is_tracked,
            is_reformatted,
            paragraph.heading[:100],
        )
        self.found.append(found)

    def _fitted(self, words: Words) -> Words:
        text = words.text
        if words.kind == "same":
            text = shortened(text, LONGEST_UNCHANGED)
        return Words(words.kind, self._room.fitted("paragraph", text))


def changed_words(old: str, new: str) -> list[Words]:
    stretches = _joined(_stretches(old, new), old)
    if len(stretches) > MOST_STRETCHES:
        stretches[MOST_STRETCHES:] = [_spanning(stretches[MOST_STRETCHES], stretches[-1])]
    words = []
    done = 0
    for went, came in stretches:
        words.append(Words("same", old[done : went.start]))
        words.append(Words("removed", old[went.start : went.stop]))
        words.append(Words("added", new[came.start : came.stop]))
        done = went.stop
    words.append(Words("same", old[done:]))
    return [each for each in words if each.text]


def _stretches(old: str, new: str) -> list[Stretch]:
    if old == new:
        return []
    old_tokens = TOKEN.findall(old)
    new_tokens = TOKEN.findall(new)
    old_at = [0, *accumulate(map(len, old_tokens))]
    new_at = [0, *accumulate(map(len, new_tokens))]
    between = gaps(equal_pairs(old_tokens, new_tokens), len(old_tokens), len(new_tokens))
    return [
        (range(old_at[went.start], old_at[went.stop]), range(new_at[came.start], new_at[came.stop]))
        for went, came in between
    ]


def _joined(stretches: list[Stretch], old: str) -> list[Stretch]:
    """Make one stretch of those that only spaces part."""
    joined: list[Stretch] = []
    for stretch in stretches:
        if joined and old[joined[-1][0].stop : stretch[0].start].isspace():
            joined[-1] = _spanning(joined[-1], stretch)
        else:
            joined.append(stretch)
    return joined


def _spanning(first: Stretch, last: Stretch) -> Stretch:
    return range(first[0].start, last[0].stop), range(first[1].start, last[1].stop)


def _is_untouched(old: Paragraph, new: Paragraph) -> bool:
    if old.text != new.text or old.position.setting != new.position.setting:
        return False
    if old.mark != new.mark or old.position.cell[2:] != new.position.cell[2:]:
        return False
    has_links = bool(old.objects) or old.element.find(".//{*}hlinkClick") is not None
    return not has_links and etree.tostring(old.element) == etree.tostring(new.element)


def _is_reformatted(old: Paragraph, new: Paragraph) -> bool:
    """True if the paragraph or a word that stays looks different, or a new word looks new."""
    if old.look != new.look:
        return True
    before = old.looks()
    after = new.looks()
    if before and not set(after) <= set(before):
        return True
    for went, came in reversed(_joined(_stretches(old.text, new.text), old.text)):
        del before[went.start : went.stop]
        del after[came.start : came.stop]
    return before != after


def _paired(
    old: Sequence[Paragraph], new: Sequence[Paragraph]
) -> Iterator[tuple[Paragraph | None, Paragraph | None]]:
    """Each paragraph with the one that it has become, in reading order."""

    def is_akin(i: int, j: int) -> bool:
        return _kin(old[i]) == _kin(new[j])

    def likeness(i: int, j: int) -> float:
        if not is_akin(i, j):
            return 0
        if old[i].original and old[i].original == new[j].original:
            return 1
        return overlap(old[i].words, new[j].words)

    pairs = alike_pairs(list(map(_key, old)), list(map(_key, new)), likeness)
    for olds, news in list(gaps(pairs, len(old), len(new))):
        if len(olds) == len(news):  # Each was written anew in its place.
            pairs += [(i, j) for i, j in zip(olds, news, strict=True) if is_akin(i, j)]
    old_done = 0
    new_done = 0
    for i, j in [*sorted(pairs), (len(old), len(new))]:
        yield from ((each, None) for each in old[old_done:i])
        yield from ((None, each) for each in new[new_done:j])
        if i < len(old):
            yield old[i], new[j]
        old_done = i + 1
        new_done = j + 1


def _kin(paragraph: Paragraph) -> tuple[str, bool, bool]:
    position = paragraph.position
    return position.group, bool(position.cell), position.is_in_text_box


def _key(paragraph: Paragraph) -> tuple[object, ...]:
    """The column keeps the empty cells of a table apart."""
    return paragraph.text, paragraph.original, _kin(paragraph), paragraph.position.cell[2:]
