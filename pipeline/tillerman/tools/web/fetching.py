"""The `fetch_url` tool, and downloading within limits."""

import ipaddress
import re
import socket
import zlib
from collections.abc import Callable
from typing import Any

import httpx2

from tillerman.core.citations import HOW_TO_CITE
from tillerman.core.errors import ToolError
from tillerman.core.messages import Document, Image, Source
from tillerman.core.records import Preview
from tillerman.core.schemas import object_schema
from tillerman.documents import loading
from tillerman.documents.readers.kinds import kind_of
from tillerman.system import network
from tillerman.system.clock import awake_timeout
from tillerman.system.files import size_label
from tillerman.system.threads import in_thread
from tillerman.tools.access import folder_context
from tillerman.tools.tool import Tool, ToolContext, ToolOutput

MAX_PAGE_BYTES = 10_000_000
MOST_REDIRECTS = 8
SECONDS = 60
LONGEST_SOURCE = 50_000
"""How much of a page is kept for its citation to show."""
Resolver = Callable[[str], list[str]]
TOOL_OPTIONS: dict[str, Any] = {"read_only": True, "policy": "ask", "source": "built-in"}
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Tillerman)", "Accept-Encoding": "gzip, deflate"}


def system_resolver(host: str) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):  # These three wrap an IPv4 address.
        if address in ipaddress.ip_network("64:ff9b::/96"):
            address = ipaddress.IPv4Address(address.packed[12:])
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


def fetch_tool(
    allow_private: bool = False,
    resolver: Resolver = system_resolver,
    permitted: Callable[[str], bool] = is_public,
) -> Tool:
    async def request_for(client: httpx2.AsyncClient, url: httpx2.URL) -> httpx2.Request:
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

    async def fetch(context: ToolContext, /, url: str, whole: bool = False) -> str | ToolOutput:
        address = _web_address(url)
        for _ in range(MOST_REDIRECTS + 1):
            async with network.client(headers=HEADERS) as client:
                response, body = await download(client, await request_for(client, address))
            if not response.has_redirect_location:
                content = await in_thread(_page_content, address, response, body, context, whole)
                return _with_label(content, str(address), context)
            address = _web_address(str(address.join(response.headers["location"])))
        raise ToolError(f"{url} redirects more than {MOST_REDIRECTS} times.")

    def preview(context: ToolContext, /, url: str, whole: bool = False) -> Preview:
        host = _web_address(url).netloc.decode()
        return Preview(url, grant=f"host:{host}", grant_label=f"pages on {host}")

    whole = {"type": "boolean", "description": "With its menus"}
    schema = object_schema({"url": "An http or https address"}, {"whole": whole})
    options: dict[str, Any] = {"preview": preview, **TOOL_OPTIONS}
    return Tool(
        "fetch_url",
        "Read a web page, or a document or an image at an address.",
        schema,
        fetch,
        **options,
    )


def _web_address(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    except (httpx2.InvalidURL, UnicodeError):
        pass
    raise ToolError(f"Only http and https addresses can be fetched, not {text!r}.")


async def download(
    client: httpx2.AsyncClient, request: httpx2.Request
) -> tuple[httpx2.Response, bytes]:
    body = bytearray()
    try:
        async with awake_timeout(SECONDS):
            response = await client.send(request, stream=True)
            async for chunk in response.aiter_raw():
                body += chunk
                _check_size(body)
    except (TimeoutError, httpx2.HTTPError) as error:
        reason = str(error) or "it took too long"
        raise ToolError(f"{request.headers['host']} could not be read: {reason}.") from error
    return response, await in_thread(_unpacked, bytes(body), response.headers)


def _check_size(body: bytes | bytearray) -> None:
    if len(body) > MAX_PAGE_BYTES:
        raise ToolError(f"The page is larger than {size_label(MAX_PAGE_BYTES)}.")


def _unpacked(body: bytes, headers: httpx2.Headers) -> bytes:
    """Undo the content encodings within the size limit, which httpx2 would do without one."""
    if not body:
        return body
    encodings = [each.lower() for each in headers.get_list("content-encoding", split_commas=True)]
    for encoding in reversed(encodings):
        if encoding in ("gzip", "x-gzip", "deflate"):
            has_no_header = encoding == "deflate" and int.from_bytes(body[:2]) % 31
            window_bits = -15 if has_no_header else 47
            try:
                body = zlib.decompressobj(window_bits).decompress(body, MAX_PAGE_BYTES + 1)
            except zlib.error:
                raise ToolError("The page arrived damaged.") from None
            _check_size(body)
    return body


def _page_content(
    url: httpx2.URL, response: httpx2.Response, body: bytes, context: ToolContext, whole: bool
) -> Document | Image:
    if not response.is_success:
        raise ToolError(f"{url} answered HTTP {response.status_code}.")
    name = str(url.copy_with(fragment=None))
    declared = response.headers.get("content-type", "html")
    kind = kind_of(body[:8192], name)
    is_page = "html" in declared.lower() and kind in ("text", "html")
    return loading.parse(
        body,
        name,
        context.token,
        as_text=not context.sees_images,
        member=url.fragment if kind == "package" else "",
        charset=response.charset_encoding or "",
        base=name if is_page else "",
        main_text=is_page and not whole,
    )


def _with_label(content: Document | Image, url: str, context: ToolContext) -> str | ToolOutput:
    if isinstance(content, Image):
        return ToolOutput(f"{url} is an image.", (content,))
    text = content.text[:LONGEST_SOURCE]
    heading = re.search(r"^# (.{1,200})$", text, re.M)
    title = heading[1].strip() if heading else ""
    label = folder_context(context).cite(Source("", title, url, text))
    if not label:
        return content.text
    return f"[{label}] {url}\n{content.text}\n\n{HOW_TO_CITE.format(label)}"
