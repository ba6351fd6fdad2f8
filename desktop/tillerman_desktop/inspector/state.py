"""The agent's notes, the three kinds of state, and the checkpoints."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from tillerman.errors import ConfigError
from tillerman.host import revision
from tillerman.messages import StateChange
from tillerman.records import Checkpoint
from tillerman.state import NOTES, is_private
from tillerman.tools.changes import NOT_COVERED
from tillerman_desktop.chat.intents import Intents
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.ui.layouts import Item, Scrolled, row
from tillerman_desktop.ui.sheets import Sheet, text_area
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import one_line, tr

MOST_CHECKPOINTS = 60
Save = Callable[[StateChange], Awaitable[None]]


class StateTab(Scrolled):
    def __init__(self, desk: Desk, intents: Intents) -> None:
        super().__init__((16, 8, 16, 16))
        self._desk, self._intents = desk, intents

    async def refresh(self) -> None:
        store, scope = self._desk.host.store, self._desk.current.scope
        session = await store.load_session_state(scope)
        notes = str(session.get(NOTES, ""))
        items: list[Item] = [
            Label(tr("Notes"), "strong"),
            Label(notes or tr("The agent has made no notes."), "" if notes else "muted", wrap=True),
        ]
        items += self._section(
            tr("State of this chat"), session, partial(store.change_session_state, scope)
        )
        items += self._section(
            tr("State of this user"),
            await store.load_user_state(scope.app, scope.user),
            partial(store.change_user_state, scope.app, scope.user),
        )
        items += self._section(
            tr("State of the app"),
            await store.load_app_state(scope.app),
            partial(store.change_app_state, scope.app),
        )
        items += [8, Label(tr("Checkpoints"), "strong")]
        checkpoints = sorted(await store.checkpoints(scope), key=lambda each: -each.created)
        for each in checkpoints[:MOST_CHECKPOINTS]:
            button = Button(tr("Rewind"), self._desk.tasks.slot(self._rewind, each), "quiet").named(
                each.name
            )
            items.append(row(Elided(each.name), button))
        self.show_items(
            *items, *[Label(tr("One is taken at each turn."), "muted")] * (not checkpoints)
        )

    def _section(self, title: str, state: dict[str, Any], save: Save) -> list[Item]:
        shown = {key: value for key, value in state.items() if not is_private(key)}
        edit = Button(
            tr("Edit"), self._desk.tasks.slot(self._edit, title, shown, save), "quiet"
        ).named(title)
        lines = [
            one_line(f"{key}: {json.dumps(value, ensure_ascii=False)}")
            for key, value in list(shown.items())[:20]
        ]
        return [
            4,
            row(Label(title, "strong"), None, edit),
            Label("\n".join(lines) or tr("Empty"), "muted", wrap=True),
        ]

    async def _edit(self, title: str, state: dict[str, Any], save: Save) -> None:
        sheet = Sheet(self, self._desk.tasks, title)
        area = sheet.form.add(
            text_area(
                tr("As a JSON object"),
                json.dumps(state, indent=2, ensure_ascii=False),
                14,
                mono=True,
            )
        )

        async def store() -> None:
            try:
                values = dict(json.loads(area.toPlainText().strip() or "{}").items())
                json.dumps(values, allow_nan=False)
            except (ValueError, AttributeError, RecursionError) as error:
                raise ConfigError(tr("This is not a JSON object: {}.").format(error)) from error
            await save(StateChange(values, tuple(state.keys() - values.keys())))
            await self._desk.refresh()

        await sheet.ask(store)
        await self.refresh()

    async def _rewind(self, checkpoint: Checkpoint) -> None:
        chat, store = self._desk.current.idle(), self._desk.host.store
        runs, leaf = (
            await revision.changing_runs_after(store, chat.scope, checkpoint.message),
            chat.conversation.leaf,
        )
        sheet = Sheet(self, self._desk.tasks, tr("Rewind"))
        text = tr(
            "The chat, its state and its notes go back to: {}. What came after stays, as "
            "another branch."
        )
        sheet.form.items += [
            Label(text.format(checkpoint.name), wrap=True),
            Label(tr(NOT_COVERED), "muted", wrap=True),
        ]
        undo = sheet.form.switch(tr("Also undo the file changes since"), True) if runs else None

        async def go_to(message: str | None) -> None:
            await store.rewind(chat.scope, message)
            await chat.refresh()

        if await sheet.ask(partial(go_to, checkpoint.message), tr("Rewind")):
            self._intents.toasts.say(
                tr("Rewound."), (tr("Go forward again"), self._desk.tasks.slot(go_to, leaf)), 15
            )
            if undo and undo.isChecked():
                await self._intents.undo(*runs)
