"""A Word document's styles, each of which may be based on another."""

from typing import Any

from tillerman.documents.readers.draft import W
from tillerman.documents.readers.word.markup import child, value

LONGEST_CHAIN = 50


class Styles:
    """Takes a draft's tree, which it may mend."""

    def __init__(self, root: Any) -> None:
        self.by_id = {each.get(f"{W}styleId"): each for each in root.iterchildren(f"{W}style")}
        self.by_id.pop(None, None)
        self._usual = None
        for id, style in self.by_id.items():
            if style.get(f"{W}type") == "paragraph" and style.get(f"{W}default") in ("1", "true"):
                self._usual = id
        self.defaults = child(root, "docDefaults", "rPrDefault")
        self._chains: dict[str | None, list[Any]] = {None: []}

    def chain(self, id: str | None) -> list[Any]:
        """A style and those that it is based on, the nearest first."""
        if id not in self._chains:
            chain: list[Any] = []
            style = self.by_id.get(id)
            while style is not None and style not in chain and len(chain) < LONGEST_CHAIN:
                chain.append(style)
                style = self.by_id.get(value(style, "basedOn"))
            if style in chain:  # Word opens a file with such a circle. The converter does not.
                chain[-1].remove(child(chain[-1], "basedOn"))
            self._chains[id] = chain
        return self._chains[id]

    def id_of(self, paragraph: Any) -> str | None:
        """A paragraph's style, which is the document's usual one unless it names another."""
        id = value(paragraph, "pPr", "pStyle")
        if id not in self.by_id:
            return self._usual
        return id


def nearest(holders: list[Any], *names: str) -> Any:
    """The element at this path in the first holder that has one, or None."""
    for holder in holders:
        element = child(holder, *names)
        if element is not None:
            return element
    return None
