"""The HTTP transport under an MCP client, which notices what the SDK keeps to itself."""

from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2

from tillerman.system.network import ProxyRouter
from tillerman.tools.mcp.calls import Attempt, current_attempt

_NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class WatchedTransport(ProxyRouter):
    """Calls `lose` with a reason when the session is gone, and `doubt` when it may be.

    It also tells each request's `Attempt` whether the server can have acted on it.
    """

    def __init__(
        self, is_sse: bool, lose: Callable[[str], object], doubt: Callable[[], object]
    ) -> None:
        super().__init__()
        self.status: int | None = None
        """The latest answer's status. None before the first, and after a network failure."""
        self._is_sse = is_sse
        self._lose = lose
        self._doubt = doubt

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        is_post = request.method == "POST"
        attempt = (is_post and current_attempt.get()) or Attempt(None)
        try:
            response = await super().handle_async_request(request)
        except httpx2.TransportError as error:
            self.status = None
            if isinstance(error, _NOT_CONNECTED):
                attempt.has_bounced = True
                self._lose(f"It cannot be reached: {str(error).rstrip('.') or 'no answer'}.")
            else:
                attempt.may_have_arrived = True
                if self._is_sse:
                    self._lose("The connection broke off.")
                else:
                    self._doubt()
            raise
        self.status = response.status_code
        is_unknown = await self._session_is_unknown(request, response)
        if is_unknown and is_post:
            attempt.has_bounced = True
            self._lose("It has ended the session.")
            return response
        attempt.may_have_arrived = True
        is_message = self._is_sse and _kind(request) is not None
        if is_message and response.is_error and response.status_code not in (401, 403):
            self._lose(f"It answered HTTP {response.status_code}.")  # The SDK sends no more.
        elif self._is_sse and "event-stream" in response.headers.get("content-type", ""):
            response.stream = _Stream(response.stream, self._lose)
        elif is_unknown or response.status_code in (502, 503):
            self._doubt()
        return response

    async def _session_is_unknown(self, request: httpx2.Request, response: httpx2.Response) -> bool:
        """True if the server does not know the session. Many say so with 400 in place of 404."""
        is_in_session = _kind(request) if self._is_sse else "mcp-session-id" in request.headers
        if not is_in_session:
            return False
        if response.status_code == 400:
            return b"session" in (await response.aread()).lower()
        return response.status_code == 404


def _kind(request: httpx2.Request) -> str | None:
    """The kind of MCP message in a request. None for others, such as those of a sign-in."""
    kind: str | None = request.extensions.get("mcp.message_kind")
    return kind


class _Stream(httpx2.AsyncByteStream):
    """The event stream of the old SSE transport, whose end is the end of the session."""

    def __init__(self, inner: Any, ended: Callable[[str], object]) -> None:
        self._inner = inner
        self._ended = ended

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._inner:
                yield chunk
        finally:
            self._ended("It has closed the connection.")

    async def aclose(self) -> None:
        await self._inner.aclose()
