"""Mending the words that a line's end has broken, so that a search finds them."""

import re
from functools import cached_property

WRAP = "\v"
"""Stands between the lines of a table's cell until the hyphens are mended."""
_BREAK = re.compile(r"(?<=[^\W\d_])[-‐\xad]([\n\v])(\w\S*) ?")
_WORD = re.compile(r"\w+(?:[-‐]\w+)*")
_BEFORE_A_HYPHEN = frozenset({"self", "well", "non", "half"})


class Hyphens:
    """Tells a word's own hyphen from a typesetter's by how the document spells it elsewhere."""

    def __init__(self, pages: list[str]) -> None:
        self._pages = pages

    def mended(self, text: str) -> str:
        return _BREAK.sub(self._joined, text).replace("\n\n\n", "\n\n").replace(WRAP, " ")

    def _joined(self, found: re.Match[str]) -> str:
        """The rest of the word moves up, and the line ends after it."""
        text = found.string
        line_end, rest = found.groups()
        line = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        next_line = text[found.start(2) : found.start(2) + 300].partition("\n")[0]
        if line_end == "\n" and ("  " in line or "  " in next_line):  # These are rows of cells.
            return found[0]
        hyphen = found[0][0]
        first = _WORD.findall(line)[-1]
        second = _WORD.findall(rest)[0]
        if hyphen == "\xad" or not self._is_own(first, second):
            hyphen = ""
        if found[0].endswith(" "):
            return hyphen + rest + line_end
        return hyphen + rest

    def _is_own(self, first: str, second: str) -> bool:
        if f"{first}-{second}".lower() in self._words:
            return True
        if f"{first}{second}".lower() in self._words:
            return False
        if "-" in first or "-" in second or len(first) == 1 or second[0].isdigit():
            return True
        if first[-1].isupper() != second[0].isupper():  # Anglo-Saxon, EU-wide.
            return True
        if first.lower() in _BEFORE_A_HYPHEN:
            return True
        return all(len(part) > 3 and part.lower() in self._words for part in (first, second))

    @cached_property
    def _words(self) -> set[str]:
        """The words that the document has in one piece, in lower case."""
        words = set()
        for page in self._pages:
            # A broken word gets a filling, so that neither half counts as a word.
            words.update(_WORD.findall(_BREAK.sub(r"_\2 ", page).lower().replace("‐", "-")))
        return words
