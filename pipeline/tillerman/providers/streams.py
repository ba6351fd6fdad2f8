"""Reading the stream of one reply, and adding up the streams that continue it."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import replace

import httpx2

from tillerman.core.errors import ProviderError
from tillerman.core.messages import Usage
from tillerman.providers import failures
from tillerman.providers.connection import Connection
from tillerman.providers.dialect import total
from tillerman.providers.framing import Framer
from tillerman.providers.protocol import Piece, call_listener, search_listener
from tillerman.providers.replies import Reader


async def read_stream(
    connection: Connection, response: httpx2.Response, reader: Reader, active: list[Reader]
) -> AsyncGenerator[Piece]:
    """Feed a response to the reader, which is in `active` meanwhile, and yield what arrives."""
    framer = Framer()
    with connection.as_provider_errors():
        chunks = response.aiter_bytes()
        active.append(reader)
        try:
            while not reader.ended:
                chunk = await anext(chunks, None)
                events = framer.close() if chunk is None else framer.feed(chunk)
                for event in events:
                    reader.read(event)
                    if reader.error or reader.ended:
                        break
                if reader.searches:
                    search_listener.get()(reader.searches)
                for piece in reader.fresh:
                    yield piece
                if not reader.fresh and reader.blocks:
                    _report_arriving_call(reader)
                reader.fresh.clear()
                if reader.error or chunk is None:
                    break
            _check_complete(connection.who, reader, framer)
            with suppress(TimeoutError, httpx2.HTTPError):  # So that the connection is reused.
                async with asyncio.timeout(0.2):
                    async for _ in chunks:
                        pass
        except httpx2.TransportError:
            if reader.stop is None:
                raise
        finally:
            active.remove(reader)
            await response.aclose()
            await chunks.aclose()


def _check_complete(who: str, reader: Reader, framer: Framer) -> None:
    if reader.error:
        raise failures.from_payload(who, reader.error)
    if reader.stop is None and framer.is_foreign:
        raise ProviderError("invalid_request", f"{who} is no model's API. Check the address.")
    if reader.stop is None:
        raise ProviderError("network", f"The reply from {who} broke off. Try again.")


def continued(first: Usage | None, more: Usage) -> Usage:
    """Add a continuation's output and cost. The input stays, as the measure of the context."""
    if first is None:
        return more
    cost = None
    if first.cost is not None and more.cost is not None:
        cost = first.cost + more.cost
    return replace(first, output_tokens=total(first.output_tokens, more.output_tokens), cost=cost)


def _report_arriving_call(reader: Reader) -> None:
    listen = call_listener.get()
    if listen:
        last = next(reversed(reader.blocks.values()))
        if last.kind == "call":
            listen(last.name, last.chunks)
