"""A response body, cut into JSON events.

Servers mix server-sent events with lines of JSON, whole documents and `error:` fields, even
within one body, so a reader of server-sent events alone would drop errors.
"""

import json
from typing import Any

from tillerman.core.errors import ProviderError
from tillerman.system.files import size_label

MAX_BODY_BYTES = 256_000_000
DONE: dict[str, Any] = {"type": "[DONE]"}
_DECODER = json.JSONDecoder()


class Framer:
    """Splits the chunks of a response body into JSON events."""

    def __init__(self) -> None:
        self._size = 0
        self._unended: list[bytes] = []
        self._data: list[bytes] = []
        self._loose: list[bytes] = []

    def feed(self, chunk: bytes) -> list[dict[str, Any]]:
        self._size += len(chunk)
        if self._size > MAX_BODY_BYTES:
            limit = size_label(MAX_BODY_BYTES)
            raise ProviderError("server", f"The reply is larger than {limit}.", retryable=False)
        if chunk[:7] == b"data: {" and chunk[-2:] == b"\n\n" and not (self._unended or self._data):
            try:  # Nearly every chunk is just this, and `suppress` would cost a tenth of it.
                text = chunk.decode()
                event, end = _DECODER.raw_decode(text, 6)
                if end == len(text) - 2:
                    return [event]
            except (ValueError, RecursionError):
                pass
        self._unended.append(chunk)
        if b"\n" not in chunk:
            return []
        *lines, rest = b"".join(self._unended).split(b"\n")
        self._unended = [rest] if rest else []
        events: list[dict[str, Any]] = []
        for line in lines:
            self._read(line.rstrip(), events)
        return events

    def close(self) -> list[dict[str, Any]]:
        """Return the events still buffered at the end of the body. A cut-off event is dropped."""
        events: list[dict[str, Any]] = []
        if rest := b"".join(self._unended).rstrip():
            self._read(rest, events)
        for lines in (self._data, self._loose):
            if lines and _parse(b"\n".join(lines), events):
                lines.clear()
        return events

    @property
    def is_foreign(self) -> bool:
        """True if the body was neither events nor JSON, such as a web page."""
        if not self._loose:
            return False
        return not self._loose[0].lstrip().startswith((b"{", b"[", b"d", b"e"))

    def _read(self, line: bytes, events: list[dict[str, Any]]) -> None:
        if line.startswith(b"data:"):
            data = line[5:].lstrip()
            if data == b"[DONE]":
                events.append(DONE)
            elif data and (self._data or not _parse(data, events)):
                self._data.append(data)
        elif not line:
            if self._data and not _parse(b"\n".join(self._data), events):
                raise ProviderError("server", "The server sent an event that is not JSON.")
            self._data.clear()
        elif line.startswith(b"error:"):
            found: list[dict[str, Any]] = []
            if _parse(line[6:], found) and found:
                events.append({"error": found[0]})
            else:
                events.append({"error": line[6:].decode("latin-1")})
        elif line.startswith((b":", b"event:", b"id:", b"retry:")):
            return
        elif line.startswith(b"\xef\xbb\xbf"):
            self._read(line[3:], events)
        elif self._loose or not _parse(line, events):
            self._loose.append(line)


def _parse(data: bytes, events: list[dict[str, Any]]) -> bool:
    try:
        value = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return False
    if isinstance(value, dict):
        events.append(value)
    elif isinstance(value, list):
        events.extend(item for item in value if isinstance(item, dict))
    return True
