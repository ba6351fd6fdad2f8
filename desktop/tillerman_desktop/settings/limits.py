"""The assistant's limits."""

from dataclasses import asdict
from typing import Any

from PySide6.QtWidgets import QLineEdit

from tillerman.config import PRESETS, Config
from tillerman.errors import ConfigError
from tillerman.host.settings import Limits
from tillerman_desktop.settings.page import Page, hint
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import Item, card, entry, row
from tillerman_desktop.ui.sheets import number_in
from tillerman_desktop.ui.widgets import Button, Elided, Switch, line_edit
from tillerman_desktop.ui.words import tr


class LimitsPage(Page):
    follows_changes = False

    @staticmethod
    def title() -> str:
        return tr("Limits")

    async def items(self) -> list[Item]:
        presets = {
            tr("Assistant"): Limits(),
            tr("Default"): PRESETS["default"],
            tr("Interactive"): PRESETS["interactive"],
            tr("Long running"): PRESETS["long_running"],
        }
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
        tracing, spawn = self.host.settings.now.limits.trace, self.tasks.spawn
        trace = Switch(tr("Trace runs"), tracing, lambda on: spawn(self._change(trace=on)))
        about_trace = tr("The timings in the inspector, stored with each run.")
        intro = tr(
            "A run that reaches a limit stops with a Continue button. Changes apply "
            "from the next run. Start from a preset:"
        )
        buttons = [
            Button(title, self.slot(self._apply_preset, presets[title])) for title in presets
        ]
        items: list[Item] = [hint(intro), row(*buttons, None)]
        for group in (run, context, retries):
            items.append(card(*(self._line(key, title) for key, title in group.items())))
        return [*items, card(entry(tr("Trace runs"), about_trace, trace))]

    def _line(self, key: str, title: str) -> Item:
        value = getattr(self.host.settings.now.limits, key)
        field = line_edit(title, "" if value is None else f"{value:.10g}", tr("No limit"))
        field.setFixedWidth(theme.scaled(110))
        field.editingFinished.connect(lambda: self._entered(key, field))
        return row(Elided(title), None, field)

    def _entered(self, key: str, field: QLineEdit) -> None:
        annotation = str(Config.__annotations__[key])
        try:
            value = number_in(field, float) if "float" in annotation else number_in(field, int)
            if value is None and "None" not in annotation:
                raise ConfigError(tr("{} cannot be empty.").format(field.accessibleName()))
        except ConfigError as error:
            self.toasts.complain(str(error))
        else:
            self.tasks.spawn(self._change(**{key: value}))

    async def _change(self, **changes: Any) -> None:
        await self.host.settings.amend(["limits"], lambda: self.host.settings.now.limits, **changes)

    async def _apply_preset(self, preset: Config) -> None:
        """Apply a preset. Only the assistant's own changes the cost limits and tracing."""
        kept = () if isinstance(preset, Limits) else ("max_cost", "max_session_cost", "trace")
        changes = {key: value for key, value in asdict(preset).items() if key not in kept}
        await self._change(**changes)
        self.refresh()
