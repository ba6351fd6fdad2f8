"""The provider that ships: any of the dialects, over HTTP."""

import asyncio
import json
import math
import os
import posixpath
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, cast
from urllib.parse import urlsplit, urlunsplit

import httpx

from tillerman import network
from tillerman.config import ModelOptions
from tillerman.errors import ConfigError, ProviderError
from tillerman.messages import Request, Usage
from tillerman.providers import failures, payload, vendors
from tillerman.providers.anthropic import Anthropic
from tillerman.providers.chat import Chat
from tillerman.providers.dialect import Dialect, Json, Reader, Target
from tillerman.providers.framing import Framer
from tillerman.providers.gemini import Gemini
from tillerman.providers.history import valid_history
from tillerman.providers.ollama import Ollama
from tillerman.providers.payload import LargePayload
from tillerman.providers.prices import PriceList
from tillerman.providers.protocol import ModelInfo, Piece, call_listener
from tillerman.providers.responses import Responses
from tillerman.threads import in_thread

DIALECTS: dict[str, Dialect] = {
    "chat": Chat(),
    "responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
    "ollama": Ollama(),
}
MAX_ERROR_BYTES = 100_000
_UNEXPECTED_SHAPE = (AttributeError, LookupError, TypeError, ValueError)


class HttpProvider:
    """A provider that calls a model's API over HTTP.

    `kind` is a ready-made entry, such as "openai", "anthropic", "gemini" or "ollama".

    Without `api_key`, the vendor's usual variable is read, for the vendor's own address only.
    `stall_timeout` is how long the server may stay silent, thinking included.
    """

    def __init__(
        self,
        kind: str,
        model: str = "",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        options: ModelOptions | None = None,
        stall_timeout: float = 600,
        name: str | None = None,
        prices: PriceList | None = None,
    ) -> None:
        self._vendor = vendors.resolve(kind, base_url)
        self._dialect = DIALECTS[self._vendor.dialect]
        self.name = name or vendors.kind_of(kind) or kind
        self._who = vendors.called(self.name, kind, self._vendor)
        self.model = model
        self.options = options or ModelOptions()
        if api_key is None and vendors.is_home(kind, self._vendor):
            api_key = next(filter(None, map(os.environ.get, self._vendor.key_variables)), None)
        self._key = (api_key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ConfigError("The API key holds characters that no key has. Paste it again.")
        self._stall_timeout = stall_timeout
        self._prices = prices or PriceList()
        self._clients: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}
        self._kept_alive = False
        self._info: ModelInfo | None = None
        self._ask_again_at = math.inf

    def with_model(self, model: str) -> "HttpProvider":
        """Return a copy for another model. It shares connections: closing either closes both."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), model=model, _info=None)
        return other

    def assume(self, info: ModelInfo) -> None:
        """Use `info` as the model's description instead of asking the server."""
        self._info, self._ask_again_at = replace(info, id=self.model), math.inf

    async def aclose(self) -> None:
        if client := self._clients.pop(asyncio.get_running_loop(), None):
            await client.aclose()

    async def models(self) -> list[ModelInfo]:
        with self._as_provider_errors():
            return await self._dialect.models(self._fetch)

    async def describe(self) -> ModelInfo:
        return self._dialect.settle(await self._ask_about_model(), self.options)

    async def preview(self, request: Request) -> tuple[str, Json]:
        """The address and the body that `stream` would send."""
        body = await in_thread(await self._body_maker(request))
        return self._url(self._dialect.path(self.model)), body

    async def _body_maker(self, request: Request) -> Callable[[], Json]:
        if not self.model:
            raise ConfigError(f"No model is chosen for {self.name}.")
        label, options = f"{self.name}/{self.model}", request.options.over(self.options)
        info = self._dialect.settle(await self._ask_about_model(), options)

        def body() -> Json:
            history = valid_history(request.messages, label, self._vendor, info.images is not False)
            return self._dialect.body(request, history, Target(self._vendor, info, options))

        return body

    async def stream(self, request: Request) -> AsyncIterator[Piece]:
        body, is_large = await self._body_maker(request), payload.is_large(request)
        content = (
            await in_thread(lambda: LargePayload(body())) if is_large else payload.encode(body())
        )
        reader, framer = self._dialect.reader(), Framer()
        with self._as_provider_errors():
            response = await self._send("POST", self._dialect.path(self.model), content)
            chunks = cast(AsyncGenerator[bytes], response.aiter_bytes())
            try:
                while not reader.ended:
                    chunk = await anext(chunks, None)
                    for event in framer.close() if chunk is None else framer.feed(chunk):
                        reader.read(event)
                        if reader.error or reader.ended:
                            break
                    for piece in reader.fresh:
                        yield piece
                    if not reader.fresh and reader.blocks and (listen := call_listener.get()):
                        last = next(reversed(reader.blocks.values()))
                        if last.kind == "call":
                            listen(last.name, last.chunks)
                    reader.fresh.clear()
                    if reader.error or chunk is None:
                        break
                self._check_complete(reader, framer)
                with suppress(TimeoutError, httpx.HTTPError):  # So that the connection is reused.
                    async with asyncio.timeout(0.2):
                        async for _ in chunks:
                            pass
            except httpx.TransportError:
                if reader.stop is None:
                    raise
            finally:
                await response.aclose()
                await chunks.aclose()
        reader.usage = replace(reader.usage, cost=await self._cost(reader.usage))
        yield reader.reply(f"{self.name}/{self.model}")

    def _check_complete(self, reader: Reader, framer: Framer) -> None:
        who = self._who
        if reader.error:
            raise failures.from_payload(who, reader.error)
        if reader.stop is None and framer.is_foreign:
            raise ProviderError("invalid_request", f"{who} is no model's API. Check the address.")
        if reader.stop is None:
            raise ProviderError("network", f"The reply from {who} broke off. Try again.")

    async def _ask_about_model(self) -> ModelInfo:
        if self._info and time.monotonic() < self._ask_again_at:
            return self._info
        info, began, wait = ModelInfo(), time.monotonic(), math.inf
        if self._vendor.describes_models:
            try:
                async with asyncio.timeout(5):
                    with self._as_provider_errors():
                        info = await self._dialect.describe(self._fetch, self.model)
            except (ProviderError, TimeoutError):  # The model call will report what matters.
                wait = 10 * (time.monotonic() - began)  # Asking again takes a tenth of the time.
        window = info.context_window or self.options.context_window
        if window is None and self._vendor.prices:
            window = await self._prices.context_window(self._vendor.prices, self.model)
        self._info = replace(info, id=self.model, context_window=window)
        self._ask_again_at = time.monotonic() + wait
        return self._info

    async def _cost(self, usage: Usage) -> float | None:
        if usage.cost is not None or self._vendor.prices is None:
            return usage.cost or 0.0
        return await self._prices.cost(self._vendor.prices, self.model, usage)

    async def _fetch(self, path: str, own_server: bool = False, **content: Any) -> Any:
        if own_server and self._vendor.prices not in (None, "openai"):
            raise ProviderError("invalid_request", "A vendor's service has no such page.")
        sent = payload.encode(content["json"]) if "json" in content else None
        response = await self._send("POST" if sent else "GET", path, sent, content.get("params"))
        try:
            async with asyncio.timeout(30):
                return json.loads(await response.aread())
        except TimeoutError:
            raise httpx.ReadTimeout("") from None
        finally:
            await response.aclose()

    async def _send(
        self,
        method: str,
        path: str,
        content: bytes | LargePayload | None,
        params: Json | None = None,
    ) -> httpx.Response:
        client = self._client()
        length = {"content-length": str(len(content))} if content else {}
        url = httpx.URL(self._url(path))
        url = url.copy_merge_params(params) if params else url
        request = client.build_request(method, url, content=content, headers=length)
        if content is None:
            request.extensions["timeout"] = httpx.Timeout(20).as_dict()
        reused, self._kept_alive = self._kept_alive, False
        try:
            response = await client.send(request, stream=True)
        except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
            if not reused:
                raise
            # llama.cpp may drop a kept-alive connection just as it is used again.
            response = await client.send(request, stream=True)
        self._kept_alive = response.is_success
        if response.is_success:
            return response
        body = b""
        try:
            with suppress(httpx.HTTPError, TimeoutError):
                async with asyncio.timeout(10):
                    async for chunk in response.aiter_bytes():
                        if len(body := body + chunk) > MAX_ERROR_BYTES:
                            break
        finally:
            await response.aclose()
        status = response.status_code
        error = failures.from_response(self._who, status, response.headers, body)
        if error.kind == "auth" and status != 403 and not self._key:
            where = "".join(f", or set {name}" for name in self._vendor.key_variables[:1])
            error.args = (f"{self._who} needs an API key. Add one in Settings{where}.",)
        raise error

    def _url(self, path: str) -> str:
        base, (path, _, query) = urlsplit(self._vendor.base_url), path.partition("?")
        query = "&".join(filter(None, (base.query, query)))
        return urlunsplit(base._replace(path=posixpath.normpath(base.path + path), query=query))

    def _client(self) -> httpx.AsyncClient:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients.clear()  # A client cannot outlive its loop.
            headers = {"content-type": "application/json", **self._dialect.headers}
            if self._key:
                bearer = "Bearer " if self._vendor.key_header == "Authorization" else ""
                headers[self._vendor.key_header] = bearer + self._key
            self._clients[loop] = network.client(patience=self._stall_timeout, headers=headers)
            self._kept_alive = False
        return self._clients[loop]

    @contextmanager
    def _as_provider_errors(self) -> Iterator[None]:
        who = self._who
        try:
            yield
        except httpx.HTTPError as error:
            raise failures.from_transport(who, self._vendor.base_url, error) from error
        except ProviderError as error:
            if len(self._key) > 3:  # Some servers echo it.
                error.args = (str(error).replace(self._key, "***"),)
            raise
        except ConfigError:
            raise
        except _UNEXPECTED_SHAPE as error:
            text = f"{who} answered in a form that this kind of provider does not use."
            raise ProviderError("server", f"{text} Check the address.", retryable=False) from error
