"""The assistant's limits."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from PySide6.QtWidgets import QLineEdit
from shiboken6 import isValid

from tillerman.core.config import Config
from tillerman.core.errors import ConfigError
from tillerman.host.settings import Limits
from tillerman_desktop.settings.limit_presets import PresetCard
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import Item, card, column, entry, row
from tillerman_desktop.ui.sheets import number_in
from tillerman_desktop.ui.widgets import Button, Elided, Label, Switch, line_edit
from tillerman_desktop.ui.words import tr


class LimitsPage(Page):
    follows_changes = False

    @staticmethod
    def title() -> str:
        return tr("Limits")

    async def items(self) -> list[Item]:
        run = {
            "max_iterations": tr("Model calls in a run"),
            "timeout": tr("Seconds for a run"),
            "tool_timeout": tr("Seconds for a tool call"),
            "max_cost": tr("Dollars for a run"),
            "max_session_cost": tr("Dollars in a chat before it asks again"),
            "max_repeats": tr("Repeats of one call with the same result"),
        }
        context = {
            "compact_above_tokens": tr("Summarise above this many tokens"),
            "compact_above_messages": tr("Summarise above this many messages"),
            "keep_messages": tr("Latest messages that are never summarised"),
            "max_result_tokens": tr("Tokens of a tool result that are sent"),
            "checkpoint_every": tr("Steps between checkpoints"),
        }
        retries = {
            "max_retries": tr("Retries"),
            "retry_delay": tr("Seconds before the first retry"),
            "max_retry_delay": tr("Most seconds between retries"),
        }
        self._fields: dict[str, QLineEdit] = {}
        self._errors: dict[str, Label] = {}
        self._presets = PresetCard(self._change)
        self._trace = Switch(tr("Trace runs"), False, lambda on: self._change({"trace": on}))
        about_trace = tr("The timings in the inspector, stored with each run.")
        intro = tr(
            "A run that reaches a limit stops with a Continue button. Changes apply "
            "from the next run."
        )
        items: list[Item] = [hint(intro), self._presets]
        groups = {tr("A run"): run, tr("Context"): context, tr("When a call fails"): retries}
        for name, group in groups.items():
            lines = (self._line(key, title) for key, title in group.items())
            items += [heading(name), card(*lines)]
        self._display(self._fields)
        reset = Button(tr("Restore all defaults"), self.slot(self._reset))
        return [*items, 4, card(entry(tr("Trace runs"), about_trace, self._trace)), 4, reset]

    def _line(self, key: str, title: str) -> Item:
        field = line_edit(title, "", tr("No limit"))
        self._fields[key] = field
        field.setFixedWidth(theme.scaled(110))
        field.editingFinished.connect(lambda: self._entered(key, field))
        self._errors[key] = Label("", "error", wrap=True)
        self._errors[key].hide()
        return column(row(Elided(title), None, field), self._errors[key], spacing=2)

    def _display(self, keys: Iterable[str]) -> None:
        """Show the saved limits in these fields, unless one has been typed in meanwhile."""
        limits = self.host.settings.now.limits
        for key in self._fields.keys() & keys:
            if not self._fields[key].isModified():
                value = getattr(limits, key)
                text = "" if value is None else f"{value:.10g}"
                self._fields[key].setText(text)
                self._errors[key].hide()
        self._presets.display(limits)
        self._trace.setChecked(limits.trace)

    def _entered(self, key: str, field: QLineEdit) -> None:
        annotation = str(Config.__annotations__[key])
        try:
            value = number_in(field, float) if "float" in annotation else number_in(field, int)
            if value is None and "None" not in annotation:
                raise ConfigError(tr("{} cannot be empty.").format(field.accessibleName()))
            changes: dict[str, Any] = {key: value}
            Limits(**changes)
        except ConfigError as error:
            self._errors[key].show_text(str(error).replace(key, field.accessibleName()))
        else:
            self._change(changes)

    def _change(self, changes: dict[str, Any]) -> None:
        for key in self._fields.keys() & changes:
            self._fields[key].setModified(False)
        self.tasks.spawn(self._save(changes))

    async def _save(self, changes: dict[str, Any]) -> None:
        settings = self.host.settings
        try:
            await settings.amend(["limits"], lambda: settings.now.limits, **changes)
        finally:
            if isValid(self._presets):
                self._display(changes)

    async def _reset(self) -> None:
        consequence = tr("Every limit on this page goes back to its default, those on cost too.")
        if await self.confirm(tr("Restore all defaults"), consequence):
            self._change(asdict(Limits()))
