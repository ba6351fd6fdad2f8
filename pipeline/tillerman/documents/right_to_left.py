"""Telling text that is written from right to left, such as Arabic and Hebrew."""

import re

RTL_LETTER = re.compile(
    "[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\u06fa-\u08c9\ufb1d-\ufdfb\ufe70-\ufefc]"
)
_WORD = re.compile(r"[^\W\d_]\S*")


def is_right_to_left(text: str) -> bool:
    """True if most words are in such a script. With as many in another, the first decides."""
    if not RTL_LETTER.search(text):
        return False
    words = [bool(RTL_LETTER.match(word)) for word in _WORD.findall(text)]
    if 2 * sum(words) == len(words):
        return any(words[:1])
    return 2 * sum(words) > len(words)
