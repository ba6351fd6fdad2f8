"""The provider that ships: any of the dialects, over HTTP."""

import asyncio
import math
import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import httpx2

from tillerman.core.config import ModelOptions
from tillerman.core.errors import ConfigError, ProviderError
from tillerman.core.messages import Request, Usage, images_of
from tillerman.providers import bedrock, efforts, payload, vendors
from tillerman.providers.anthropic import Anthropic
from tillerman.providers.blame import OPTIONAL_FIELDS
from tillerman.providers.chat import Chat
from tillerman.providers.connection import Connection
from tillerman.providers.dialect import Dialect, Fetch, Target
from tillerman.providers.gemini import Gemini
from tillerman.providers.history import History
from tillerman.providers.image_limits import ImageFitter
from tillerman.providers.ollama import Ollama
from tillerman.providers.payload import LargePayload
from tillerman.providers.prices import PriceList, own_cost
from tillerman.providers.protocol import ModelInfo, Piece, notice_listener
from tillerman.providers.refusals import Refusals
from tillerman.providers.replies import Json, Reader
from tillerman.providers.responses import Responses
from tillerman.providers.search.reach import has_search
from tillerman.providers.streams import continued, read_stream
from tillerman.providers.tool_schemas import with_plain_root
from tillerman.system.threads import in_thread

MOST_CONTINUATIONS = 4
DIALECTS: dict[str, Dialect] = {
    "chat": Chat(),
    "responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
    "ollama": Ollama(),
}


class HttpProvider:
    """A provider that calls a model's API over HTTP.

    `kind` is a ready-made entry, such as "openai", "anthropic", "gemini" or "ollama".

    Without `api_key`, the vendor's usual variable is read, for the vendor's own address only.
    `stall_timeout` is how long the server may stay silent, thinking included.
    `headers` go with each request to that address, and no error repeats their values.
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
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._vendor = vendors.resolve(kind, base_url)
        self._dialect = DIALECTS[self._vendor.dialect]
        self.name = name or vendors.kind_of(kind) or kind
        self.model = model
        self.options = options or ModelOptions()
        if api_key is None and vendors.is_home(kind, self._vendor):
            api_key = next(filter(None, map(os.environ.get, self._vendor.key_variables)), None)
        who = vendors.called(self.name, kind, self._vendor)
        key = (api_key or "").strip()
        self._connection = Connection(
            self._vendor, who, key, self._dialect.headers, stall_timeout, headers
        )
        self._prices = prices or PriceList()
        self._images = ImageFitter(self._vendor)
        self._info: ModelInfo | None = None
        self._ask_again_at = math.inf
        self._warm_models: set[str] = set()
        self._readers: list[Reader] = []
        self._histories = WeakKeyDictionary[Any, History]()
        """By the task that asks, so that each goes with its run."""
        self._refused = defaultdict[tuple[str, bool], Refusals](Refusals)
        """By model, and by whether it may search, since a search rules out some efforts."""

    def with_model(self, model: str) -> "HttpProvider":
        """Return a copy for another model. It shares connections: closing either closes both."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), model=model, _info=None)
        return other

    def assume(self, info: ModelInfo) -> None:
        """Use `info` as the model's description instead of asking the server."""
        vendor = self._vendor
        self._ask_again_at = math.inf
        if self.model in vendor.blind_models:
            info = replace(info, images=False)
        self._info = replace(
            info,
            id=self._model_id,
            provider=self.name,
            max_tools=info.max_tools or vendor.max_tools,
            searches=has_search(vendor, self.model),
        )

    async def aclose(self) -> None:
        await self._connection.aclose()

    async def models(self) -> list[ModelInfo]:
        """List the models that can chat, newest first. Azure does not list its deployments."""
        if self._vendor.deployments:
            return []
        with self._connection.as_provider_errors():
            if self._vendor.regional:  # Bedrock has one list, in OpenAI's form, for all its APIs.
                listed = (await self._fetch("/../../v1/models"))["data"]
                listed.sort(key=lambda entry: entry.get("created") or 0, reverse=True)
                ids = [entry["id"] for entry in listed]
                return [ModelInfo(id=id) for id in ids if id.startswith(bedrock.MODEL_PREFIX)]
            return await self._dialect.models(self._fetch)

    async def describe(self) -> ModelInfo:
        return self._dialect.settle(await self._ask_about_model(), self.options)

    async def warm_up(self) -> None:
        if not (self.model in self._warm_models or self.options.context_window):
            with suppress(ProviderError), self._connection.as_provider_errors():
                if await self._dialect.load(self._fetch, self.model):
                    self._info = None
                self._warm_models.add(self.model)

    async def preview(self, request: Request) -> tuple[str, Json]:
        """The address and the body that `stream` would send."""
        target = await self._target(request, self._refused[self.model, request.web_search])
        history = self._history(request, target)
        body = await in_thread(self._body, request, target, history, lambda _: None)
        return self._connection.url(self._dialect.path(self.model)), body

    @property
    def prompt_read(self) -> float | None:
        """The share of a prompt that the server has read, while it says that it is reading one."""
        return next((r.prompt_read for r in self._readers if r.prompt_read is not None), None)

    @property
    def _model_id(self) -> str:
        """The Azure deployment that the address names, or else the model."""
        return self._vendor.deployment or self.model

    @property
    def _label(self) -> str:
        """The name that this model's replies are stored under."""
        return f"{self.name}/{self._model_id}"

    @property
    def _fetch(self) -> Fetch:
        return self._connection.fetch

    async def _target(self, request: Request, refused: Refusals) -> Target:
        if not self.model:
            raise ConfigError(f"No model is chosen for {self.name}.")
        options = request.options.over(self.options)
        info = self._dialect.settle(await self._ask_about_model(), options)
        offered = info.efforts
        if offered is None:
            offered = efforts.of_dialect(self._vendor.dialect)
        return refused.applied(request, Target(self._vendor, info, options), offered)

    def _history(self, request: Request, target: Target) -> History:
        """Take the asking task's last history if it is for the same model, or else a new one."""
        sees = target.info.images is not False
        searches = request.web_search and target.info.searches
        kept = self._histories.pop(asyncio.current_task(), None)
        if kept and kept.reader == (self._label, sees, searches):
            return kept
        return History(self._label, self._vendor, sees, searches)

    def _body(
        self, request: Request, target: Target, history: History, notify: Callable[[str], object]
    ) -> Json:
        if target.info.images is False and any(map(images_of, request.messages)):
            notify(f"{self.model} cannot see images, so those in this chat were left out.")
        asked = request.options.over(self.options)
        for name in sorted({*target.refused, *self._dialect.lacks}):
            if getattr(asked, name, None) is not None:
                notify(f"{self.model} does not take this {_titled(name)}, so it was left out.")
        effort = target.options.reasoning_effort
        if effort and effort != asked.reasoning_effort:
            notify(f"{self.model} lacks this reasoning effort, so it got its nearest: {effort}.")
        hinders_tools = request.tools and not self._dialect.takes_schema_with_tools
        if hinders_tools or "response_schema" in target.refused:  # The prompt has it too.
            request = replace(request, response_schema=None)
        request = replace(request, tools=list(map(with_plain_root, request.tools)))
        if request.web_search and not target.info.searches:
            request = replace(request, web_search=False)
        entries = self._images.fit(history.of(request.messages), notify)
        body = self._dialect.body(request, entries, target)
        for name in OPTIONAL_FIELDS:
            if name in target.refused:
                body.pop(name, None)
        return body

    async def _open(self, request: Request, is_large: bool) -> tuple[Json, httpx2.Response]:
        """Send the request, and again without each option or field that the model refuses."""
        case = self.model, request.web_search
        refused = Refusals() | self._refused[case]  # A copy, kept only if it helps.
        path = self._dialect.path(self.model)
        while True:
            target = await self._target(request, refused)
            notices = list[str]()
            history = self._history(request, target)
            content: bytes | LargePayload
            if is_large:
                body = await in_thread(self._body, request, target, history, notices.append)
                content = await in_thread(LargePayload, body)
            else:
                body = self._body(request, target, history, notices.append)
                content = payload.encode(body)
                self._histories[asyncio.current_task()] = history
            try:
                with self._connection.as_provider_errors():
                    response = await self._connection.send("POST", path, content)
            except ProviderError as error:
                if not refused.learn(error, request, target, body):
                    raise
            else:
                self._refused[case] |= refused
                for text in notices:
                    notice_listener.get()(text)
                return body, response

    async def stream(self, request: Request) -> AsyncIterator[Piece]:
        is_large = payload.is_large(request)
        body, response = await self._open(request, is_large)
        reader = self._dialect.reader()
        usage = None
        for remaining in reversed(range(MOST_CONTINUATIONS + 1)):
            pieces = read_stream(self._connection, response, reader, self._readers)
            async with aclosing(pieces):
                async for piece in pieces:
                    yield piece
            cost = await self._cost(reader.usage, request.options.over(self.options))
            usage = continued(usage, replace(reader.usage, cost=cost))
            if not (reader.continuation and remaining):
                break
            content = await in_thread(LargePayload, body | reader.continuation)
            reader.go_on()
            with self._connection.as_provider_errors():
                path = self._dialect.path(self.model)
                response = await self._connection.send("POST", path, content)
        reader.fresh.clear()
        reader.close()
        for piece in reader.fresh:
            yield piece
        fees = await self._search_fees(reader)
        reader.usage = usage or reader.usage
        if reader.usage.cost is not None:
            reader.usage = replace(reader.usage, cost=reader.usage.cost + fees)
        reply = replace(reader.reply(self._label), search_cost=fees)
        if is_large:
            yield await in_thread(self._dialect.finish, reply, request, body)
        else:
            yield self._dialect.finish(reply, request, body)

    async def _ask_about_model(self) -> ModelInfo:
        if self._info and time.monotonic() < self._ask_again_at:
            return self._info
        info = ModelInfo()
        began = time.monotonic()
        wait = self._vendor.info_seconds
        if self._vendor.describes_models:
            try:
                async with asyncio.timeout(5):
                    with self._connection.as_provider_errors():
                        info = await self._dialect.describe(self._fetch, self.model)
            except (ProviderError, TimeoutError):  # The model call will report what matters.
                wait = 10 * (time.monotonic() - began)  # Asking again takes a tenth of the time.
        window = info.context_window or self.options.context_window
        if window is None and self._vendor.prices:
            window = await self._prices.context_window(self._vendor.prices, self.model)
        self.assume(replace(info, context_window=window))
        self._ask_again_at = time.monotonic() + wait
        assert self._info
        return self._info

    async def _search_fees(self, reader: Reader) -> float:
        """What a reply's searches cost, unless the server has stated a cost that covers them."""
        prices = self._vendor.prices
        if not (reader.billed_searches and prices) or reader.usage.cost is not None:
            return 0
        return reader.billed_searches * await self._prices.search_fee(prices, self.model)

    async def _cost(self, usage: Usage, options: ModelOptions) -> float | None:
        if usage.cost is not None:
            return usage.cost or 0.0
        own = own_cost(options, usage)
        if own is not None:
            return own
        if self._vendor.prices is None:
            return 0.0
        return await self._prices.cost(self._vendor.prices, self.model, usage)


def _titled(option: str) -> str:
    if option == "stop":
        return "stop sequence"
    return option.replace("_", " ")
