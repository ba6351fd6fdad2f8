"""The models that there are to choose from."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.host.downloads import Downloads
from tillerman.host.providers import Providers
from tillerman.host.settings import ProviderSettings, SettingsFile
from tillerman.providers.local import catalogue
from tillerman.providers.local.models import LocalModels


def model_title(label: str) -> str:
    provider, _, model = label.partition("/")
    if provider == "local":
        return catalogue.find(model).title
    return model


class ModelList:
    """The built-in models, those in the settings, and those that the providers list."""

    def __init__(
        self, settings: SettingsFile, providers: Providers, local: LocalModels, downloads: Downloads
    ) -> None:
        self.problems: dict[str, str] = {}
        """Why a provider's models could not be listed, by its name."""
        self._settings = settings
        self._providers = providers
        self._local = local
        self._downloads = downloads
        self._listed: dict[ProviderSettings, list[str]] = {}

    def built_in(self) -> list[catalogue.LocalModel]:
        """The catalogue, and the models that the user has added."""
        found = list(catalogue.catalogue())
        for label in self._settings.now.models:
            with suppress(ConfigError):
                if label.startswith("local/"):
                    found.append(catalogue.find(label.removeprefix("local/")))
        return list(dict.fromkeys(found))

    async def add_built_in(self, name: str) -> str:
        """List a built-in model, and start its download if it is missing. Returns its label."""
        model = await self._downloads.ensure(name)
        if not model.embeds and model not in self.built_in():
            await self._settings.change(["models", f"local/{model.id}"], {})
        return f"local/{model.id}"

    def is_ready(self, label: str) -> bool:
        """False if the label is empty, or names a built-in model that is not here. Blocks."""
        if not label.startswith("local/"):
            return bool(label)
        with suppress(ConfigError):
            return self._local.has(catalogue.find(label.removeprefix("local/")))
        return False

    def known(self) -> dict[str, str]:
        """Each model's title, by "provider/model". The ones in use come first."""
        settings = self._settings.now
        entries = settings.providers.values()
        used = (settings.model, *settings.models)
        labels = [label for label in used if label.partition("/")[0] in settings.providers]
        labels += (f"{entry.name}/{entry.model}" for entry in entries if entry.model)
        labels += (f"local/{model.id}" for model in self.built_in() if self._local.has(model))
        labels += (f"{each.name}/{id}" for each in entries for id in self._listed.get(each, ()))
        return {label: model_title(label) for label in labels}

    async def fetch(self, changed: Callable[[], object]) -> None:
        """Ask every provider for its models, and call `changed` as each answers."""

        async def ask(entry: ProviderSettings) -> None:
            try:
                self._listed[entry] = await self._providers.models(entry)
            except TillermanError as error:
                self.problems[entry.name] = str(error)
            changed()

        self.problems = {}
        await asyncio.gather(*map(ask, self._settings.now.providers.values()))
