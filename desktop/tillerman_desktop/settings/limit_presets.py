"""The card of presets on the Limits page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFrame

from tillerman.core.config import PRESETS, Config
from tillerman.host.settings import Limits
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import column, entry
from tillerman_desktop.ui.widgets import Button, Label
from tillerman_desktop.ui.words import dotted, tr

_FIELDS = "max_iterations", "timeout", "compact_above_messages", "compact_above_tokens"
"""The limits that a preset shows and sets. It leaves the others alone."""


class PresetCard(QFrame):
    """A card that lists the presets with their numbers, and marks the one in use."""

    def __init__(self, apply: Callable[[dict[str, Any]], object]) -> None:
        super().__init__()
        self.setProperty("role", "card")
        presets = {
            tr("Standard (the default)"): Limits(),
            tr("Up to an hour"): PRESETS["long_running"],
            tr("Up to 10 minutes"): PRESETS["default"],
            tr("Up to 2 minutes"): PRESETS["interactive"],
        }
        self._buttons: list[tuple[str, Config, Button]] = []
        lines = column(margins=(16, 12, 16, 12), spacing=12)
        for title, preset in presets.items():
            button = Button(tr("Use"), partial(apply, _numbers(preset)), "choice")
            button.setMinimumWidth(theme.scaled(80))
            self._buttons.append((title, preset, button))
            lines.addLayout(entry(title, _describe(preset), button))
        self._custom = Label("", "muted", wrap=True)
        lines.addWidget(self._custom)
        self.setLayout(lines)

    def display(self, limits: Config) -> None:
        is_custom = True
        for title, preset, button in self._buttons:
            is_current = _numbers(preset) == _numbers(limits)
            if is_current:
                is_custom = False
                button.set_text(tr("In use"), title)
            else:
                button.set_text(tr("Use"), title)
            button.setProperty("current", is_current)
            button.style().polish(button)
        if is_custom:
            self._custom.show_text(tr("In use: your own. {}").format(_describe(limits)))
        else:
            self._custom.show_text("")


def _numbers(limits: Config) -> dict[str, Any]:
    return {name: getattr(limits, name) for name in _FIELDS}


def _describe(limits: Config) -> str:
    if limits.timeout is None:
        time = tr("no time limit")
    elif limits.timeout % 60:
        time = tr("{} s").format(f"{limits.timeout:.10g}")
    else:
        time = tr("{} min").format(int(limits.timeout // 60))
    pieces = [tr("{} model calls").format(limits.max_iterations), time]
    if limits.compact_above_messages:
        pieces.append(tr("summary above {} messages").format(limits.compact_above_messages))
    if limits.compact_above_tokens:
        pieces.append(tr("summary above {} tokens").format(f"{limits.compact_above_tokens:,}"))
    return dotted(*pieces)
