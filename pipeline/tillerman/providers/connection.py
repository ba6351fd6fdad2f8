"""HTTP requests to one provider's address with its key, and their errors."""

import asyncio
import json
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit, urlunsplit

import httpx2

from tillerman.core.errors import ConfigError, ProviderError
from tillerman.providers import failures, payload
from tillerman.providers.headers import WORKSPACE_ID, checked, secret_parts
from tillerman.providers.payload import LargePayload
from tillerman.providers.replies import Json
from tillerman.providers.vendors import Vendor
from tillerman.system import network

MAX_ERROR_BYTES = 100_000
_UNEXPECTED_SHAPE = (AttributeError, LookupError, TypeError, ValueError)


class Connection:
    """Keeps one client for each event loop. `who` is what errors call the provider.

    `headers` are the dialect's, and `extra` the user's, whose values no error repeats.
    """

    def __init__(
        self,
        vendor: Vendor,
        who: str,
        key: str,
        headers: Mapping[str, str],
        stall_timeout: float,
        extra: Mapping[str, str] | None = None,
    ) -> None:
        if not (key.isascii() and key.isprintable()):
            raise ConfigError("The API key holds characters that no key has. Paste it again.")
        self.who = who
        self._vendor = vendor
        self._key = key
        extra = checked(extra or {})
        self._headers = httpx2.Headers({"content-type": "application/json", **headers})
        self._headers.update(extra)
        secrets = [each for each in (key, *secret_parts(extra)) if len(each) > 3]
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._stall_timeout = stall_timeout
        self._clients: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}
        self._kept_alive = False

    async def aclose(self) -> None:
        if client := self._clients.pop(asyncio.get_running_loop(), None):
            await client.aclose()

    async def fetch(self, path: str, own_server: bool = False, **content: Any) -> Any:
        if own_server and self._vendor.prices not in (None, "openai"):
            raise ProviderError("invalid_request", "A vendor's service has no such page.")
        method = "GET"
        sent = None
        if "json" in content:
            method = "POST"
            sent = payload.encode(content["json"])
        with self.as_provider_errors():
            response = await self.send(method, path, sent, content.get("params"))
            try:
                async with asyncio.timeout(30):
                    return json.loads(await response.aread())
            except TimeoutError:
                raise httpx2.ReadTimeout("") from None
            finally:
                await response.aclose()

    async def send(
        self,
        method: str,
        path: str,
        content: bytes | LargePayload | None,
        params: Json | None = None,
    ) -> httpx2.Response:
        client = self._client()
        length = {"content-length": str(len(content))} if content else {}
        url = httpx2.URL(self.url(path))
        if params:
            url = url.copy_merge_params(params)
        request = client.build_request(method, url, content=content, headers=length)
        if content is None:
            request.extensions["timeout"] = httpx2.Timeout(20).as_dict()
        reused = self._kept_alive
        self._kept_alive = False
        try:
            response = await client.send(request, stream=True)
        except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
            if not reused:
                raise
            # llama.cpp may drop a kept-alive connection just as it is used again.
            response = await client.send(request, stream=True)
        self._kept_alive = response.is_success
        if response.is_success:
            return response
        body = await _error_body(response)
        status = response.status_code
        error = failures.from_response(self.who, status, response.headers, body)
        if error.kind == "auth" and status != 403 and not self._key:
            where = "".join(f", or set {name}" for name in self._vendor.key_variables[:1])
            error.args = (f"{self.who} needs an API key. Add one in Settings{where}.",)
        raise self._workspace_error(error) or error

    def _workspace_error(self, error: ProviderError) -> ProviderError | None:
        """Reword a refusal that is about Anthropic's workspace ID. Returns None for any other."""
        sent = self._headers.get(WORKSPACE_ID, "")
        is_unknown = error.status == 404 and bool(sent) and sent in error.detail
        if not (is_unknown or WORKSPACE_ID in error.detail):
            return None
        if sent:
            problem = f"{self.who} did not accept the workspace ID for this key."
        else:
            problem = f"{self.who} needs a workspace ID, because this key is not tied to one."
        advice = "Copy the ID from the Claude Console, under Settings → Workspaces."
        reworded = ProviderError("workspace_id", f"{problem} {advice}")
        reworded.status = error.status
        reworded.detail = error.detail
        return reworded

    def url(self, path: str) -> str:
        base = urlsplit(self._vendor.base_url)
        path, _, query = path.partition("?")
        query = "&".join(filter(None, (base.query, query)))
        return urlunsplit(base._replace(path=posixpath.normpath(base.path + path), query=query))

    def _client(self) -> httpx2.AsyncClient:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients.clear()  # A client cannot outlive its loop.
            headers = self._headers.copy()
            if self._key:
                bearer = "Bearer " if self._vendor.key_header == "Authorization" else ""
                headers[self._vendor.key_header] = bearer + self._key
            self._clients[loop] = network.client(patience=self._stall_timeout, headers=headers)
            self._kept_alive = False
        return self._clients[loop]

    @contextmanager
    def as_provider_errors(self) -> Iterator[None]:
        who = self.who
        try:
            yield
        except httpx2.HTTPError as error:
            raise failures.from_transport(who, self._vendor.base_url, error) from error
        except ProviderError as error:
            for secret in self._secrets:  # Some servers echo them.
                error.args = (str(error).replace(secret, "***"),)
                error.detail = error.detail.replace(secret, "***")
            raise
        except ConfigError:
            raise
        except _UNEXPECTED_SHAPE as error:
            text = f"{who} answered in a form that this kind of provider does not use."
            raise ProviderError("server", f"{text} Check the address.", retryable=False) from error


async def _error_body(response: httpx2.Response) -> bytes:
    """Read as much of a failed response as comes soon, and close it."""
    body = b""
    try:
        with suppress(httpx2.HTTPError, TimeoutError):
            async with asyncio.timeout(10):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_ERROR_BYTES:
                        break
    finally:
        await response.aclose()
    return body
