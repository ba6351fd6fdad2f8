"""Choosing whose chats are shown."""

from PySide6.QtWidgets import QWidget

from tillerman_desktop.services import Services
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.widgets import Slot
from tillerman_desktop.ui.words import tr

FIRST_USER = "default"


def user_title(name: str) -> str:
    if name == FIRST_USER:
        return tr("Main user")
    return name


async def choose_user(anchor: QWidget, services: Services) -> None:
    """Offer the users at the anchor, or in the middle of its window if it is hidden."""
    names = sorted({*await services.host.store.users(services.app), services.user, FIRST_USER})

    def switch(name: str) -> Slot:
        return services.tasks.slot(services.navigator.switch_user, name)

    def new_user(name: str) -> list[Option]:
        if name in map(user_title, names):
            return []
        if name == FIRST_USER:
            return [Option(user_title(name), switch(name))]
        return [Option(tr("New user: {}").format(name), switch(name))]

    options = []
    for name in names:
        detail = tr("current") if name == services.user else ""
        options.append(Option(user_title(name), switch(name), detail))
    if not anchor.isVisible():
        anchor = anchor.window()
    note = tr("Users have separate histories. This is not a login: anyone here can switch.")
    Picker(anchor, tr("Choose a user, or type a new name"), options, new_user, note)
