"""One model call, tried again where that can help."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, aclosing
from typing import Any

from tillerman.errors import ProviderError
from tillerman.events import Retrying
from tillerman.messages import Reasoning, Reply, Request, Text
from tillerman.outcome import Failure
from tillerman.providers.failures import backoff
from tillerman.providers.protocol import closing_stream
from tillerman.providers.text_tools import as_plain_chat, stream_text_calls
from tillerman.stages.offer import tool_mode
from tillerman.stages.turn import Turn

Listener = Callable[[Text | Reasoning | None], object]
"""A callback for each streamed piece. It gets None when a retry discards the pieces so far."""


async def ask_model(turn: Turn, request: Request, listen: Listener = lambda _: None) -> Reply:
    attempt, tree = 0, turn.tree
    while True:
        try:
            with tree.span("model", turn.info.id or "model") as span:
                reply = await _stream(turn, request, listen)
                span.usage = reply.usage
            turn.run.spend(reply.usage)
            return reply
        except ProviderError as error:
            attempt += 1
            if (delay := backoff(error, attempt, turn.config)) is None:
                raise
            failure = Failure(error.kind, str(error))
        listen(None)
        tree.emit(Retrying(attempt, turn.config.max_retries, delay, failure, run=turn.run.id))
        with tree.span("retry", failure.kind):
            await asyncio.sleep(delay)


async def _stream(turn: Turn, request: Request, listen: Listener) -> Reply:
    stream: AbstractAsyncContextManager[Any]
    if tool_mode(turn) == "native":
        stream = closing_stream(turn.provider, request)
    elif request.tools:
        stream = aclosing(stream_text_calls(turn.provider, request))
    else:
        stream = closing_stream(turn.provider, as_plain_chat(request))
    async with stream as pieces:
        async for piece in pieces:
            if isinstance(piece, Reply):
                return piece
            listen(piece)
    raise ProviderError("network", "The reply ended before it was finished. Try again.")
