"""Reasoning that a server leaves in a reply's text, between `<think>` tags."""

import re

OPEN = "<think>"
CLOSE = "</think>"
_LONE_CLOSE = re.compile(rf"\n{CLOSE}\n+")


class ThinkTags:
    """Splits arriving text into reasoning and answer. Only a tag at the very start opens."""

    def __init__(self) -> None:
        self.is_over = False
        """Whether all further text is the answer."""
        self._held = ""
        self._is_inside = False
        self._has_closed = False

    def feed(self, text: str) -> tuple[str, str]:
        """Return the reasoning and the answer that this piece completes."""
        text = self._held + text
        thought = ""
        if not (self._is_inside or self._has_closed):
            start = text.lstrip()
            if not start.startswith(OPEN):
                self.is_over = not OPEN.startswith(start)
                if self.is_over:
                    self._held = ""
                    return "", text
                self._held = text  # It may yet become the tag.
                return "", ""
            self._is_inside = True
            text = start.removeprefix(OPEN)
        if self._is_inside:
            thought, tag, text = text.partition(CLOSE)
            if not tag:
                cut = thought.rfind("<")
                if cut < 0 or not CLOSE.startswith(thought[cut:]):
                    cut = len(thought)
                self._held = thought[cut:]
                return thought[:cut], ""
            self._is_inside = False
            self._has_closed = True
        self._held = ""
        self.is_over = bool(text.lstrip())
        return thought, text.lstrip()

    def close(self) -> tuple[str, str]:
        """Return what was held back in case it began a tag."""
        held = self._held
        self._held = ""
        if self._is_inside:
            return held, ""
        return "", held


def split_at_lone_close(text: str) -> tuple[str, str] | None:
    """The reasoning and the answer of a whole reply whose chat template had opened the tag.

    The closing tag must be alone on its line and outside code, unlike one that is mentioned.
    """
    found = _LONE_CLOSE.search(text)
    if not found or OPEN in text or text.count("```", 0, found.start()) % 2:
        return None
    return text[: found.start()], text[found.end() :]
