"""HTTP clients that use the system's certificates and the proxy variables."""

import ipaddress
import ssl
from typing import Any
from urllib.parse import urlsplit

import httpx
import truststore

from tillerman.errors import ConfigError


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
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 65536:
            return url
    except (ValueError, httpx.InvalidURL):
        pass
    raise ConfigError(f"{url!r} is not a web address. It should start with https:// or http://.")


def client_for(url: str, *, patience: float = 30, **options: Any) -> httpx.AsyncClient:
    """Make an HTTP client for `url`. A loopback address is never proxied.

    `patience` is how many seconds the server may stay silent.
    """
    try:
        return httpx.AsyncClient(
            verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx.Timeout(patience, connect=min(patience, 20)),
            trust_env=not is_loopback(url),
            **options,
        )
    except (ValueError, httpx.InvalidURL) as error:
        raise ConfigError(f"The proxy variables cannot be used: {error}") from error
