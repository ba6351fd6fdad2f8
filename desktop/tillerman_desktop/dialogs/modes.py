"""The modes, as the user chooses among them."""

from tillerman.tools.access import Mode
from tillerman_desktop.ui.words import tr


def modes() -> dict[Mode, tuple[str, str, str]]:
    """The title, description and icon of each mode."""
    asking = tr("you approve each change and command")
    freely = tr("unasked, but only in the folder and with no network")
    return {
        "read-only": (tr("Look only"), tr("it reads, and changes nothing"), "eye"),
        "ask": (tr("Ask first"), asking, "question"),
        "auto": (tr("Work freely"), freely, "bolt"),
    }
