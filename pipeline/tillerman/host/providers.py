"""Providers as the settings, the flags and the keyring define them."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from tillerman.core.config import ModelOptions
from tillerman.core.errors import ConfigError, ProviderError, with_hint
from tillerman.host.launch import Launch
from tillerman.host.provider_headers import ProviderHeaders
from tillerman.host.secrets import KeyringError, KeyState, Secrets, account
from tillerman.host.settings import ProviderSettings, SettingsFile
from tillerman.providers import vendors
from tillerman.providers.http import HttpProvider
from tillerman.providers.local import catalogue
from tillerman.providers.local.models import LocalModels, LocalProvider
from tillerman.providers.prices import PriceList
from tillerman.providers.protocol import Provider
from tillerman.system.threads import in_thread


@dataclass(frozen=True, slots=True)
class ModelRef:
    """A model at a provider. The address and the context size come only from flags."""

    provider: str
    model: str
    base_url: str | None = None
    context_window: int | None = None

    @property
    def label(self) -> str:
        if not (self.provider and self.model):
            return ""
        return f"{self.provider}/{self.model}"


class Providers:
    """Resolves names to models, and makes, saves and removes providers."""

    def __init__(
        self, settings: SettingsFile, secrets: Secrets, local: LocalModels, prices: PriceList
    ) -> None:
        self.local_servers = {
            kind: vendors.VENDORS[kind].base_url for kind in ("ollama", "lmstudio")
        }
        """The addresses that `discover` tries, by kind."""
        self._settings = settings
        self._secrets = secrets
        self._headers = ProviderHeaders(secrets)
        self._local = local
        self._prices = prices
        self._made: dict[object, Provider] = {}

    def knows(self, name: str) -> bool:
        return name in (*self._settings.now.providers, "local") or bool(vendors.kind_of(name))

    def known_name(self, name: str) -> str:
        configured = {each.lower(): each for each in (*self._settings.now.providers, "local")}
        kind = vendors.kind_of(name) or ""
        found = configured.get(name.strip().lower()) or configured.get(kind) or kind
        if found:
            return found
        choices = ", ".join(dict.fromkeys([*configured.values(), *vendors.VENDORS]))
        raise ConfigError(
            f"unknown provider {name!r}. Choose from {choices}, or add one of that name."
        )

    def free_name(self, kind: str) -> str:
        """The kind's own name, with a number after it if a provider has that name already."""
        name = kind
        number = 1
        while name in self._settings.now.providers:
            number += 1
            name = f"{kind}-{number}"
        return name

    def choose(
        self, launch: Launch, usual: str, name: str | None = None, model: str | None = None
    ) -> ModelRef:
        """Pick the model: that of the flags, else that of a spec, else the label `usual`."""
        usual_name, _, usual_model = usual.partition("/")
        if name and not (launch.provider and name.lower() == "vertex"):
            name = self.known_name(name)
        name = launch.provider or name or usual_name
        if launch.base_url and not launch.provider and name in ("", "local"):
            name = "openai"
        if name:
            name = self.known_name(name)
        entry = self._settings.now.providers.get(name)
        own = entry.model if entry and name != usual_name else ""
        fallback = usual_model if name == usual_name or not launch.provider else ""
        return ModelRef(
            name, launch.model or model or own or fallback, launch.base_url, launch.context_window
        )

    def entry(self, name: str, base_url: str | None = None) -> ProviderSettings:
        return self._settings.now.providers.get(name) or ProviderSettings(
            name, base_url=base_url or ""
        )

    def added(self, ref: ModelRef) -> int | None:
        """Return when the model's provider was added, or None if it is not in the settings."""
        entry = self._settings.now.providers.get(ref.provider)
        return entry.added if entry else None

    def address(self, ref: ModelRef) -> str:
        """Where the model's requests go, without the parts of an address that may be secret."""
        if ref.provider == "local":
            return "local"
        url = urlsplit(self.entry(ref.provider, ref.base_url).vendor(ref.base_url).base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    def has_key(self, ref: ModelRef) -> bool:
        """Whether a key is saved or set for the model. The keyring is not opened to find out."""
        if ref.provider == "local":
            return False
        entry = self.entry(ref.provider, ref.base_url)
        return self.has_saved_key(ref) or bool(_key_variable(entry, ref.base_url))

    def has_saved_key(self, ref: ModelRef) -> bool:
        entry = self.entry(ref.provider, ref.base_url)
        return self._was_given_key(entry) and _account(entry) == _account(entry, ref.base_url)

    def options(self, ref: ModelRef) -> ModelOptions:
        stored = self._settings.now.models.get(ref.label, ModelOptions())
        return ModelOptions(context_window=ref.context_window).over(stored)

    def check(self, ref: ModelRef) -> None:
        _require_model(ref)
        if ref.provider == "local":
            catalogue.find(ref.model)
        else:
            self.entry(ref.provider, ref.base_url).vendor(ref.base_url)

    async def get(self, ref: ModelRef) -> Provider:
        _require_model(ref)
        options = self.options(ref)
        if ref.provider == "local":
            if (ref, options) not in self._made:
                self._made[ref, options] = await in_thread(
                    lambda: LocalProvider(self._local, catalogue.find(ref.model), options)
                )
            return self._made[ref, options]
        entry = self.entry(ref.provider, ref.base_url)
        key = await self.key(entry, ref.base_url)
        headers = {}
        if _account(entry) == _account(entry, ref.base_url):
            headers = await self._headers.read(entry, {})
        identity = (ref, options, entry, key, *headers.values())
        if identity not in self._made:
            self._made[identity] = self._http(entry, ref, key, headers)
        return self._made[identity]

    async def key(self, entry: ProviderSettings, base_url: str | None = None) -> str | None:
        """The key that was saved for this address, else the one in the vendor's variable."""
        variable = _key_variable(entry, base_url)
        try:
            stored = self._was_given_key(entry) and await self._secrets.get(
                _account(entry, base_url)
            )
        except KeyringError as error:
            if not variable:
                raise ProviderError("auth", str(error)) from error
            stored = None
        return stored or variable

    async def key_state(self, entry: ProviderSettings) -> KeyState:
        """Where the key that was typed for a provider is now."""
        if not self._was_given_key(entry):
            return "none"
        return await self._secrets.state(_account(entry))

    def key_variable(self, entry: ProviderSettings) -> str:
        """The name of the variable whose key a provider uses if it has none of its own."""
        if not _key_variable(entry, None):
            return ""
        return next(filter(os.environ.get, entry.vendor().key_variables), "")

    @asynccontextmanager
    async def trial(
        self, entry: ProviderSettings, key: str = "", headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[HttpProvider]:
        """Open a provider without a model, to try an entry and its secrets before saving them."""
        sent = await self._headers.read(entry, headers or {})
        provider = self._http(entry, ModelRef(entry.name, ""), key or await self.key(entry), sent)
        try:
            yield provider
        finally:
            await provider.aclose()

    async def models(self, entry: ProviderSettings) -> list[str]:
        async with self.trial(entry) as provider:
            return [model.id for model in await provider.models()]

    async def save(
        self, entry: ProviderSettings, key: str = "", headers: Mapping[str, str] | None = None
    ) -> bool:
        """Store a provider, its key, and new values for its `secret_headers`.

        Returns False if a secret could not go into a keyring.
        """
        before = self._settings.now.providers.get(entry.name)
        lasting = True
        moved = before is not None and _account(before) != _account(entry)
        keeps_key = before is not None and before.key_in_keyring and not moved
        HttpProvider(
            entry.kind or entry.name, base_url=entry.base_url, api_key=key, headers=headers
        )
        added = before.added if before else time.time_ns()
        entry = replace(entry, added=added)
        keys = "providers", entry.name
        await self._settings.change(keys, replace(entry, key_in_keyring=bool(key) or keeps_key))
        if key:
            lasting = await self._secrets.set(_account(entry), key)
            # Only now is it known where the key is, which the file and its listeners are told.
            await self._settings.change(keys, replace(entry, key_in_keyring=lasting or keeps_key))
        headers_last = await self._headers.write(entry, headers or {})
        if before and moved:
            await self._delete_key(before)
        if before:
            await self._headers.delete(before, entry)
        return lasting and headers_last

    async def remove(self, entry: ProviderSettings) -> None:
        await self._settings.change(("providers", entry.name), None)
        if self._settings.now.model.startswith(f"{entry.name}/"):
            await self._settings.change(["model"], None)
        await self._delete_key(entry)
        await self._headers.delete(entry)

    async def delete_key(self, entry: ProviderSettings) -> None:
        await self._delete_key(entry)
        await self._settings.change(("providers", entry.name), replace(entry, key_in_keyring=False))

    async def discover(self) -> list[tuple[ProviderSettings, list[str]]]:
        """Find the model servers that run on this machine, each with its models."""
        found = []

        async def look(entry: ProviderSettings) -> None:
            with suppress(ProviderError, TimeoutError):
                async with asyncio.timeout(3):
                    found.append((entry, await self.models(entry)))

        entries = [ProviderSettings(kind, base_url=url) for kind, url in self.local_servers.items()]
        await asyncio.gather(*map(look, entries))
        return found

    async def aclose(self) -> None:
        while self._made:
            provider = self._made.popitem()[1]
            if isinstance(provider, HttpProvider):
                await provider.aclose()

    def _was_given_key(self, entry: ProviderSettings) -> bool:
        return entry.key_in_keyring or self._secrets.is_unsaved(_account(entry))

    async def _delete_key(self, entry: ProviderSettings) -> None:
        self._secrets.forget(_account(entry))
        if entry.key_in_keyring:
            await self._secrets.delete(_account(entry))

    def _http(
        self, entry: ProviderSettings, ref: ModelRef, key: str | None, headers: Mapping[str, str]
    ) -> HttpProvider:
        kind = entry.kind or entry.name
        vendor = entry.vendor(ref.base_url)
        if not key and vendor.key_variables and vendors.is_home(kind, vendor):
            advice = f"Add one in Settings, or set {vendor.key_variables[0]}."
            who = vendors.called(entry.name, kind, vendor)
            raise ProviderError("auth", f"{who} needs an API key. {advice}")
        return HttpProvider(
            kind,
            ref.model,
            base_url=ref.base_url or entry.base_url,
            api_key=key or "",
            options=self.options(ref),
            name=entry.name,
            prices=self._prices,
            headers=headers,
        )


def _require_model(ref: ModelRef) -> None:
    if not ref.label:
        hint = "Choose one in the window, or pass --provider and --model."
        raise with_hint(ConfigError("No model is chosen."), hint)


def _key_variable(entry: ProviderSettings, base_url: str | None) -> str | None:
    """Read the key from the vendor's variable, if the address is the vendor's or a flag's."""
    vendor = entry.vendor(base_url)
    if not (base_url or vendors.is_home(entry.kind or entry.name, vendor)):
        return None
    for name in vendor.key_variables:
        if key := os.environ.get(name):
            return key
    return None


def _account(entry: ProviderSettings, base_url: str | None = None) -> str:
    return account(f"provider {entry.name}", entry.vendor(base_url).base_url)
