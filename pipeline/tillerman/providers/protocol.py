"""The interface that a provider implements."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, Protocol

from tillerman.messages import Reasoning, Reply, Request, Text

Piece = Text | Reasoning | Reply
call_listener = ContextVar[Callable[[str, Sequence[str]], object] | None]("calls", default=None)
"""Is given the name and the argument pieces of a call that is still arriving.

That is no `Piece`, since programs that read a provider's stream know only the three above.
"""


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """A model's limits and abilities. None is unknown."""

    id: str = ""
    context_window: int | None = None
    max_output_tokens: int | None = None
    """The most that the model can write in one reply."""
    reply_tokens: int | None = None
    """The output limit that the user has set."""
    tools: Literal["native", "text", "none"] = "native"
    images: bool | None = None
    adaptive_thinking: bool | None = None


class Provider(Protocol):
    """A source of model replies. It may also have `async def describe(self) -> ModelInfo`."""

    def stream(self, request: Request) -> AsyncIterator[Piece]:
        """Yield text and reasoning as they arrive, then the whole `Reply`.

        Raise `ProviderError` on failure.
        """


async def describe(provider: Provider) -> ModelInfo:
    method = getattr(provider, "describe", None)
    return await method() if method else ModelInfo()


@asynccontextmanager
async def closing_stream(
    provider: Provider, request: Request
) -> AsyncIterator[AsyncIterator[Piece]]:
    """Open a provider's stream, and close it and its socket as soon as the block is left."""
    pieces = provider.stream(request)
    try:
        yield pieces
    finally:
        if close := getattr(pieces, "aclose", None):
            await close()
