"""The policy box and the switch that a tool and a group of tools both have."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QFrame

from tillerman.host.settings import ToolSettings
from tillerman.tools.tool import Tool
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import row
from tillerman_desktop.ui.sheets import choice_box
from tillerman_desktop.ui.widgets import Switch
from tillerman_desktop.ui.words import tr

Chosen = Mapping[str, ToolSettings]


def settings_of(tool: Tool, chosen: Chosen) -> ToolSettings:
    return chosen.get(tool.name) or ToolSettings()


def policy_of(tool: Tool, chosen: Chosen) -> str:
    return settings_of(tool, chosen).policy or tool.policy


class ToolControls(QFrame):
    """A policy box and a switch for some tools. The switch is on if any of the tools is."""

    changed = Signal(object)
    """The user has set these fields of `ToolSettings`."""

    def __init__(self, name: str, offers_defaults: bool = False) -> None:
        super().__init__()
        policies = {"ask": tr("Ask"), "allow": tr("Allow"), "deny": tr("Deny")}
        if offers_defaults:
            policies[""] = tr("Defaults")
        self._policy = choice_box(tr("Policy of {}").format(name), policies, "ask")
        self._policy.setProperty("role", "compact")
        self._policy.setFixedWidth(theme.scaled(92))
        self._policy.currentIndexChanged.connect(self._picked)
        self._switch = Switch(name, True, lambda on: self.changed.emit({"enabled": on}))
        self.setLayout(row(self._policy, self._switch))

    def display(self, tools: Sequence[Tool], chosen: Chosen) -> None:
        box = self._policy
        policies = {policy_of(tool, chosen) for tool in tools}
        value = policies.pop() if len(policies) == 1 else "mixed"
        with QSignalBlocker(box):
            if value == "mixed" and box.findData("mixed") < 0:
                box.insertItem(0, tr("Mixed"), "mixed")
            elif value != "mixed" and box.findData("mixed") == 0:
                box.removeItem(0)
            box.setCurrentIndex(box.findData(value))
        self._switch.setChecked(any(settings_of(tool, chosen).enabled for tool in tools))

    def _picked(self) -> None:
        value = self._policy.currentData()
        if value != "mixed":
            self.changed.emit({"policy": value or None})
