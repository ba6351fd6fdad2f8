"""The offer to turn on the web search that needs no key."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from tillerman.tools.web.web_search import KEYLESS_ENGINES
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import notice
from tillerman_desktop.ui.widgets import Button, Label
from tillerman_desktop.ui.words import tr


def keyless_offer(services: Services, then: Callable[[], object] = lambda: None) -> QFrame:
    """Build a notice whose button turns the search on, and then hides the notice."""

    async def turn_on() -> None:
        settings = services.host.settings
        await settings.amend(["web"], lambda: settings.now.web, search="keyless", search_url="")
        then()

    text = tr(
        "Web search needs no account. The model's queries then go to {}, which see your address."
    )
    button = Button(tr("Turn on web search"), services.tasks.slot(turn_on))
    made = notice(Label(text.format(KEYLESS_ENGINES), wrap=True), button)
    button.clicked.connect(made.hide)
    return made
