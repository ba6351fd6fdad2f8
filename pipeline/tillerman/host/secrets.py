"""Keys and tokens, in the system's keyring and nowhere else."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from tillerman.threads import in_thread

SERVICE = "tillerman"
NO_KEYRING = (
    "No keyring is available, so this key lasts only until you quit. "
    "Install or unlock a keyring, or set the key in the environment."
)


def account(purpose: str, url: str = "") -> str:
    """The address is part of the name, so a key goes only where it was stored for."""
    parts = urlsplit(url)
    return f"{purpose} {parts.scheme}://{parts.netloc}" if parts.netloc else purpose


class Secrets:
    def __init__(self) -> None:
        self._known: dict[str, str | None] = {}

    async def get(self, name: str) -> str | None:
        if name not in self._known:
            try:
                found = await in_thread(lambda: _keyring().get_password(SERVICE, name))
            except Exception:  # Each backend has errors of its own. It may be unlocked later.
                return None
            self._known.setdefault(name, found)
        return self._known[name]

    async def set(self, name: str, value: str) -> bool:
        """False if it could be kept only in memory."""
        self._known[name] = value
        with suppress(Exception):
            await in_thread(lambda: _keyring().set_password(SERVICE, name, value))
            return value == str(await in_thread(lambda: _keyring().get_password(SERVICE, name)))
        return False

    async def delete(self, name: str) -> None:
        self._known[name] = None
        with suppress(Exception):
            await in_thread(lambda: _keyring().delete_password(SERVICE, name))

    def masked(self, text: str) -> str:
        for value in self._known.values():
            if value and len(value) > 5:
                text = text.replace(value, "***")
        return text


class OAuthTokens:
    """The MCP SDK's `OAuthStore`, over the keyring."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._lock = asyncio.Lock()

    async def get(self, key: object, /) -> str | None:
        value, expiry = json.loads(await self._secrets.get(f"oauth {key}") or "[null, null]")
        return None if expiry and expiry < time.time() else value

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        async with self._lock:
            if await self.get(key) != expected:
                return False
            if value is None:
                await self._secrets.delete(f"oauth {key}")
            else:
                await self._secrets.set(
                    f"oauth {key}", json.dumps([value, ttl and time.time() + ttl])
                )
            return True


def keyring_name() -> str | None:
    backend = _keyring()
    return str(backend.name) if backend.priority > 0 else None


def _keyring() -> Any:
    import keyring

    return keyring.get_keyring()
