"""Theme and zoom."""

from tillerman_desktop.settings.page import Page
from tillerman_desktop.ui.layouts import Item, card, entry
from tillerman_desktop.ui.sheets import choice_box
from tillerman_desktop.ui.window_state import ZOOMS
from tillerman_desktop.ui.words import tr


def theme_titles() -> dict[str, str]:
    return {"system": tr("As the system"), "light": tr("Light"), "dark": tr("Dark")}


class AppearancePage(Page):
    @staticmethod
    def title() -> str:
        return tr("Appearance")

    async def items(self) -> list[Item]:
        look = self.services.theme
        theme = choice_box(tr("Theme"), theme_titles(), look.scheme)
        theme.currentIndexChanged.connect(lambda: look.apply(theme.currentData()))
        zoom = choice_box(tr("Zoom"), {str(each): f"{each}%" for each in ZOOMS}, str(look.zoom))
        zoom.currentIndexChanged.connect(lambda: look.apply(zoom=int(zoom.currentData())))
        return [card(entry(tr("Theme"), "", theme), entry(tr("Zoom"), "", zoom))]
