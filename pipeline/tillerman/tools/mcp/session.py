"""One session with an MCP server, from connecting until it is closed or lost."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import httpx2

from tillerman.core.version import VERSION
from tillerman.system import network, spawn, threads
from tillerman.system.cancellation import CancellationToken, wait_for_all
from tillerman.system.clock import awake_timeout
from tillerman.tools.mcp.calls import Attempt, current_attempt
from tillerman.tools.mcp.config import McpServer, as_arguments

if TYPE_CHECKING:
    from tillerman.tools.mcp.remote import WatchedTransport

START_SECONDS = 180
"""How long a server may take to start. A first start may download it, or wait for a sign-in."""
SAMPLE_SECONDS = 3
MOST_PAGES = 200
MAX_EVENT_BYTES = 30_000_000
Kind = Literal["tools", "prompts", "resources", "resource_templates"]
T = TypeVar("T")


class Session:
    """A session with a server whose variables are expanded. It calls `lost` once it is unusable."""

    def __init__(
        self,
        server: McpServer,
        auth: Callable[[], Any] | None,
        log: Callable[[str], object],
        lost: Callable[[], object],
    ) -> None:
        self.client: Any = None
        self.tools: list[Any] = []
        self.offers: frozenset[Kind] = frozenset()
        """Which of prompts and resources the server really has."""
        self.loss = ""
        """Why the session has ended, unless it was closed."""
        self.is_idle = False
        """Whether it can be closed cleanly, since nothing is being listed."""
        self.signs_in = False
        """Whether it has an OAuth handler."""
        self._server = server
        self._auth = auth
        self._log = log
        self._lost = lost
        self._http: WatchedTransport | None = None
        self._attempts: list[Attempt] = []
        self._is_closing = False
        self._news = asyncio.Event()
        """Set when the lists may have changed, or the server may be gone."""
        self._alive = CancellationToken()

    @property
    def http_status(self) -> int | None:
        return self._http.status if self._http else None

    async def run(self, listed: Callable[[], object]) -> None:
        """Connect, and call `listed` with each new list. Returns once closed, and raises if lost.

        The SDK must be entered and left in one task.
        """
        async with AsyncExitStack() as stack:
            async with awake_timeout(START_SECONDS):
                with self._alive.interrupts():
                    self.client = await self._connect(stack)
                    await self._list()
            listener = asyncio.create_task(self._listen())
            stack.push_async_callback(wait_for_all, [listener])
            stack.callback(listener.cancel)
            with self._alive.interrupts():
                while True:
                    listed()
                    self.is_idle = True
                    await self._news.wait()
                    if self._is_closing:
                        return
                    self.is_idle = False
                    self._news.clear()
                    async with awake_timeout(START_SECONDS):
                        await self._list()  # Which also shows whether the server is still there.

    def close(self) -> None:
        self._is_closing = True
        self._news.set()

    def lose(self, reason: str) -> None:
        if not (self.loss or self._is_closing):
            self.loss = reason
            self._alive.cancel(reason)
            self._lost()

    async def send(self, request: Callable[[Any], Awaitable[T]], attempt: Attempt) -> T:
        """Make a request with the SDK's client, and note what its failure says of the session."""
        from mcp.shared.exceptions import ConnectionClosedError

        self._attempts.append(attempt)
        token = current_attempt.set(attempt)
        try:
            return await request(self.client)
        except ConnectionClosedError:
            if self._server.command:
                self.lose("The server has exited.")
            self._news.set()
            raise
        finally:
            current_attempt.reset(token)
            self._attempts.remove(attempt)
            attempt.withdraw_questions()

    async def _connect(self, stack: AsyncExitStack) -> Any:
        import mcp

        if self._server.command:
            transport = await self._stdio(stack)
        else:
            transport = await self._remote(stack)
        client = mcp.Client(
            transport,
            client_info=mcp.types.Implementation(name="Tillerman", version=VERSION),
            message_handler=self._on_message,
            elicitation_callback=self._on_elicitation,
            validate_tool_results=False,  # That has no bound, and the call has run by then.
            cache=None,
        )
        await stack.enter_async_context(client)
        if self._server.command:
            self._errors.close()
        return client

    async def _stdio(self, stack: AsyncExitStack) -> Any:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        server = self._server
        environment = await threads.in_thread(spawn.environment_without_secrets) | server.env
        name, *arguments = await threads.in_thread(as_arguments, server.command)
        program = await threads.in_thread(spawn.find_program, name, environment["PATH"])
        command = spawn.under_supervisor([program, *arguments])
        parameters = StdioServerParameters(
            command=command[0], args=command[1:], env=environment, cwd=server.cwd or None
        )
        reading, writing = os.pipe()
        self._errors = stack.enter_context(open(writing, "w"))  # noqa: SIM115
        details = reading, asyncio.get_running_loop()
        threading.Thread(target=self._read_errors, args=details, daemon=True).start()
        return stdio_client(parameters, errlog=self._errors)

    def _read_errors(self, pipe: int, loop: asyncio.AbstractEventLoop) -> None:
        with open(pipe, encoding="utf-8", errors="replace") as lines:
            while line := lines.readline(2000):
                self._log(line.rstrip())
        with suppress(RuntimeError):  # The supervisor holds the pipe for as long as it lives.
            loop.call_soon_threadsafe(self.lose, "The server has exited.")

    async def _remote(self, stack: AsyncExitStack) -> Any:
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        from tillerman.tools.mcp.remote import WatchedTransport

        server = self._server
        url = network.checked_url(self._server.url)
        auth = None
        if server.oauth and self._auth:
            auth = await threads.in_thread(self._auth)
            self.signs_in = True
        self._http = await threads.in_thread(
            WatchedTransport, server.sse, self.lose, self._news.set
        )
        options: dict[str, Any] = {"timeout": httpx2.Timeout(30, read=None), "trust_env": False}
        options |= {"transport": self._http, "headers": server.headers, "auth": auth}
        client = httpx2.AsyncClient(**options)
        if server.sse:
            factory: Any = lambda **_: client  # noqa: E731
            return sse_client(url, httpx_client_factory=factory, max_sse_event_size=MAX_EVENT_BYTES)
        return streamable_http_client(
            url,
            http_client=await stack.enter_async_context(client),
            max_sse_event_size=MAX_EVENT_BYTES,
            keep_open_on_network_error=True,
        )

    async def _on_message(self, message: Any) -> None:
        method = getattr(message, "method", "")
        if method.endswith("/list_changed"):
            self._news.set()
        elif method == "notifications/message":
            self._log(str(message.params.data)[:2000])
        elif isinstance(message, Exception):
            self._log(error_text(message)[:300])

    async def _on_elicitation(self, context: Any, params: Any) -> Any:
        """Put a server's question to the user of the call that asks.

        Older servers do not say which call that is, so the latest with the fewest questions is
        taken.
        """
        calls = [each for each in self._attempts if each.context]
        attempt = current_attempt.get()
        if attempt is None or attempt not in calls:
            attempt = min(reversed(calls), key=lambda each: len(each.asking), default=Attempt(None))
        return await attempt.elicit(self._server.name, params)

    async def _listen(self) -> None:
        """Subscribe to changed lists, which newer servers announce only to a subscriber."""
        from mcp.client.subscriptions import SubscriptionLost
        from mcp.shared.exceptions import ConnectionClosedError

        wanted = {f"{kind}_list_changed": True for kind in ("tools", "prompts", "resources")}
        delay = 0.0
        with suppress(Exception):  # An older server, or one that announces nothing.
            while True:
                with suppress(SubscriptionLost, ConnectionClosedError):
                    async with self.client.listen(**wanted) as changes:
                        self._news.set()  # What changed before the subscription is not told.
                        async for _ in changes:
                            self._news.set()
                self._news.set()
                delay = min(2 * delay + 1, 60)
                await asyncio.sleep(delay)

    async def _list(self) -> None:
        declared = self.client.server_capabilities
        offers = set[Kind]()
        if declared.tools is not None:
            self.tools = await list_all(self.client, "tools")
        elif declared.prompts is None and declared.resources is None:
            # Some declare nothing, and have tools all the same.
            self.tools = await self._sample("tools", MOST_PAGES) or []
        # Frameworks declare both for every server, so only a look tells whether it has any.
        if declared.prompts is not None and await self._sample("prompts") != []:
            offers.add("prompts")
        if declared.resources is not None and (
            await self._sample("resources") != [] or await self._sample("resource_templates") != []
        ):
            offers.add("resources")
        self.offers = frozenset(offers)

    async def _sample(self, kind: Kind, pages: int = 1) -> list[Any] | None:
        """The start of a list that the server may lack. None if it is slow to come."""
        with suppress(TimeoutError):
            async with asyncio.timeout(SAMPLE_SECONDS):
                return await list_if_any(self.client, kind, pages)
        return None


async def list_all(client: Any, kind: Kind, pages: int = MOST_PAGES) -> list[Any]:
    found = []
    cursor = None
    for _ in range(pages):
        page = await getattr(client, f"list_{kind}")(cursor=cursor)
        found += getattr(page, kind)
        cursor = page.next_cursor
        if not cursor:
            break
    return found


async def list_if_any(client: Any, kind: Kind, pages: int = MOST_PAGES) -> list[Any]:
    """Like `list_all`, but empty if the server answers with an error or with nonsense."""
    from mcp.shared.exceptions import ConnectionClosedError, MCPError

    try:
        return await list_all(client, kind, pages)
    except ConnectionClosedError:
        raise
    except (MCPError, ValueError):
        return []


def innermost(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return innermost(error.exceptions[0])
    return error


def error_text(error: BaseException) -> str:
    error = innermost(error)
    if isinstance(error, TimeoutError):
        return f"It did not answer within {START_SECONDS} s."
    return (str(error) or type(error).__name__).rstrip(".") + "."
