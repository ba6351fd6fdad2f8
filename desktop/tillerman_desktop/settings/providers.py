"""The settings page that lists the providers."""

from tillerman.host.settings import ProviderSettings
from tillerman_desktop.dialogs.provider import add_provider, edit_provider
from tillerman_desktop.settings.page import Page, hint
from tillerman_desktop.ui.layouts import Item, card, entry
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import dotted, tr


class ProvidersPage(Page):
    @staticmethod
    def title() -> str:
        return tr("Providers")

    async def items(self) -> list[Item]:
        text = tr(
            "Keys go into your system's keyring, and only to the address that they were saved for."
        )
        open_form = self.slot(add_provider, self.panel, self.services)
        add = Button(tr("Add a provider"), open_form, "primary")
        return [hint(text), *map(self._card, self.host.settings.now.providers.values()), add]

    def _card(self, provider: ProviderSettings) -> Item:
        name = provider.name
        edit = Button(tr("Edit"), self.slot(self._edit, provider)).named(name)
        label = tr("Remove {}").format(name)
        remove = Button(label, self.slot(self._remove, provider), icon="trash")
        detail = dotted(provider.vendor().base_url, tr("key saved") * provider.key_in_keyring)
        return card(entry(name, detail, edit, remove))

    async def _edit(self, provider: ProviderSettings) -> None:
        saved = await edit_provider(self.panel, self.services, provider)
        if saved and saved.model not in ("", provider.model):
            await self.services.chats.set_default_model(f"{saved.name}/{saved.model}")

    async def _remove(self, provider: ProviderSettings) -> None:
        consequence = tr("Its key is deleted too. Your chats stay.")
        if await self.confirm(tr("Remove {}").format(provider.name), consequence):
            await self.host.providers.remove(provider)
