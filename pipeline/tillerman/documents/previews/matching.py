"""Telling which sentences of a source support a claim, and finding them in a file as it is shown.

Both go by words, since a page or a grid has the words of the text that was read, but not its marks.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from tillerman.core.citations import labels_in

MOST_SENTENCES = 4
"""That are marked for one claim."""
LONGEST_SOUGHT = 1000
LEAST_FOUND = 0.6
"""The share of a quote's words that must be at a place, in their order."""
LEAST_SHARED = 0.3
"""The share of a claim's weight that the marked sentences must hold."""
ONE_WORD = 1.01
"""Just above the most that a word can weigh: one word in common is no reason for a mark."""
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_FIGURE = re.compile(r"\d{1,3}(,\d{3})+(\.\d+)?|[\d.]+,\d{1,2}")
_BREAK = re.compile(r"(?<=[.!?])(?<!\d\.)[\"”’)*]*\s+(?![a-zäöü\d\[(])|(?<=[。！？])|\n\s*\n")
_AFTER_FIGURE = re.compile(r"(?<=\d{3}\.) +(?=[A-ZÄÖÜ])|(?<=[.,]\d\d\.) +(?=[A-ZÄÖÜ])")
_NEW_LINE = re.compile(r"\n(?! *[a-zäöü])")
"""A line that starts in lower case goes on with the sentence before, as in a PDF."""
_EDGES = re.compile(f"{_BREAK.pattern}|{_AFTER_FIGURE.pattern}|{_NEW_LINE.pattern}")
_COMMON = frozenset(
    "the and for are was were with that this from has have had not you your its but can may "  # noqa: SIM905
    "will shall which their there they der die das den dem des und ist sind ein eine nicht mit "
    "von für auf les est une dans pour que los las del con por".split()
)


class Span(NamedTuple):
    start: int
    end: int


class Word(NamedTuple):
    text: str
    start: int
    end: int


def words_in(text: str) -> list[Word]:
    return [Word(_folded(each[0]), *each.span()) for each in _WORD.finditer(text)]


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


def sentences_in(text: str) -> list[Span]:
    """The sentences, lines and table rows that have a word."""
    edges = [0, *(each.end() for each in _EDGES.finditer(text)), len(text)]
    spans = (Span(start, start + len(text[start:end].rstrip())) for start, end in pairwise(edges))
    return [span for span in spans if _WORD.search(text, *span)]


def claims_in(reply: str, label: str) -> list[str]:
    """The sentences of a reply that cite the label, without their labels."""
    places = [each.start() for each in labels_in(reply) if each[0] == label]
    bare = list(reply)
    for each in labels_in(reply):
        bare[each.start() - 1 : each.end() + 1] = " " * (len(each[0]) + 2)
    text = "".join(bare)
    sentences = sentences_in(text)
    claims = []
    for place in places:
        before = [span for span in sentences if span.start < place]
        claims += [text[start:end].strip() for start, end in before[-1:]]
    return list(dict.fromkeys(claims))


def supporting(passage: str, claims: Sequence[str]) -> list[Span]:
    """The passage's sentences that share a claim's telling words. Empty if it cannot be told."""
    sentences = sentences_in(passage)
    terms = [_terms(passage[start:end]) for start, end in sentences]
    counts = Counter(term for each in terms for term in each)
    chosen: set[int] = set()
    for claim in claims:
        weights = {term: _weight(term, counts[term], len(terms)) for term in _terms(claim)}
        chosen.update(_best_for(weights, terms))
    return [sentences[at] for at in sorted(chosen)]


def _terms(text: str) -> set[str]:
    """Figures without their separators, and the first letters of words, so that endings agree."""
    terms: set[str] = set()
    words = [word.text for word in words_in(text)]
    for word, following in pairwise([*words, ""]):
        if word[0].isdigit():
            figures = [word] if _FIGURE.fullmatch(word) else word.split(",")  # Then it is CSV.
            terms.update(re.sub(r"[.,]00$|[.,]", "", each).lstrip("0") or "0" for each in figures)
        elif re.match(f"[{_UNSPACED}]", word):
            terms.add(word + following[:1])
        elif len(word) > 2 and word not in _COMMON:
            terms.add(word.removesuffix("s")[:6])
    return terms


def _weight(term: str, count: int, sentences: int) -> float:
    """A term tells more the fewer sentences have it. One that none has is the reply's own."""
    weight = math.log(1 + sentences / count) / math.log(1 + sentences) if count else 0.5
    if term.isdigit() and len(term) > 1:
        weight *= 2
    return weight


def _best_for(weights: dict[str, float], sentences: Sequence[set[str]]) -> list[int]:
    """Take the sentence that holds the most of what is left of the claim, while that is much."""
    left = dict(weights)
    chosen: list[int] = []
    least = min(ONE_WORD, sum(weights.values()) / 2)
    while sentences and len(chosen) < MOST_SENTENCES:
        gains = [sum(left[term] for term in left.keys() & terms) for terms in sentences]
        best = max(gains)
        if best <= least:
            break
        least = max(least, 0.4 * best, ONE_WORD)
        chosen.append(gains.index(best))
        left = {term: left[term] for term in left.keys() - sentences[chosen[-1]]}
    if sum(left.values()) > (1 - LEAST_SHARED) * sum(weights.values()):
        return []
    return chosen


def located(quotes: Sequence[str], passage: str, shown: Sequence[str]) -> list[Span]:
    """The runs of shown words that are the quotes. They are sought where their passage is."""
    around = _runs(passage, shown)
    start = 0
    end = len(shown)
    if around and len(words_in(passage)) <= LONGEST_SOUGHT:
        start = max(around[0].start - 5, 0)
        end = around[-1].end + 5
    found: list[Span] = []
    for quote in quotes:
        near = [Span(run.start + start, run.end + start) for run in _runs(quote, shown[start:end])]
        found += near or _runs(quote, shown)
    return sorted(found)


def _runs(quote: str, shown: Sequence[str]) -> list[Span]:
    sought = [word.text for word in words_in(quote)][:LONGEST_SOUGHT]
    matches = (_matched(sought, shown, start) for start in _likely_starts(sought, shown))
    blocks = max(matches, key=_length, default=[])
    if _length(blocks) < LEAST_FOUND * len(sought):
        return []
    runs: list[Span] = []
    for run in blocks:
        if runs and run.start - runs[-1].end <= 3:
            run = Span(runs.pop().start, run.end)
        runs.append(run)
    return [run for run in runs if run.end - run.start > 1] or runs


def _length(spans: Sequence[Span]) -> int:
    return sum(end - start for start, end in spans)


def _matched(sought: Sequence[str], shown: Sequence[str], start: int) -> list[Span]:
    """The words from about `start` on that are the sought ones, in their order."""
    best: list[Span] = []
    # The shortest stretch first: a longer one may have another row that reads much the same.
    for before, after in ((0, 0), (0, 1), (1, 1)):
        slack = len(sought) // 2 + 10
        first = max(start - before * slack, 0)
        stretch = shown[first : max(start + len(sought) + after * slack, 0)]
        blocks = SequenceMatcher(None, sought, stretch, autojunk=False).get_matching_blocks()
        found = [Span(first + at, first + at + size) for _, at, size in blocks if size]
        best = max(best, found, key=_length)
        if _length(best) == len(sought):
            break
    return best


def _likely_starts(sought: Sequence[str], shown: Sequence[str]) -> list[int]:
    """Each pair of neighbouring words votes for the place where the quote would then start."""
    if len(sought) == 1:
        return [at for at, word in enumerate(shown) if word == sought[0]][:1]
    offsets = {pair: at for at, pair in reversed(list(enumerate(pairwise(sought))))}
    pairs = enumerate(pairwise(shown))
    votes = Counter(at - offsets[pair] for at, pair in pairs if pair in offsets)
    return [start for start, _ in votes.most_common(3)]
