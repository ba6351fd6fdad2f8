"""A connection to one MCP server, through the official SDK."""

import asyncio
import base64
import hashlib
import json
import os
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any, Literal

from tillerman import network, threads
from tillerman.cancellation import uninterrupted, wait_for_all
from tillerman.clock import awake_timeout
from tillerman.errors import ToolError
from tillerman.images import fitted, is_image
from tillerman.messages import Image, valid_tool_name
from tillerman.processes import spawn
from tillerman.tools.mcp_config import McpServer
from tillerman.tools.titles import in_words
from tillerman.tools.tool import Tool, ToolContext, ToolOutput

START_SECONDS = 180
"""How long a server may take to start. A first start may download it, or wait for a sign-in."""
CLOSE_SECONDS = 3
"""How long to wait for a server to close cleanly, and then again after cancelling it."""
MOST_PAGES = 200
LOG_LINES = 500
Status = Literal["stopped", "starting", "ready", "failed"]


class McpConnection:
    """A connection to one MCP server, which offers the server's tools in `tools`.

    `start` returns at once. `tools` fills when the server is ready, and follows its changes. `auth`
    makes the SDK's OAuth handler. `changed` is called on each new status or tool list.
    """

    def __init__(
        self,
        server: McpServer,
        *,
        secrets: Mapping[str, str | None] | None = None,
        auth: Callable[[], Any] | None = None,
        changed: Callable[[], object] = lambda: None,
    ) -> None:
        self.server = server
        self.status: Status = "stopped"
        self.error = ""
        self.tools: list[Tool] = []
        self.log: deque[str] = deque(maxlen=LOG_LINES)
        self.secrets = dict(secrets or {})
        self._auth = auth
        self._changed = changed
        self._client: Any = None
        self._task: asyncio.Task[None] | None = None
        self._listing = False
        self._settled = asyncio.Event()
        self._news: asyncio.Queue[str] = asyncio.Queue()

    async def __aenter__(self) -> "McpConnection":
        self.start()
        try:
            await self.settled()
            if self.error:
                raise ToolError(f"The MCP server {self.server.name} failed: {self.error}")
        except BaseException:
            await self.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def start(self) -> None:
        self._settled.clear()
        self._news = asyncio.Queue()
        self._set_status("starting")
        self._task = asyncio.create_task(self._run_connection())

    async def settled(self) -> None:
        """Wait until the server is ready, or has failed."""
        await self._settled.wait()

    async def aclose(self) -> None:
        """Disconnect, and end a local server. This is bounded, whatever the server does."""
        task, self._task = self._task, None
        if task:
            await uninterrupted(self._end(task))
            self._set_status("stopped")

    async def _end(self, task: "asyncio.Task[None]") -> None:
        if self.status == "ready" and not self._listing:
            self._news.put_nowait("close")
            await asyncio.wait([task], timeout=CLOSE_SECONDS)
        task.cancel()
        await asyncio.wait([task], timeout=CLOSE_SECONDS)

    async def _run_connection(self) -> None:
        # The SDK must be entered and left in one task.
        try:
            await threads.import_in_thread("mcp")
            async with AsyncExitStack() as stack:
                async with awake_timeout(START_SECONDS):
                    self._client = await self._connect(stack)
                    await self._load_tools()
                self._set_status("ready")
                listener = asyncio.create_task(self._listen())
                stack.push_async_callback(wait_for_all, [listener])
                stack.callback(listener.cancel)
                while (news := await self._news.get()) == "tools":
                    await self._reload_tools()
                if news != "close":
                    raise ToolError(news)
        except Exception as error:
            await asyncio.sleep(0.05)  # For its last words to reach the log.
            last = f" Its last output: {self.log[-1]}" if self.log else ""
            self._set_status("failed", self._masked(_error_text(error)) + last)

    async def _connect(self, stack: AsyncExitStack) -> Any:
        import mcp

        server = self.server.expanded(self.secrets)
        transport = await (self._stdio if server.command else self._http)(server, stack)
        client = mcp.Client(transport, message_handler=self._on_message, cache=None)
        return await stack.enter_async_context(client)

    async def _stdio(self, server: McpServer, stack: AsyncExitStack) -> Any:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        environment = await threads.in_thread(spawn.environment_without_secrets) | server.env
        program = await threads.in_thread(
            spawn.find_program, server.command[0], environment["PATH"]
        )
        command = spawn.under_supervisor([program, *server.command[1:]])
        parameters = StdioServerParameters(
            command=command[0], args=command[1:], env=environment, cwd=server.cwd or None
        )
        reading, writing = os.pipe()
        self._errors = stack.enter_context(open(writing, "w"))  # noqa: SIM115
        details = reading, asyncio.get_running_loop(), self._news
        threading.Thread(target=self._read_errors, args=details, daemon=True).start()
        return stdio_client(parameters, errlog=self._errors)

    def _read_errors(
        self, pipe: int, loop: asyncio.AbstractEventLoop, news: "asyncio.Queue[str]"
    ) -> None:
        with open(pipe, errors="replace") as lines:
            while line := lines.readline(2000):
                self.log.append(self._masked(line.rstrip()))
        with suppress(RuntimeError):  # The supervisor holds the pipe for as long as it lives.
            loop.call_soon_threadsafe(news.put_nowait, "The server has exited.")

    async def _http(self, server: McpServer, stack: AsyncExitStack) -> Any:
        import httpx2
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        url = network.checked_url(server.url)
        auth = await threads.in_thread(self._auth) if server.oauth and self._auth else None
        if server.sse:
            return sse_client(url, headers=server.headers, auth=auth)
        options: dict[str, Any] = {
            "timeout": httpx2.Timeout(30, read=None),
            "trust_env": not network.is_loopback(url),
        }
        client = await threads.in_thread(
            lambda: httpx2.AsyncClient(headers=server.headers, auth=auth, **options)
        )
        await stack.enter_async_context(client)
        return streamable_http_client(url, http_client=client, max_sse_event_size=30_000_000)

    async def _on_message(self, message: Any) -> None:
        method = getattr(message, "method", "")
        if method == "notifications/tools/list_changed":
            self._news.put_nowait("tools")
        elif method == "notifications/message":
            self.log.append(self._masked(str(message.params.data)[:2000]))
        elif isinstance(message, Exception):
            self.log.append(self._masked(_error_text(message)[:300]))

    async def _listen(self) -> None:
        """Subscribe to tool list changes, which newer servers announce only to a subscriber."""
        with suppress(Exception):
            async with self._client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    self._news.put_nowait("tools")

    async def _load_tools(self) -> None:
        if self.server.command:
            self._errors.close()
        tools: dict[str, Tool] = {}
        cursor = None
        for _ in range(MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            for listed in page.tools:
                tool = self._tool(listed)
                tools[tool.name] = tool
            if not (cursor := page.next_cursor):
                break
        self.tools = list(tools.values())

    async def _reload_tools(self) -> None:
        self._listing = True
        try:
            async with awake_timeout(START_SECONDS):
                await self._load_tools()
        finally:
            self._listing = False
        self._changed()

    def _tool(self, listed: Any) -> Tool:
        async def call(context: ToolContext, /, **arguments: Any) -> ToolOutput:
            async def progress(done: float, total: float | None, message: str | None) -> None:
                count = f"{done:g} of {total:g}" if total else f"{done:g}"
                context.progress(f"{message or count}\n")

            if self.status != "ready":
                raise ToolError(f"The MCP server {self.server.name} is not running.")
            try:
                result = await self._client.call_tool(
                    listed.name, arguments, progress_callback=progress
                )
            except Exception as error:
                raise ToolError(self._masked(_error_text(error))) from error
            output = _output(result)
            if result.is_error:
                raise ToolError(self._masked(output.text))
            return ToolOutput(self._masked(output.text), output.images)

        wanted = f"{tool_prefix(self.server.name)}{listed.name}"
        if (name := valid_tool_name(wanted)) != wanted:  # Two names must not become one.
            name = f"{name[:57]}_{hashlib.sha256(wanted.encode()).hexdigest()[:6]}"
        schema = {"properties": {}, **listed.input_schema, "type": "object"}
        description, source = listed.description or listed.name, f"mcp:{self.server.name}"
        # The server's read-only hint is its own claim, so it earns nothing.
        tool = Tool(name, description, schema, call, policy="ask", source=source, on_demand=True)
        title = listed.title or (listed.annotations and listed.annotations.title)
        return replace(tool, title=title or in_words(listed.name))

    def _set_status(self, status: Status, error: str = "") -> None:
        self.status, self.error = status, error
        if status != "ready":
            self.tools = []
        if status != "starting":
            self._settled.set()
        self._changed()

    def _masked(self, text: str) -> str:
        for secret in self.secrets.values():
            if secret and len(secret) > 5:
                text = text.replace(secret, "***")
        return text


def tool_prefix(server: str) -> str:
    return f"{valid_tool_name(server)[:40]}__"


def _error_text(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"It did not answer within {START_SECONDS} s."
    return (str(error) or type(error).__name__).rstrip(".") + "."


def _output(result: Any) -> ToolOutput:
    texts, images = [], []
    for item in result.content:
        data = base64.b64decode(item.data) if item.type == "image" else b""
        if is_image(data):
            images.append(fitted(Image("", data)))
        else:
            inner = getattr(item, "resource", item)
            text = getattr(inner, "text", None)
            texts.append(
                f"({item.type} {getattr(inner, 'uri', 'that cannot be shown')})"
                if text is None
                else text
            )
    if not texts and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return ToolOutput("\n".join(texts), tuple(images))
