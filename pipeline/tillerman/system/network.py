"""HTTP clients that use the system's certificates and the proxy variables."""

import ipaddress
import re
import ssl
import urllib.request
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
import truststore

from tillerman.core.errors import ConfigError
from tillerman.system.threads import import_in_thread

_PROXY_SCHEMES = {"http": "http", "https": "https", "socks5": "socks5", "socks5h": "socks5h"}
_PROXY_SCHEMES["socks"] = "socks5h"  # GNOME's spelling.
_FOR_A_FIRST_REQUEST = ("httpcore2", "anyio._backends._asyncio", "encodings.idna")
"""httpx2 loads these late, and would hold up the loop with that."""


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def checked_url(url: str) -> str:
    """Return a typed address as an http(s) URL, or raise `ConfigError` saying what is wrong."""
    url = url.strip()
    try:
        if "://" not in url and is_loopback(f"http://{url}"):
            url = f"http://{url}"
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 65536:
            return url
    except (ValueError, httpx2.InvalidURL):
        pass
    raise ConfigError(f"{url!r} is not a web address. It should start with https:// or http://.")


def proxy_for(url: str) -> str | None:
    """The proxy that the variables name for an address. A loopback address has none.

    httpx2 reads them too, but fails on `socks://`, and would send a loopback address to the proxy.
    """
    if is_loopback(url):
        return None
    proxies = urllib.request.getproxies()
    parts = urlsplit(url)
    variable = parts.scheme if proxies.get(parts.scheme, "").strip() else "all"
    written = proxies.get(variable, "").strip()
    host = parts.hostname or ""
    default_port = 443 if parts.scheme == "https" else 80
    port = parts.port or default_port
    exceptions = re.split(r"[\s,;]+", proxies.get("no", "").lower())
    if not written or any(_covers(each, host, port) for each in exceptions):
        return None
    scheme, _, rest = written.rpartition("://")
    try:
        proxy = httpx2.URL(f"{_PROXY_SCHEMES[scheme.lower() or 'http']}://{rest}")
        if proxy.host:
            return str(proxy)
    except (KeyError, httpx2.InvalidURL):
        pass
    raise ConfigError(
        f"The proxy in {variable.upper()}_PROXY cannot be used. It must be an HTTP or SOCKS5 "
        "proxy, written as http://host:port or socks5://host:port."
    )


def _covers(exception: str, host: str, port: int) -> bool:
    """Whether one entry of NO_PROXY covers a host: as its name, its domain or its range."""
    name = exception.rpartition("://")[2].rstrip("/")
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", name):
        if int(with_port[2]) != port:
            return False
        name = with_port[1]
    try:
        network = ipaddress.ip_network(re.sub(r"[\[\]]", "", name), strict=False)
        return ipaddress.ip_address(host) in network
    except ValueError:
        is_prefix = name.endswith("*") and host.startswith(name[:-1])
        return is_prefix or f".{host.rstrip('.')}".endswith(f".{name.strip('*.')}")


class ProxyRouter(httpx2.AsyncBaseTransport):
    """A transport that sends each request directly or through its proxy."""

    def __init__(self) -> None:
        self._certificates = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._routes: dict[str, str | None] = {}
        self._transports: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not self._transports:
            for module in _FOR_A_FIRST_REQUEST:
                with suppress(ImportError):  # Another version may do without it.
                    await import_in_thread(module)
        # By the Host header, since the address may have been replaced by a checked IP address.
        origin = f"{request.url.scheme}://{request.headers['host']}"
        if origin not in self._routes:
            self._routes[origin] = proxy_for(origin)
        proxy = self._routes[origin]
        if proxy not in self._transports:
            self._transports[proxy] = httpx2.AsyncHTTPTransport(
                verify=self._certificates, proxy=proxy
            )
        return await self._transports[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        while self._transports:
            await self._transports.popitem()[1].aclose()


def client(*, patience: float = 30, **options: Any) -> httpx2.AsyncClient:
    """Make an HTTP client. `patience` is how many seconds a server may stay silent."""
    timeout = httpx2.Timeout(patience, connect=min(patience, 20))
    return httpx2.AsyncClient(transport=ProxyRouter(), timeout=timeout, trust_env=False, **options)
