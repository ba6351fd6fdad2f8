"""A program's output, within bounded memory."""

import re
from collections.abc import Callable, Sequence

from tillerman.system.output_decoding import OutputDecoder
from tillerman.system.threads import in_thread

NO_OUTPUT = "(No output.)"
KEPT_CHARACTERS = 100_000
"""How many characters are kept from each end."""
_NOT_TEXT = re.compile("[\\0\udc80-\udcff]")
_ESCAPED = "[The output is not all UTF-8 text. Other bytes are shown as \\xNN.]"


class CommandOutput:
    def __init__(self, listener: Callable[[str], object] = lambda _: None) -> None:
        self.listener = listener
        self._decoder = OutputDecoder()
        self._head = ""
        self._tail = ""
        self._size = 0
        self._has_escapes = False
        self._has_guesses = False

    async def add(self, data: bytes) -> None:
        """Empty data marks the end."""
        text = self._decoder.plain(data)
        if text is None:
            text = await in_thread(self._decoder.guess, data)
            self._has_guesses |= bool(self._decoder.encoding)
        if _NOT_TEXT.search(text):
            self._has_escapes = True
            raw = text.encode("utf-8", "surrogateescape")
            text = raw.decode("utf-8", "backslashreplace").replace("\0", "\\x00")
        room = KEPT_CHARACTERS - len(self._head)
        self._size += len(text)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-KEPT_CHARACTERS:]
        if text:
            self.listener(text)

    def take(self) -> str:
        """Return what has come since the last call."""
        missing = self._size - len(self._head) - len(self._tail)
        text = self._head
        if missing:
            text += f"\n[{missing:,} characters were dropped here.]\n"
        text += self._tail
        if self._has_guesses:
            text += f"\n[What was not UTF-8 was read as {self._decoder.encoding}, by a guess.]"
        if self._has_escapes:
            text += f"\n{_ESCAPED}"
        self._head = ""
        self._tail = ""
        self._size = 0
        self._has_escapes = False
        self._has_guesses = False
        return text


def with_notes(output: str, notes: Sequence[str]) -> str:
    """Add notes below a command's output. They take the place of `NO_OUTPUT`."""
    if not notes:
        return output
    if output == NO_OUTPUT:
        output = ""
    return "\n".join([output.rstrip(), *notes]).lstrip()
