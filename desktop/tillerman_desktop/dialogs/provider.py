"""The form for a provider's address, key and model."""

from itertools import count

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from tillerman.errors import ConfigError
from tillerman.host.secrets import NO_KEYRING, KeyState
from tillerman.host.settings import ProviderSettings
from tillerman.providers import vendors
from tillerman_desktop.services import Services
from tillerman_desktop.ui.sheets import Sheet, choice_box
from tillerman_desktop.ui.widgets import Button, line_edit
from tillerman_desktop.ui.words import tr


async def add_provider(parent: QWidget, services: Services, kind: str = "") -> None:
    """Ask for a new provider, and make its model the default for new chats."""
    if saved := await edit_provider(parent, services, None, kind):
        await services.chats.set_default_model(f"{saved.name}/{saved.model}")


async def edit_provider(
    parent: QWidget, services: Services, known: ProviderSettings | None, kind: str = ""
) -> ProviderSettings | None:
    """Show the form, and return what was saved. None if it was cancelled."""
    form = _ProviderForm(parent, services, known, kind)
    looking = services.tasks.spawn(form.describe_key())
    try:
        await form.ask(form.save, "", form.button(tr("Test the connection"), form.test))
    finally:
        looking.cancel()
    return form.saved


def key_placeholder(state: KeyState) -> str:
    """What an empty key field says about the key that it would replace."""
    texts = {
        "saved": tr("Saved. Type a new one to replace it."),
        "until_quit": tr("Kept until you quit. Type a new one to replace it."),
        "locked": tr("The keyring is locked."),
    }
    return texts.get(state, "")


def open_key_page(kind: str) -> None:
    QDesktopServices.openUrl(QUrl(vendors.VENDORS[kind].key_page))


class _ProviderForm(Sheet):
    saved: ProviderSettings | None = None

    def __init__(
        self, parent: QWidget, services: Services, known: ProviderSettings | None, kind: str
    ) -> None:
        super().__init__(parent, services.tasks, known.name if known else tr("Add a provider"))
        self._services, self._known, form = services, known, self.form
        kinds = {each: vendor.title for each, vendor in vendors.VENDORS.items()}
        kinds["openai"] = tr("OpenAI, or a compatible server")
        chosen = vendors.kind_of(known.kind or known.name if known else kind)
        self._kind = form.add(choice_box(tr("Kind"), kinds, chosen or ""))
        self._name = None if known else form.line(tr("Name"))
        self._address = form.line(tr("Address"), known.base_url if known else "")
        self._key = line_edit(tr("API key"))
        self._key.setEchoMode(QLineEdit.EchoMode.Password)
        self._link = Button(tr("Get a key"), self._open_key_page, "link")
        form.add(self._key, beside=self._link)
        self._model = form.add(
            choice_box(tr("Model"), {}, ""),
            tr("Testing the connection lists the models. You can also type one."),
        )
        self._model.setEditable(True)
        self._model.setEditText(known.model if known else "")
        self._kind.currentIndexChanged.connect(self._suggest)
        self._address.textChanged.connect(self._suggest)
        self._suggest()
        self._first: QWidget | None = None
        if vendor := vendors.VENDORS.get(kind):
            self._first = self._key if vendor.key_page and vendor.base_url else self._address

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._first:
            self._first.setFocus()

    async def describe_key(self) -> None:
        if self._known:
            state = await self._services.host.providers.key_state(self._known)
            self._key.setPlaceholderText(key_placeholder(state))

    async def test(self) -> list[str]:
        self.status.show_text(tr("Connecting…"))
        models = await self._services.host.providers.models(self._entry(), self._key.text().strip())
        typed = self._model.currentText()
        self._model.clear()
        self._model.addItems(models)
        self._model.setEditText(typed or (models[0] if len(models) == 1 else ""))
        self.status.show_text(tr("Connected. Models found: {}.").format(len(models)))
        return models

    async def save(self) -> None:
        services = self._services
        if self._name and self._entry().name in services.host.settings.now.providers:
            raise ConfigError(tr("There is a provider of that name already."))
        if not (self._known or self._entry().model or (await self.test() and self._entry().model)):
            self._model.setFocus()
            raise ConfigError(tr("Choose a model from the list, or type one."))
        provider = self._entry()
        if not await services.host.providers.save(provider, self._key.text().strip()):
            services.tasks.report(ConfigError(tr(NO_KEYRING)))
        self.saved = provider

    def _open_key_page(self) -> None:
        open_key_page(self._kind.currentData())

    def _suggest(self) -> None:
        kind, taken = self._kind.currentData(), self._services.host.settings.now.providers
        self._address.setPlaceholderText(
            vendors.VENDORS[kind].base_url or tr("The address of your resource")
        )
        is_elsewhere = vendors.VENDORS[kind].base_url and self._address.text().strip()
        self._link.setVisible(bool(vendors.VENDORS[kind].key_page) and not is_elsewhere)
        if self._name:
            names = (f"{kind}-{number}" if number > 1 else kind for number in count(1))
            self._name.setPlaceholderText(next(name for name in names if name not in taken))

    def _entry(self) -> ProviderSettings:
        known, field = self._known, self._name
        name = (
            known.name
            if known
            else field.text().strip() or field.placeholderText()
            if field
            else ""
        )
        address, model = self._address.text().strip(), self._model.currentText().strip()
        return ProviderSettings(
            name, self._kind.currentData(), address, model, bool(known and known.key_in_keyring)
        )
