"""A request's JSON as bytes, made and sent without holding up the event loop."""

import json
from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any

from tillerman.core.codec import to_json, well_formed
from tillerman.core.messages import Image, Request, ToolCall, ToolResult

LARGE_BYTES = 300_000
"""The request size above which encoding takes milliseconds, and is worth a thread."""
LARGE_MESSAGES = 500
_CHUNK_BYTES = 256_000
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def is_large(request: Request) -> bool:
    """Whether building the body takes long: it is big, or has images that may need scaling."""
    size = 0
    for message in request.messages:
        for part in message.parts:
            if isinstance(part, Image) or (isinstance(part, ToolResult) and part.images):
                return True
            if isinstance(part, ToolResult):
                size += len(part.content)
            elif isinstance(part, ToolCall):
                size += sum(len(v) for v in part.arguments.values() if isinstance(v, str))
            else:
                size += len(part.text)
    return size > LARGE_BYTES or len(request.messages) > LARGE_MESSAGES


class Encoded(dict[str, Any]):
    """A message that is sent at every step and never changed, so that its JSON is made once."""

    @cached_property
    def json(self) -> str:
        return to_json(self)


def encode(body: dict[str, Any]) -> bytes:
    messages = body.get("messages", [])
    if not isinstance(next(reversed(messages), None), Encoded):
        return to_json(body).encode()
    each = [m.json if isinstance(m, Encoded) else to_json(m) for m in messages]
    rest = to_json({name: value for name, value in body.items() if name != "messages"})
    return f'{rest[:-1]},"messages":[{",".join(each)}]}}'.encode()


class LargePayload:
    """Bytes for httpx2, in chunks. Make it on a thread. It can be sent more than once.

    One call of `json.dumps` would keep the interpreter from every other thread until it is done.
    """

    def __init__(self, body: Any) -> None:
        self._data = b"".join(well_formed(piece).encode() for piece in _ENCODER.iterencode(body))

    def __len__(self) -> int:
        return len(self._data)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start in range(0, len(self._data), _CHUNK_BYTES):
            yield self._data[start : start + _CHUNK_BYTES]
