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

_FRACTIONAL = (
    "timeout",
    "tool_timeout",
    "max_cost",
    "max_session_cost",
    "retry_delay",
    "max_retry_delay",
)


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
        trace = Switch(
            tr("Trace runs"),
            self.host.settings.now.limits.trace,
            lambda on: self.slot(self._change, trace=on)(),
        )
        return [
            hint(
                tr(
                    "A run that reaches a limit stops with a Continue button. Changes apply "
                    "from the next run. Start from a preset:"
                )
            ),
            row(
                *(Button(title, self.slot(self._use, preset)) for title, preset in presets.items()),
                None,
            ),
            *(
                card(*(self._line(*each) for each in group.items()))
                for group in (run, context, retries)
            ),
            card(
                entry(
                    tr("Trace runs"),
                    tr("The timings in the inspector, stored with each run."),
                    trace,
                )
            ),
        ]

    def _line(self, key: str, title: str) -> Item:
        value = getattr(self.host.settings.now.limits, key)
        field = line_edit(title, "" if value is None else f"{value:.10g}", tr("No limit"))
        field.setFixedWidth(theme.scaled(110))
        field.editingFinished.connect(lambda: self._entered(key, field))
        return row(Elided(title), None, field)

    def _entered(self, key: str, field: QLineEdit) -> None:
        try:
            value = number_in(field, float) if key in _FRACTIONAL else number_in(field, int)
            if value is None and "None" not in str(Config.__annotations__[key]):
                raise ConfigError(tr("{} cannot be empty.").format(field.accessibleName()))
        except ConfigError as error:
            self.toasts.complain(str(error))
        else:
            self.tasks.spawn(self._change(**{key: value}))

    async def _change(self, **changes: Any) -> None:
        await self.host.settings.amend(["limits"], lambda: self.host.settings.now.limits, **changes)

    async def _use(self, preset: Config) -> None:
        """Only the assistant's own preset says anything about money."""
        kept = () if isinstance(preset, Limits) else ("max_cost", "max_session_cost", "trace")
        await self._change(
            **{key: value for key, value in asdict(preset).items() if key not in kept}
        )
        self.refresh()
