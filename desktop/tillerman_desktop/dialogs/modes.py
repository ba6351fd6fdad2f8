"""The modes, as the user chooses among them."""

from tillerman.system import platforms
from tillerman.tools.access import Mode
from tillerman_desktop.ui.words import tr


def modes() -> dict[Mode, tuple[str, str, str]]:
    """The title, description and icon of each mode."""
    asking = tr("you approve each change and command")
    freely = tr("unasked, but only in the folder and with no network")
    if not platforms.CAN_CONFINE:
        freely = tr("it changes files unasked, but each command still asks")
    return {
        "read-only": (tr("Look only"), tr("it reads, and changes nothing"), "eye"),
        "ask": (tr("Ask first"), asking, "question"),
        "auto": (tr("Work freely"), freely, "bolt"),
    }


def mode_choices() -> dict[str, str]:
    """Each mode's title and description in one line, for a drop-down list or a menu."""
    return {mode: f"{title}: {about}" for mode, (title, about, _) in modes().items()}
