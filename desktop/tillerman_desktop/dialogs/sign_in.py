"""Signing in to OpenRouter through the browser, and choosing the first model there."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from tillerman.core.errors import ConfigError, ProviderError, TillermanError
from tillerman.host.provider_check import check_provider
from tillerman.host.secrets import NO_KEYRING
from tillerman.host.settings import ProviderSettings
from tillerman_desktop.dialogs.model_box import ModelBox
from tillerman_desktop.services import Services
from tillerman_desktop.ui import layouts
from tillerman_desktop.ui.sheets import NotYet, Sheet
from tillerman_desktop.ui.widgets import Button, Label, copy
from tillerman_desktop.ui.words import tr

KIND = "openrouter"


def sign_in_offer(parent: QWidget, services: Services) -> layouts.Item:
    """The line that offers the sign-in, with its button."""
    title = tr("Sign in with OpenRouter")
    about = tr("One account for many models, and no key to copy. You pay for what you use.")
    verb = tr("Sign in")
    if _provider(services).key_in_keyring:
        title = tr("OpenRouter is set up")
        about = tr("Sign in again only to change the account, or if its key has stopped working.")
        verb = tr("Sign in again")
    button = Button(verb, services.tasks.slot(_sign_in_and_choose, parent, services))
    return layouts.entry(title, about, button.named("OpenRouter"))


async def _sign_in_and_choose(parent: QWidget, services: Services) -> None:
    """Get a key for the OpenRouter provider, which is added if there is none."""
    window = parent.window()  # Saving the provider may replace the page that asked.
    entry = _provider(services)
    if not await _Waiting(window, services, entry).wait():
        return
    entry = services.host.providers.entry(entry.name)
    if not entry.model:
        await _choose_model(window, services, entry)
    elif services.host.settings.now.model:
        services.toasts.say(tr("You are signed in to OpenRouter."))
    else:
        await services.chats.set_default_model(f"{entry.name}/{entry.model}")


def _provider(services: Services) -> ProviderSettings:
    new = ProviderSettings(services.host.providers.free_name(KIND), KIND)
    for known in services.host.settings.now.providers.values():
        if known.vendor().base_url == new.vendor().base_url:
            return known
    return new


class _Waiting(Sheet):
    """Stays open while the user is in the browser. Closing it ends the sign-in."""

    def __init__(self, parent: QWidget, services: Services, entry: ProviderSettings) -> None:
        super().__init__(parent, services.tasks, tr("Sign in with OpenRouter"))
        self._services = services
        self._entry = entry
        self._url = ""
        text = tr(
            "In your browser, sign in to OpenRouter or make an account, and allow Tillerman to "
            "use it. Then come back here. You pay OpenRouter for what you use."
        )
        self.form.items += [Label(text, wrap=True), 16]
        self._again = self.button(tr("Try again"), self._sign_in)
        self._copy = Button(tr("Copy the link"), self._copy_link)
        self._again.hide()

    async def wait(self) -> bool:
        self._again.click()
        return await self.ask(None, tr("Cancel"), self._copy, self._again)

    async def _sign_in(self) -> None:
        from tillerman.host.sign_in import sign_in

        self._again.hide()
        self._copy.show()
        try:
            is_lasting = await sign_in(self._services.host.providers, self._entry, self._open)
        except TillermanError:
            self._copy.hide()
            self._again.show()
            self._again.setFocus()
            raise
        if not is_lasting:
            self._services.tasks.report(ConfigError(tr(NO_KEYRING)))
        self.accept()

    def _open(self, url: str) -> None:
        self._url = url
        if QDesktopServices.openUrl(QUrl(url)):
            self.status.show_text(tr("Waiting for your browser…"))
        else:
            self.status.show_text(tr("No browser opened. Copy the link, and paste it into one."))

    def _copy_link(self) -> None:
        copy(self._url)
        self.status.show_text(tr("Copied. Paste it into a browser on this computer."))


async def _choose_model(parent: QWidget, services: Services, entry: ProviderSettings) -> None:
    providers = services.host.providers
    sheet = Sheet(parent, services.tasks, tr("You are signed in"))
    box = ModelBox()
    advice = tr("Type a part of its name, such as claude or gpt. You can change it at any time.")
    sheet.form.add(box, advice)

    async def list_models() -> None:
        with suppress(ProviderError):  # Saving says what is wrong.
            box.offer(await providers.models(entry), services.host.settings.now.model)

    async def save() -> None:
        await asyncio.wait([listing])
        box.complete()
        if not box.name():
            raise NotYet(tr("Choose a model from the list, or type one."))
        await box.confirm_unlisted(services.tasks)
        chosen = replace(entry, model=box.name())
        sheet.status.show_text(tr("Connecting…"))
        await check_provider(providers, chosen, "")
        await providers.save(chosen)
        await services.chats.set_default_model(f"{chosen.name}/{chosen.model}")

    listing = services.tasks.spawn(list_models())
    try:
        await sheet.ask(save, tr("Use this model"))
    finally:
        listing.cancel()
