"""Pairing the items of two sequences in their order, in about linear time."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from difflib import SequenceMatcher

Pair = tuple[int, int]
Likeness = Callable[[int, int], float]
"""How alike an old and a new item are, by their positions: from 0 to 1."""
LEAST_LIKENESS = 0.4
BLOCK = 100
"""So many items of each side are all tried against each other."""
DEEPEST = 8


def equal_pairs(old: Sequence[Hashable], new: Sequence[Hashable], depth: int = 0) -> list[Pair]:
    """Pair equal items. Those that are as frequent on both sides go first, as in patience diff."""
    shorter = min(len(old), len(new))
    head = 0
    while head < shorter and old[head] == new[head]:
        head += 1
    tail = 0
    while tail < shorter - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    pairs = [(index, index) for index in range(head)]
    if head + tail < shorter and depth < DEEPEST:
        middle = _middle(old[head : len(old) - tail], new[head : len(new) - tail], depth)
        pairs += [(i + head, j + head) for i, j in middle]
    pairs += [(len(old) - back, len(new) - back) for back in range(tail, 0, -1)]
    return pairs


def alike_pairs(old: Sequence[Hashable], new: Sequence[Hashable], like: Likeness) -> list[Pair]:
    """Pair equal items, and between those the ones that are most alike."""
    pairs = equal_pairs(old, new)
    for olds, news in list(gaps(pairs, len(old), len(new))):
        blocks = -(-max(len(olds), len(news)) // BLOCK)
        for block in range(blocks):
            pairs += _most_alike(_share(olds, block, blocks), _share(news, block, blocks), like)
    return sorted(pairs)


def gaps(pairs: Sequence[Pair], old_size: int, new_size: int) -> Iterator[tuple[range, range]]:
    """The old and the new positions that lie between each two pairs, where there are any."""
    old_start = 0
    new_start = 0
    for i, j in (*pairs, (old_size, new_size)):
        if i > old_start or j > new_start:
            yield range(old_start, i), range(new_start, j)
        old_start = i + 1
        new_start = j + 1


def in_order(pairs: Sequence[Pair]) -> list[Pair]:
    """The most of these pairs, which rise in their old position, that rise in the new one too."""
    ends: list[int] = []
    last_of: list[int] = []
    earlier = []
    for index, (_, j) in enumerate(pairs):
        length = bisect_left(ends, j)
        earlier.append(last_of[length - 1] if length else -1)
        ends[length : length + 1] = [j]
        last_of[length : length + 1] = [index]
    kept = []
    index = last_of[-1] if last_of else -1
    while index >= 0:
        kept.append(pairs[index])
        index = earlier[index]
    return kept[::-1]


def overlap(old: Set[Hashable], new: Set[Hashable]) -> float:
    """The share of their members that two sets have in common."""
    return 2 * len(old & new) / (len(old) + len(new) or 1)


def _middle(old: Sequence[Hashable], new: Sequence[Hashable], depth: int) -> list[Pair]:
    if len(old) * len(new) <= BLOCK * BLOCK:
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        pairs = [(i + step, j + step) for i, j, size in blocks for step in range(size)]
    else:
        pairs = _anchors(old, new)
        for olds, news in list(gaps(pairs, len(old), len(new))) if pairs else ():
            inner = equal_pairs(old[olds.start : olds.stop], new[news.start : news.stop], depth + 1)
            pairs += [(i + olds.start, j + news.start) for i, j in inner]
        pairs.sort()
    if len(old) == len(new):
        in_place = [(index, index) for index, item in enumerate(old) if item == new[index]]
        if len(in_place) >= len(pairs):
            return in_place
    return pairs


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """Pair the first, second and further occurrence of each item."""
    old_counts = Counter(old)
    new_counts = Counter(new)
    common = old_counts.keys() & new_counts.keys()
    wanted = {item for item in common if old_counts[item] == new_counts[item]} or common
    single = {item: j for j, item in enumerate(new) if item in wanted and new_counts[item] == 1}
    several = defaultdict[Hashable, deque[int]](deque)
    for j, item in enumerate(new):
        if item in wanted and item not in single:
            several[item].append(j)
    pairs = []
    for i, item in enumerate(old):
        if item in single:
            pairs.append((i, single.pop(item)))
        elif several.get(item):
            pairs.append((i, several[item].popleft()))
    return in_order(pairs)


def _share(positions: range, block: int, blocks: int) -> range:
    return positions[len(positions) * block // blocks : len(positions) * (block + 1) // blocks]


def _most_alike(olds: range, news: range, like: Likeness) -> list[Pair]:
    """The pairs in order whose likeness has the highest sum."""
    best: list[tuple[float, tuple[Pair, ...]]] = [(0.0, ())] * (len(news) + 1)
    for i in olds:
        above = best
        best = [above[0]]
        for index, j in enumerate(news):
            choice = max(above[index + 1], best[index], key=lambda each: each[0])
            likeness = like(i, j)
            total, pairs = above[index]
            if likeness >= LEAST_LIKENESS and total + likeness > choice[0]:
                choice = total + likeness, (*pairs, (i, j))
            best.append(choice)
    return list(best[-1][1])
