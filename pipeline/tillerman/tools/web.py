"""Tools that reach the web."""

import ipaddress
import json
import socket
import zlib
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import httpx

from tillerman import documents, network
from tillerman.clock import awake_timeout
from tillerman.errors import ToolError
from tillerman.files import size_label
from tillerman.messages import Image
from tillerman.readers.kinds import kind_of
from tillerman.records import Preview
from tillerman.schemas import object_schema
from tillerman.threads import in_thread
from tillerman.tools.tool import Tool, ToolContext, ToolOutput

MAX_PAGE_BYTES = 10_000_000
MOST_REDIRECTS = 8
SECONDS = 60
MOST_RESULTS = 8
Resolver = Callable[[str], list[str]]
Backend = Literal["searxng", "brave", "tavily"]
SEARCH_ADDRESSES = {"brave": "https://api.search.brave.com", "tavily": "https://api.tavily.com"}
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Tillerman)", "Accept-Encoding": "gzip, deflate"}


def system_resolver(host: str) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):  # These three wrap an IPv4 address.
        translated = address in ipaddress.ip_network("64:ff9b::/96")
        inner = ipaddress.IPv4Address(address.packed[12:]) if translated else None
        address = inner or address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


def fetch_tool(
    allow_private: bool = False,
    resolver: Resolver = system_resolver,
    permitted: Callable[[str], bool] = is_public,
) -> Tool:
    async def request_for(client: httpx.AsyncClient, url: httpx.URL) -> httpx.Request:
        proxied = await in_thread(network.proxy_for, str(url))
        try:
            addresses = await in_thread(resolver, url.raw_host.decode())
        except (OSError, UnicodeError):
            if not proxied:
                raise ToolError(f"There is no host named {url.host}.") from None
            addresses = []
        if not (allow_private or all(map(permitted, addresses))):
            raise ToolError(f"{url.host} is a private or local address, which is not allowed.")
        if proxied:
            return client.build_request("GET", url)
        # To the address that was checked: a second look-up could give another.
        return client.build_request(
            "GET",
            url.copy_with(host=min(addresses, key=lambda address: ":" in address)),
            headers={"Host": url.netloc.decode()},
            extensions={"sni_hostname": url.raw_host.decode()},
        )

    async def fetch(context: ToolContext, /, url: str) -> str | ToolOutput:
        address = _web_address(url)
        for _ in range(MOST_REDIRECTS + 1):
            async with network.client(headers=_HEADERS) as client:
                response, body = await _download(client, await request_for(client, address))
            if not response.has_redirect_location:
                return await in_thread(_page_content, address, response, body, context)
            address = _web_address(str(address.join(response.headers["location"])))
        raise ToolError(f"{url} redirects more than {MOST_REDIRECTS} times.")

    def preview(context: ToolContext, /, url: str) -> Preview:
        host = _web_address(url).netloc.decode()
        return Preview(url, grant=f"host:{host}", grant_label=f"pages on {host}")

    schema = object_schema({"url": "An http or https address"})
    options: dict[str, Any] = {"preview": preview, **_TOOL_OPTIONS}
    return Tool(
        "fetch_url",
        "Read a web page, or a document or an image at an address.",
        schema,
        fetch,
        **options,
    )


def search_tool(backend: Backend, address: str, key: Callable[[], Awaitable[str | None]]) -> Tool:
    base = network.checked_url(address or SEARCH_ADDRESSES.get(backend, "")).rstrip("/")

    async def search(query: str) -> str:
        secret = "" if backend == "searxng" else await key()
        if secret is None:
            raise ToolError(
                f"Web search needs a key for {backend}. The user can add it in Settings."
            )
        async with network.client(headers=_HEADERS) as client:
            response, body = await _download(
                client, _search_request(client, backend, base, secret, query)
            )
        if not response.is_success:
            hint = "Its JSON format must be enabled." if backend == "searxng" else "Check the key."
            raise ToolError(f"The search failed with HTTP {response.status_code}. {hint}")
        answer = json.loads(body)
        results = (answer.get("web", {}) if backend == "brave" else answer).get("results", [])
        return (
            "\n\n".join(
                "\n".join(filter(None, map(each.get, ("title", "url", "content", "description"))))
                for each in results[:MOST_RESULTS]
            )
            or "No results."
        )

    def preview(context: ToolContext, /, query: str) -> Preview:
        host = httpx.URL(base).netloc.decode()
        return Preview(query, grant=f"search:{host}", grant_label=f"searches at {host}")

    schema = object_schema({"query": "What to search for"})
    return Tool("web_search", "Search the web.", schema, search, preview=preview, **_TOOL_OPTIONS)


_TOOL_OPTIONS: dict[str, Any] = {"read_only": True, "policy": "ask", "source": "built-in"}


def _search_request(
    client: httpx.AsyncClient, backend: Backend, base: str, key: str, query: str
) -> httpx.Request:
    if backend == "brave":
        headers = {"X-Subscription-Token": key, "Accept": "application/json"}
        return client.build_request(
            "GET", f"{base}/res/v1/web/search", params={"q": query}, headers=headers
        )
    url = f"{base.removesuffix('/search')}/search"
    if backend == "tavily":
        body = {"query": query, "max_results": MOST_RESULTS}
        return client.build_request(
            "POST", url, json=body, headers={"Authorization": f"Bearer {key}"}
        )
    return client.build_request("GET", url, params={"q": query, "format": "json"})


def _web_address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise ToolError(f"Only http and https addresses can be fetched, not {text!r}.")


async def _download(
    client: httpx.AsyncClient, request: httpx.Request
) -> tuple[httpx.Response, bytes]:
    body = bytearray()
    try:
        async with awake_timeout(SECONDS):
            response = await client.send(request, stream=True)
            async for chunk in response.aiter_raw():
                body += chunk
                _check_size(body)
    except (TimeoutError, httpx.HTTPError) as error:
        reason = str(error) or "it took too long"
        raise ToolError(f"{request.headers['host']} could not be read: {reason}.") from error
    return response, await in_thread(_unpacked, bytes(body), response.headers)


def _check_size(body: bytes | bytearray) -> None:
    if len(body) > MAX_PAGE_BYTES:
        raise ToolError(f"The page is larger than {size_label(MAX_PAGE_BYTES)}.")


def _unpacked(body: bytes, headers: httpx.Headers) -> bytes:
    """Undo the content encodings within the size limit, which httpx would do without one."""
    encodings = [each.lower() for each in headers.get_list("content-encoding", split_commas=True)]
    for encoding in reversed(encodings) if body else ():
        if encoding in ("gzip", "x-gzip", "deflate"):
            is_bare = encoding == "deflate" and int.from_bytes(body[:2]) % 31
            try:
                body = zlib.decompressobj(-15 if is_bare else 47).decompress(
                    body, MAX_PAGE_BYTES + 1
                )
            except zlib.error:
                raise ToolError("The page arrived damaged.") from None
            _check_size(body)
    return body


def _page_content(
    url: httpx.URL, response: httpx.Response, body: bytes, context: ToolContext
) -> str | ToolOutput:
    if not response.is_success:
        raise ToolError(f"{url} answered HTTP {response.status_code}.")
    name, declared = str(url.copy_with(fragment=None)), response.headers.get("content-type", "html")
    kind = kind_of(body[:8192], name)
    is_page = "html" in declared.lower() and kind in ("text", "html")
    content = documents.parse(
        body,
        name,
        context.token,
        as_text=not context.sees_images,
        member=url.fragment if kind == "package" else "",
        charset=response.charset_encoding or "",
        base=name if is_page else "",
    )
    return (
        ToolOutput(f"{url} is an image.", (content,))
        if isinstance(content, Image)
        else content.text
    )
