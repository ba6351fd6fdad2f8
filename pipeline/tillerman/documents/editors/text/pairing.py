"""Which lines of the new wording are which of the old one's."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from tillerman.documents.editors.text.markup import Line
from tillerman.documents.quoting import changes

_WORD = re.compile(r"\w+")
_ANY_LIKENESS = 0.01
"""A paragraph that is rewritten whole is still that paragraph, and keeps its format."""


class Block(NamedTuple):
    """Old lines and the new ones that they become. With none of either, lines come or go whole."""

    old: range
    new: range


def blocks(old: list[Line], new: list[Line], can_become: Callable[[int, int], bool]) -> list[Block]:
    found: list[Block] = []
    matcher = SequenceMatcher(None, [x.text for x in old], [x.text for x in new], autojunk=False)
    for kind, first, last, new_first, new_last in matcher.get_opcodes():
        whole = Block(range(first, last), range(new_first, new_last))
        pairs = list(zip(whole.old, whole.new, strict=False))
        if kind != "equal" or not all(can_become(*pair) for pair in pairs):
            pairs = _best_pairs(old, new, whole, can_become)
        paired = list(_around(pairs, whole))
        if kind == "replace" and _is_rebroken(old, new, whole, paired):
            paired = [whole]
        found += paired
    return found


def _best_pairs(
    old: list[Line], new: list[Line], whole: Block, can_become: Callable[[int, int], bool]
) -> list[tuple[int, int]]:
    """The pairs of lines, in order, that have the most words in common."""
    old_words = {i: Counter(_WORD.findall(old[i].text)) for i in whole.old}
    new_words = {j: Counter(_WORD.findall(new[j].text)) for j in whole.new}
    best: dict[tuple[int, int], float] = {}
    is_pair: set[tuple[int, int]] = set()
    for i in reversed(whole.old):
        for j in reversed(whole.new):
            best[i, j] = max(best.get((i + 1, j), 0), best.get((i, j + 1), 0))
            if not can_become(i, j):
                continue
            shared = (old_words[i] & new_words[j]).total()
            likeness = shared / max(old_words[i].total(), new_words[j].total(), 1)
            score = best.get((i + 1, j + 1), 0) + likeness + _ANY_LIKENESS
            if score >= best[i, j]:
                best[i, j] = score
                is_pair.add((i, j))
    pairs = []
    i = whole.old.start
    j = whole.new.start
    while (i, j) in best:
        if (i, j) in is_pair:
            pairs.append((i, j))
            i += 1
            j += 1
        elif best.get((i + 1, j), 0) >= best.get((i, j + 1), 0):
            i += 1
        else:
            j += 1
    return pairs


def _around(pairs: list[tuple[int, int]], whole: Block) -> Iterator[Block]:
    """A block for each pair, and for the lines that come and go between them."""
    i = whole.old.start
    j = whole.new.start
    for next_i, next_j in [*pairs, (whole.old.stop, whole.new.stop)]:
        if j < next_j:
            yield Block(range(i, i), range(j, next_j))
        if i < next_i:
            yield Block(range(i, next_i), range(next_j, next_j))
        if next_i < whole.old.stop:
            yield Block(range(next_i, next_i + 1), range(next_j, next_j + 1))
        i = next_i + 1
        j = next_j + 1


def _is_rebroken(old: list[Line], new: list[Line], whole: Block, paired: list[Block]) -> bool:
    """True if the lines are split or joined: seen so, at most half as many words change."""
    lines = [old[i] for i in whole.old] + [new[j] for j in whole.new]
    if len(lines) == 2 or any(line.is_row for line in lines):
        return False
    if any(new[j].heading for j in whole.new[1:]):
        return False
    if new[whole.new[0]].heading != old[whole.old[0]].heading:
        return False

    def changed_words(block: Block) -> int:
        before = "\n".join(old[i].text for i in block.old)
        after = "\n".join(new[j].text for j in block.new)
        return sum(
            len(_WORD.findall(f"{before[x.start : x.end]} {after[x.new_start : x.new_end]}"))
            for x in changes(before, after)
        )

    return 2 * changed_words(whole) <= sum(map(changed_words, paired))
