"""Providers: their addresses and keys."""

from itertools import count

from PySide6.QtWidgets import QWidget

from tillerman.errors import ConfigError
from tillerman.host.secrets import NO_KEYRING
from tillerman.host.settings import ProviderSettings
from tillerman.providers import vendors
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.settings.page import Page, hint
from tillerman_desktop.ui.layouts import Item, card, entry
from tillerman_desktop.ui.sheets import Sheet, choice_box
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import dotted, tr


class ProvidersPage(Page):
    @staticmethod
    def title() -> str:
        return tr("Providers")

    async def items(self) -> list[Item]:
        items: list[Item] = [
            hint(
                tr(
                    "Keys go into your system's keyring, and only to the address that they "
                    "were saved for."
                )
            )
        ]
        for each in self.host.settings.now.providers.values():
            edit = Button(tr("Edit"), self.slot(edit_provider, self.panel, self.desk, each)).named(
                each.name
            )
            remove = Button(
                tr("Remove {}").format(each.name), self.slot(self._remove, each), icon="trash"
            )
            items.append(
                card(
                    entry(
                        each.name,
                        dotted(each.vendor().base_url, tr("key saved") * each.key_in_keyring),
                        edit,
                        remove,
                    )
                )
            )
        return [
            *items,
            Button(
                tr("Add a provider"),
                self.slot(edit_provider, self.panel, self.desk, None),
                "primary",
            ),
        ]

    async def _remove(self, provider: ProviderSettings) -> None:
        if await self.confirm(
            tr("Remove {}").format(provider.name), tr("Its key is deleted too. Your chats stay.")
        ):
            await self.host.providers.remove(provider)
            self.desk.configured.emit()


async def edit_provider(parent: QWidget, desk: Desk, known: ProviderSettings | None) -> bool:
    """With None, add one. Returns whether it was saved."""
    form = _ProviderForm(parent, desk, known)
    return await form.ask(form.save, "", form.button(tr("Test the connection"), form.test))


class _ProviderForm(Sheet):
    def __init__(self, parent: QWidget, desk: Desk, known: ProviderSettings | None) -> None:
        super().__init__(parent, desk.tasks, known.name if known else tr("Add a provider"))
        self._desk, self._known, form = desk, known, self.form
        kinds = {kind: vendor.title for kind, vendor in vendors.VENDORS.items()}
        kinds["openai"] = tr("OpenAI, or a compatible server")
        self._kind = form.add(
            choice_box(
                tr("Kind"), kinds, vendors.kind_of(known.kind or known.name) or "" if known else ""
            )
        )
        self._name = None if known else form.line(tr("Name"))
        self._address = form.line(tr("Address"), known.base_url if known else "")
        self._key = form.secret(
            tr("API key"),
            tr("Saved. Type a new one to replace it.") if known and known.key_in_keyring else "",
        )
        self._model = form.add(
            choice_box(tr("Model"), {}, ""),
            tr("Testing the connection lists the models. You can also type one."),
        )
        self._model.setEditable(True)
        self._model.setEditText(known.model if known else "")
        self._kind.currentIndexChanged.connect(self._suggest)
        self._suggest()

    async def test(self) -> list[str]:
        self.status.show_text(tr("Connecting…"))
        models = await self._desk.host.providers.models(self._entry(), self._key.text().strip())
        typed = self._model.currentText()
        self._model.clear()
        self._model.addItems(models)
        self._model.setEditText(typed or (models[0] if len(models) == 1 else ""))
        self.status.show_text(tr("Connected. Models found: {}.").format(len(models)))
        return models

    async def save(self) -> None:
        desk = self._desk
        if self._name and self._entry().name in desk.host.settings.now.providers:
            raise ConfigError(tr("There is a provider of that name already."))
        if not (self._known or self._entry().model or (await self.test() and self._entry().model)):
            self._model.setFocus()
            raise ConfigError(tr("Choose a model from the list, or type one."))
        provider = self._entry()
        if not await desk.host.providers.save(provider, self._key.text().strip()):
            desk.tasks.report(ConfigError(tr(NO_KEYRING)))
        if provider.model and provider.model != (self._known and self._known.model):
            await desk.use_model(f"{provider.name}/{provider.model}")
        desk.configured.emit()

    def _suggest(self) -> None:
        kind, taken = self._kind.currentData(), self._desk.host.settings.now.providers
        self._address.setPlaceholderText(
            vendors.VENDORS[kind].base_url or tr("The address of your resource")
        )
        if self._name:
            names = (f"{kind}-{number}" if number > 1 else kind for number in count(1))
            self._name.setPlaceholderText(next(name for name in names if name not in taken))

    def _entry(self) -> ProviderSettings:
        known, field = self._known, self._name
        name = (
            field.text().strip() or field.placeholderText()
            if field
            else known.name
            if known
            else ""
        )
        address, model = self._address.text().strip(), self._model.currentText().strip()
        return ProviderSettings(
            name, self._kind.currentData(), address, model, bool(known and known.key_in_keyring)
        )
