"""The models that there are to choose from."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from tillerman.errors import ConfigError, TillermanError
from tillerman.host.host import Host
from tillerman.host.settings import ProviderSettings
from tillerman.local import catalogue


def local_models(host: Host) -> list[catalogue.LocalModel]:
    """The catalogue, and those that the user has added."""
    found = {model.id: model for model in catalogue.catalogue()}
    for label in host.settings.now.models:
        with suppress(ConfigError):
            if label.startswith("local/"):
                model = catalogue.find(label.removeprefix("local/"))
                found[model.id] = model
    return list(found.values())


class ModelList:
    def __init__(self, host: Host) -> None:
        self.problems: dict[str, str] = {}
        self._host = host
        self._listed: dict[ProviderSettings, list[str]] = {}

    def title(self, label: str) -> str:
        provider, _, model = label.partition("/")
        return catalogue.find(model).title if provider == "local" else model

    def known(self) -> dict[str, str]:
        """Titles, by "provider/model". The ones in use come first."""
        host, settings = self._host, self._host.settings.now
        entries = settings.providers.values()
        labels = [
            label
            for label in (settings.model, *settings.models)
            if label.partition("/")[0] in settings.providers
        ]
        labels += (f"{entry.name}/{entry.model}" for entry in entries if entry.model)
        labels += (f"local/{model.id}" for model in local_models(host) if host.local.has(model))
        labels += (
            f"{entry.name}/{model}" for entry in entries for model in self._listed.get(entry, ())
        )
        return {label: self.title(label) for label in labels}

    async def fetch(self, changed: Callable[[], object]) -> None:
        async def ask(entry: ProviderSettings) -> None:
            try:
                self._listed[entry] = await self._host.providers.models(entry)
            except TillermanError as error:
                self.problems[entry.name] = str(error)
            changed()

        self.problems = {}
        await asyncio.gather(*map(ask, self._host.settings.now.providers.values()))
