"""The bounds on how much one comparison lists."""

from collections import Counter

MOST_OF_A_KIND = 2000
"""Of paragraphs, slides, bands, and each kind of cell."""
MOST_CHARACTERS = 200_000
"""In all things of a kind together."""
LONGEST_TEXT = 2000


class Room:
    """Each kind has its own room, so that thousands of new cells do not crowd out a total."""

    def __init__(self) -> None:
        self.is_cut = False
        self._counts = Counter[str]()
        self._characters = Counter[str]()

    def takes(self, kind: str) -> bool:
        """Make room for one more of a kind, if there is any left."""
        if self._counts[kind] >= MOST_OF_A_KIND or self._characters[kind] >= MOST_CHARACTERS:
            self.is_cut |= kind != "same"
            return False
        self._counts[kind] += 1
        return True

    def fitted(self, kind: str, text: str) -> str:
        """Count a text against its kind's room. A long one loses its middle."""
        self.is_cut |= len(text) > LONGEST_TEXT and kind != "same"
        text = shortened(text, LONGEST_TEXT)
        self._characters[kind] += len(text)
        return text


def shortened(text: str, longest: int) -> str:
    """The text, with an ellipsis for its middle if it is longer than that."""
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}…{text[-half:]}"
