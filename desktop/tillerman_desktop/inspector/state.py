"""The agent's notes, the three kinds of state, and the checkpoints."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.core.messages import StateChange
from tillerman.core.records import Checkpoint
from tillerman.core.state import NOTES, is_private, net_change
from tillerman.host.chats import edits
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import OUTSIDE
from tillerman_desktop.chat.undoing import undo
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import Item, Scrolled, row
from tillerman_desktop.ui.sheets import Sheet, text_area
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import one_line, tr

MOST_CHECKPOINTS = 60
Save = Callable[[StateChange], Awaitable[None]]


class StateTab(Scrolled):
    def __init__(self, services: Services) -> None:
        super().__init__((16, 8, 16, 16))
        self._services = services
        self._tasks = services.tasks
        self._toasts = services.toasts

    async def refresh(self, chat: ChatSession) -> None:
        store = chat.host.store
        app = chat.scope.app
        user = chat.scope.user
        whole = await chat.history.whole()
        own = net_change(whole.branch()).values
        if notes := str(own.get(NOTES, "")):
            shown = Label(notes, wrap=True)
        else:
            shown = Label(tr("The agent has made no notes."), "muted", wrap=True)
        items: list[Item] = [Label(tr("Notes"), "strong"), shown]
        users = await store.load_user_state(app, user)
        apps = await store.load_app_state(app)
        for section in (
            (tr("State of this chat"), own, partial(store.change_session_state, chat.scope)),
            (tr("State of this user"), users, partial(store.change_user_state, app, user)),
            (tr("State of the app"), apps, partial(store.change_app_state, app)),
        ):
            items += self._section(chat, *section)
        items += [8, Label(tr("Checkpoints"), "strong")]
        checkpoints = sorted(whole.checkpoints.values(), key=lambda each: -each.created)
        for each in checkpoints[:MOST_CHECKPOINTS]:
            button = Button(tr("Rewind"), self._tasks.slot(self._rewind, chat, each), "quiet")
            items.append(row(Elided(each.name), button.named(each.name)))
        if not checkpoints:
            items.append(Label(tr("One is taken at each turn."), "muted"))
        self.show_items(*items)

    def _section(
        self, chat: ChatSession, title: str, state: dict[str, Any], save: Save
    ) -> list[Item]:
        shown = {key: value for key, value in state.items() if not is_private(key)}
        edit = Button(tr("Edit"), self._tasks.slot(self._edit, chat, title, shown, save), "quiet")
        lines = []
        for key, value in list(shown.items())[:20]:
            lines.append(one_line(f"{key}: {json.dumps(value, ensure_ascii=False)}"))
        text = Label("\n".join(lines) or tr("Empty"), "muted", wrap=True)
        return [4, row(Label(title, "strong"), None, edit.named(title)), text]

    async def _edit(self, chat: ChatSession, title: str, state: dict[str, Any], save: Save) -> None:
        sheet = Sheet(self, self._tasks, title)
        text = json.dumps(state, indent=2, ensure_ascii=False)
        area = sheet.form.add(text_area(tr("As a JSON object"), text, 14, mono=True))

        async def store() -> None:
            try:
                values = dict(json.loads(area.toPlainText().strip() or "{}").items())
                json.dumps(values, allow_nan=False)
            except (ValueError, AttributeError, RecursionError) as error:
                raise ConfigError(tr("This is not a JSON object: {}.").format(error)) from error
            await save(StateChange(values, tuple(state.keys() - values.keys())))
            await chat.refresh()

        await sheet.ask(store)

    async def _rewind(self, chat: ChatSession, checkpoint: Checkpoint) -> None:
        chat.require_idle()
        runs = await edits.changing_runs_after(chat, checkpoint.message)
        forward = self._tasks.slot(edits.rewind, chat, chat.history.conversation.leaf)
        sheet = Sheet(self, self._tasks, tr("Rewind"))
        text = tr("The chat, its state and its notes go back to: {}. The rest stays as a branch.")
        sheet.form.items.append(Label(text.format(checkpoint.name), wrap=True))
        sheet.form.items.append(Label(tr(OUTSIDE), "muted", wrap=True))
        also = None
        if runs:
            also = sheet.form.switch(tr("Also undo the file changes since"), True)
        if await sheet.ask(partial(edits.rewind, chat, checkpoint.message), tr("Rewind")):
            self._toasts.say(tr("Rewound."), (tr("Go forward again"), forward), 15)
            if also and also.isChecked():
                await undo(self, self._services, chat, runs)
