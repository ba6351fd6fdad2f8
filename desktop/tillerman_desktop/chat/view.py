"""One chat on screen: its transcript, composer and run bar."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from tillerman.core.errors import StoreError
from tillerman.core.events import Event, RunStarted
from tillerman.host.chats.session import Changed, ChatSession
from tillerman.store.search import spellings
from tillerman.system.threads import in_thread
from tillerman_desktop.chat.attach_menu import AttachMenu
from tillerman_desktop.chat.composer_controller import ComposerController
from tillerman_desktop.chat.find_bar import FindBar
from tillerman_desktop.chat.folder_bar import FolderBar
from tillerman_desktop.chat.handlers import Handlers
from tillerman_desktop.chat.index_bar import IndexBar
from tillerman_desktop.chat.instructions_bar import InstructionsBar
from tillerman_desktop.chat.page import ChatPage
from tillerman_desktop.chat.run_bar import RunBar
from tillerman_desktop.chat.server_bar import ServerBar
from tillerman_desktop.chat.settings_bar import ChatSettingsBar
from tillerman_desktop.chat.small_model_bar import SmallModelBar
from tillerman_desktop.chat.suggestions import Suggestions
from tillerman_desktop.chat.waiting import WaitingGuide
from tillerman_desktop.chat.welcome import Welcome
from tillerman_desktop.dialogs.download_bars import DownloadBars
from tillerman_desktop.services import Services
from tillerman_desktop.transcript.actions import Edit, Undo
from tillerman_desktop.transcript.row_builder import RowBuilder
from tillerman_desktop.transcript.rows import ApprovalRow, ButtonRow, TextRow
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.ui.tasks import Latest, Work
from tillerman_desktop.ui.widgets import Slot
from tillerman_desktop.ui.words import cost_so_far, one_line, tr

NEAR_THE_TOP = 30
"""Within this many rows of the top, earlier messages are loaded."""
FRAME_SECONDS = 1 / 30
SPARING_FRAME_SECONDS = 1 / 10
"""The frame while the built-in model needs the processor."""


class ChatView(QObject):
    """Shows a `ChatSession` on a page, and owns only what is seen: rows, folds and the place."""

    updated = Signal(bool)
    """True if only the end of the chat has changed."""

    def __init__(self, chat: ChatSession, services: Services, page: ChatPage | None = None) -> None:
        self.page = page = page or ChatPage()
        super().__init__(page)
        self.chat = chat
        tasks = services.tasks.child()
        self.tasks = tasks
        self.title = ""
        self.transcript = transcript = Transcript(services.typesetter)
        transcript.shared.services = services
        self.rows = RowBuilder(chat, transcript.splice)
        self.composer = ComposerController(page.composer, chat, tasks, transcript.go_to_end)
        self.settings_bar = ChatSettingsBar(page, chat, services, tasks)
        self.attach_menu = AttachMenu(page.composer, self.composer, chat, tasks)
        self.find_bar = FindBar(chat, transcript, tasks)
        self.waiting = WaitingGuide(chat.pending, transcript)
        self.run_bar = RunBar(chat, self.waiting.go)
        self._welcome = Welcome(chat, services, tasks, page.composer.field)
        self._checking = Latest(tasks)
        self._folder_bar = FolderBar(chat, tasks)
        self._instructions_bar = InstructionsBar(chat, services, tasks)
        self._index_bar = IndexBar(chat, services, tasks)
        self._small_model_bar = SmallModelBar(chat, services, tasks, self.settings_bar)
        self.suggestions = Suggestions(page, chat, self.attach_menu, tasks)
        self._handlers = Handlers(
            chat, services, transcript, self.rows, self.settings_bar, self.composer, self.waiting
        )
        self._frame = QTimer(self, singleShot=True)
        self._drawn_at = 0.0
        self._is_open = False
        self._loading = Latest(tasks)
        self._shown_settings: object = None
        self._shown_edit: object = None
        self._shown_setup: object = None
        for widget in (transcript, self._welcome):
            page.body.addWidget(widget)
        page.above.addWidget(self.find_bar)
        page.add_bar(DownloadBars(services))
        page.add_bar(ServerBar(services))
        for bar in (self._instructions_bar, self._index_bar, self._folder_bar):
            page.add_bar(bar)
        page.add_bar(self.run_bar)
        page.add_bar(self._small_model_bar)
        page.composer.field.paged.connect(transcript.scroll_by_pages)
        page.shown.connect(self._update)
        self._frame.timeout.connect(partial(self._update, True))
        self.run_bar.ticked.connect(self._update_soon)
        transcript.arranged.connect(self._look_ahead)
        transcript.acted.connect(lambda action: tasks.spawn(self._handlers.handle(action)))
        services.theme.changed.connect(transcript.redraw)
        services.configured.connect(self._show_settings)
        services.downloads_changed.connect(self._show_settings)
        self._unsubscribe = [
            chat.subscribers.add(self._changed),
            chat.history.prepare.add(self.rows.messages.prepare),
        ]

    async def load(self, message: str = "") -> None:
        """Load the chat back to that message, or to the reader's place, and prepare its rows."""
        if messages := list(self.chat.history.conversation.messages.values()):
            await in_thread(self.rows.messages.prepare, messages)
        if message := message or self.chat.settings.place[0]:
            await self.chat.history.load_back_to(message)

    def open(self) -> None:
        """Show the chat, the first time at the reader's place."""
        was_open = self._is_open
        self._is_open = True
        place = self.chat.settings.place
        self._show_settings()
        self._update()
        if len(place) == 3 and not was_open:
            _, key, offset = place
            keys = [row.key for row in self.transcript.rows]
            if key in keys:
                self.transcript.go_to(keys.index(key), offset)

    def close(self) -> None:
        for unsubscribe in self._unsubscribe:
            unsubscribe()
        self._is_open = False
        for view in self.transcript.views.values():
            view.release()
        self.tasks.close()  # Signals still arrive until Qt deletes the page.
        self.page.deleteLater()

    def look_at_the_folder(self) -> None:
        """Follow what the user may have changed in another program."""
        self._show_settings()
        self._index_bar.follow_project(again=True)

    def keep_place(self) -> Work:
        """Note where the reader is now, and return the work that stores it."""
        chat = self.chat
        transcript = self.transcript
        place = list[object]([""])
        if not transcript.following and transcript.top < len(transcript.rows):
            row = transcript.rows[transcript.top]
            place = [row.message, row.key, transcript.offset]

        async def keep() -> None:
            if chat.stored.exists and place != list(chat.settings.place):
                await chat.stored.save(replace(chat.settings, place=place))

        return keep()

    def seek(self, id: str, words: str) -> None:
        """Scroll to a message, and mark the words in it."""
        transcript = self.transcript
        message = self.chat.history.conversation.messages.get(id)
        sought = transcript.sought = (*spellings(message.text if message else "", words.split()),)
        if message and not any(row.message == id for row in transcript.rows):  # It is folded away.
            lines = (row for row in transcript.rows if row.key.endswith("/group"))
            known = self.chat.history.conversation.messages
            for row in [r for r in lines if known[r.message].created <= message.created][-1:]:
                self.rows.toggle(row.key)
        rows = [(at, row) for at, row in enumerate(transcript.rows) if row.message == id]
        texts = ((at, row.fragment.source.lower()) for at, row in rows if isinstance(row, TextRow))
        if rows:
            found = (at for at, text in texts if sought and sought[0] in text)
            transcript.reveal(next(found, rows[0][0]))

    def escape(self) -> bool:
        """Stop the run, else close the find bar, else end an edit. False if there was none."""
        if self.chat.live:
            self.chat.stop()
        elif self.find_bar.isVisible():
            self.find_bar.dismiss()
        elif self.chat.drafts.editing:
            self.chat.drafts.close_edit()
        else:
            return False
        return True

    def latest_buttons(self) -> Iterator[tuple[str, Slot]]:
        """The buttons of the latest turn, from the last one up. An approval's are never given."""
        seen = set()
        for row in reversed(self.transcript.rows):
            if isinstance(row, ApprovalRow):
                continue
            for button in row.buttons if isinstance(row, ButtonRow) else ():
                if button.action and button.label not in seen:
                    seen.add(button.label)
                    yield button.label, partial(self.transcript.acted.emit, button.action)
                if isinstance(button.action, Edit):
                    if seen.isdisjoint((tr("Undo"), tr("Redo"))):
                        yield from self._earlier_undo()
                    return

    def _earlier_undo(self) -> Iterator[tuple[str, Slot]]:
        rows = (row for row in reversed(self.transcript.rows) if isinstance(row, ButtonRow))
        for action in (button.action for row in rows for button in row.buttons):
            if isinstance(action, Undo):
                title = tr("Undo the last change to files")
                if action.redo:
                    title = tr("Redo the last change to files")
                yield title, partial(self.transcript.acted.emit, action)
                return

    def _changed(self, change: Event | Changed) -> None:
        if change is Changed.HISTORY:
            edit = self.chat.drafts.editing
            branch = self.chat.history.conversation.branch
            if edit and all(message.id != edit.replaces for message in branch()):
                self.chat.drafts.abandon_edit()
            self._update()
        elif isinstance(change, RunStarted) and change.parent is None:
            self.rows.footer.dismissed.discard(f"{change.run}/notice")
        elif change is Changed.JOBS:
            self._folder_bar.show_jobs()
        elif change is Changed.INSTRUCTIONS:
            self.settings_bar.show()
            self._instructions_bar.refresh()
        elif change is Changed.SETTINGS:
            if self._settings_in_sight() != self._shown_settings:
                self.composer.complain("")  # What it refused may go now.
                self._show_settings()
        else:
            if change is Changed.RUN:
                self._folder_bar.follow_run()
                self._instructions_bar.refresh()
            if change in (Changed.DRAFT, Changed.RUN):
                self.composer.show()
                edit = self.chat.drafts.editing
                shown = edit and (edit.replaces, edit.attached)
                if shown != self._shown_edit:
                    self._shown_edit = shown
                    self._update()
            if self.chat.live or self.chat.drafts.held or self.rows.shows_held:
                self._update_soon()

    def _update_soon(self) -> None:
        """However fast events come, the rows are built once a frame."""
        if not self._frame.isActive():
            is_local = any(engine.users for engine in self.chat.host.local.engines.values())
            due = self._drawn_at + (SPARING_FRAME_SECONDS if is_local else FRAME_SECONDS)
            self._frame.start(max(round(1000 * (due - time.monotonic())), 0))

    def _update(self, only_at_the_end: bool = False) -> None:
        if not (self._is_open and self.page.isVisible()):
            return
        history = self.chat.history
        header = self.page.header
        self.run_bar.refresh()
        self.rows.update(only_at_the_end)
        self.waiting.show_what_is_new()
        self.page.body.setCurrentWidget(self.transcript if self.transcript.rows else self._welcome)
        first = [] if self.chat.stored.title else history.conversation.branch()[:1]
        self.title = one_line(first[0].text if first else self.chat.stored.title, 80)
        header.title.setText(self.title or tr("New chat"))
        if not only_at_the_end or (history.run and history.run.cost):
            is_unpriced = any(run.unpriced for run in history.conversation.runs.values())
            is_free = not (history.cost or is_unpriced)
            header.cost.setText("" if is_free else cost_so_far(history.cost, is_unpriced))
        self.updated.emit(only_at_the_end)
        self._drawn_at = time.monotonic()

    def _settings_in_sight(self) -> object:
        return self.chat.flags, replace(self.chat.settings, draft="", attached=(), place=())

    def _show_settings(self) -> None:
        if self._is_open:
            self._shown_settings = self._settings_in_sight()
            self.settings_bar.show()
            self._folder_bar.follow_settings()
            self._small_model_bar.refresh()
            self._checking.start(self._check_plan())

    async def _check_plan(self) -> None:
        plan = self.chat.plan()
        setup = (
            plan.label,
            self.chat.host.settings.now.providers,
            self.chat.host.settings.now.models,
        )
        if self._shown_setup not in (None, setup) and (run := self.chat.history.run) and run.error:
            self.rows.footer.dismissed.add(f"{run.id}/notice")  # Its cause may be mended.
        self._shown_setup = setup
        with suppress(StoreError):  # Sending says what is wrong with the store.
            await self.chat.read_instructions()
        self._index_bar.follow_project()
        problem = await in_thread(plan.problem)
        self._welcome.refresh(bool(plan.label) and not (problem and problem.kind == "model"))
        self.rows.footer.problem = problem if self.chat.stored.exists else None
        self._update()

    def _look_ahead(self) -> None:
        is_wanted = self.transcript.top < NEAR_THE_TOP and self.chat.history.has_earlier
        if is_wanted and not self._loading.is_running:
            self._loading.start(self.chat.history.load_earlier())
