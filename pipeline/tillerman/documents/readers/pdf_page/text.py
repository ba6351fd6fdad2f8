"""One page's text: what is seen, in the order of reading; what is hidden; and what got lost."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Any

from tillerman.documents.readers.pdf_page.layout import Layout
from tillerman.documents.readers.pdf_page.phrases import Phrase, phrases_of
from tillerman.documents.readers.pdf_page.regions import regions_of
from tillerman.documents.readers.pdf_page.spans import (
    Characters,
    Span,
    by_direction,
    cleaned,
    main_turn,
)
from tillerman.documents.readers.pdf_page.visibility import Artwork, Hidden
from tillerman.documents.right_to_left import RTL_LETTER

STRAYS = "[Also on this page, out of order:]"
_NO_LETTER = re.compile("[\ufffd\ue000-\uf8ff]")
_WITHIN_A_WORD = re.compile(rf"\S{_NO_LETTER.pattern}")


@dataclass(slots=True)
class PageText:
    seen: str
    hidden: str
    ways_hidden: set[Hidden]
    picture_shares: list[float]
    has_unknown: bool
    """True if some words have characters that cannot be told, since their font does not say."""
    is_garbled: bool
    """True if that goes for most characters."""
    upright: list[Phrase]
    """What is seen and is not turned, with baselines that are the page's y, negated."""


def text_of(page: Any, layout: Layout) -> PageText:
    characters, spans = _upright(page)
    artwork = Artwork(page)
    hidden = artwork.hidden(spans)
    seen = [span for span in spans if span not in hidden]
    groups = by_direction(seen)
    phrases = [phrases_of(group) for group in groups]
    seen_text = _laid_out(phrases, layout)
    hidden_groups = by_direction([span for span in spans if span in hidden])
    hidden_text = _laid_out([phrases_of(group) for group in hidden_groups], Layout())
    strays = strays_of(characters.text, f"{seen_text}\n{hidden_text}")
    if strays:
        seen_text += f"\n{STRAYS}\n{' '.join(strays)}"
    unknown = _unknown(seen)
    is_garbled = 2 * sum(len(span.text) for span in unknown) > len("".join(seen_text.split()))
    # One alone, or before a word, is a bullet or an ornament.
    has_unknown = any(len(span.text) > 2 for span in unknown if span.source.is_unmapped)
    has_unknown = has_unknown or bool(_WITHIN_A_WORD.search(seen_text))
    shares = artwork.picture_shares()
    upright = phrases[0] if groups and groups[0][0].angle == 0 else []
    ways = set(hidden.values())
    return PageText(seen_text, hidden_text, ways, shares, has_unknown, is_garbled, upright)


def strays_of(held: str, result: str) -> list[str]:
    """The safety net: the words that a page holds, and whose letters or digits the result lacks."""
    has = Counter(unicodedata.normalize("NFKC", result))
    missing = set()
    for character, count in Counter(unicodedata.normalize("NFKC", held)).items():
        if RTL_LETTER.match(character):  # One with a vowel mark is often held twice.
            count = 1
        if character.isalnum() and has[character] < count:
            missing.add(character)
    if not missing:
        return []
    words = [cleaned(word) for word in held.split() if not missing.isdisjoint(word)]
    return list((Counter(words) - Counter(result.split())).elements())


def _upright(page: Any) -> tuple[Characters, list[Span]]:
    """PDFium orders and spaces text as the page is displayed, so have it displayed upright."""
    characters = Characters(page)
    spans = characters.spans()
    turn = main_turn(spans)
    rotation = page.get_rotation()
    if spans and turn != rotation:
        page.set_rotation(turn)
        characters = Characters(page)
        spans = characters.spans()
        page.set_rotation(rotation)
    return characters, spans


def _laid_out(directions: list[list[Phrase]], layout: Layout) -> str:
    texts = []
    for phrases in directions:
        texts += [layout.text_of(rows) for rows in regions_of(phrases)]
    return "\n".join(texts).strip()


def _unknown(spans: list[Span]) -> list[Span]:
    """The spans that are no text.

    Where a font names no letters, its codes are given instead. In many old files those are the
    right letters, which shows in their being mostly small ones or digits.
    """
    unmapped = "".join([span.text for span in spans if span.source.is_unmapped])
    plausible = sum(each.isascii() and (each.islower() or each.isdigit()) for each in unmapped)
    are_codes = 2 * plausible < len(unmapped)
    return [
        span
        for span in spans
        if (are_codes and span.source.is_unmapped) or _NO_LETTER.match(span.text[-1])
    ]
