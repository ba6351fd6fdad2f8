"""Preparing RTF for the converter, which mixes in deleted text and drops margins and comments."""

import re

from tillerman.documents.readers.reading import EARLIER_WORDING

_TOKEN = re.compile(rb"\\[a-z]+-?\d* ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_HIDING = re.compile(rb"\\(deleted|v|plain)(0?) ?")
_IS_TEXT = re.compile(
    rb"[^\\{}]|\\['\\{}~_-]|\\u-?\d|\\(tab|line|[lr](dbl)?quote|e[mn]dash|bullet)\b"
)
_MARGIN = re.compile(rb"\{\\(header|footer)[lrf]?\b")
_COMMENT = re.compile(
    rb"\{\\\*\\annotation\b((?:\\.|[^\\{}]|\{(?:\\.|[^\\{}])*+\})*+)(\}?)", re.DOTALL
)
_PARTS = {
    "pictures": rb"\\pict\b",
    "equations": rb"\\mmath\b",
    "embedded files": rb"\\object\b",
    EARLIER_WORDING: rb"\\deleted\b",
    "hidden text": rb"\\v\b",
}


def prepared(data: bytes) -> tuple[bytes, list[str]]:
    """Return the file to convert, and what will be left out of it."""
    left_out = [part for part, mark in _PARTS.items() if re.search(mark, data)]
    if re.search(rb"\\(deleted|v)\b", data):
        data = _without_hidden_text(data)
    data = _MARGIN.sub(lambda found: b"{[%s] " % found[1].title(), data)
    return _COMMENT.sub(rb"{ [Comment: \1]\2", data), left_out


def _without_hidden_text(data: bytes) -> bytes:
    kept = []
    hiding = [frozenset[bytes]()]
    for token in (found[0] for found in _TOKEN.finditer(data)):
        if token == b"{":
            hiding.append(hiding[-1])
        elif token == b"}":
            del hiding[max(len(hiding) - 1, 1) :]
        elif word := _HIDING.fullmatch(token):
            name, is_turned_off = word.groups()
            if name == b"plain":
                hiding[-1] = frozenset()
            elif is_turned_off:
                hiding[-1] -= {name}
            else:
                hiding[-1] |= {name}
        elif hiding[-1] and _IS_TEXT.match(token):
            continue
        kept.append(token)
    return b"".join(kept)
