"""What the buttons in the transcript do. Each method is the verb of an `Intent`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QSize

from tillerman.host import revision
from tillerman.host.chat import Verdict
from tillerman.messages import Document, Message, final_text
from tillerman.tools.changes import NOT_COVERED
from tillerman_desktop.chat.choices import Choices
from tillerman_desktop.chat.drafting import Drafting
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.model.drafts import Draft
from tillerman_desktop.model.open_chat import OpenChat
from tillerman_desktop.settings.providers import edit_provider
from tillerman_desktop.transcript.control_views import picture
from tillerman_desktop.transcript.rows import AttachmentRow, TextRow
from tillerman_desktop.transcript.transcript import Transcript, code_of
from tillerman_desktop.ui.sheets import Sheet, show_text
from tillerman_desktop.ui.toasts import Toasts
from tillerman_desktop.ui.widgets import Label, copy
from tillerman_desktop.ui.words import tr


@dataclass
class Intents:
    desk: Desk
    transcript: Transcript
    drafting: Drafting
    choices: Choices
    toasts: Toasts
    open_files: Callable[[str], object]
    typed: str = ""
    """What stood beside the button."""

    @property
    def _chat(self) -> OpenChat:
        return self.desk.current

    async def allow(self, key: str) -> None:
        self._answer(key, Verdict(True))

    async def always(self, key: str) -> None:
        self._answer(key, Verdict(True, always=True))

    async def deny(self, key: str) -> None:
        self._answer(key, Verdict(False, reason=self.typed))

    async def cancel(self, key: str) -> None:
        if self._chat.activity and self._chat.activity.handle:
            self._chat.activity.handle.cancel(key)

    async def resume(self, _: str = "") -> None:
        self.transcript.go_to_end()
        await self._chat.start()

    async def regenerate(self, request: str) -> None:
        chat = self._chat
        await chat.halt()
        self.transcript.go_to_end()
        await chat.start(again=request)

    async def regenerate_with(self, request: str) -> None:
        await self.choices.choose_model(lambda: self.regenerate(request))

    async def choose_model(self, _: str) -> None:
        await self.choices.choose_model(self.resume)

    async def add_key(self, _: str) -> None:
        choice = self._chat.chat.choice()
        entry = self.desk.host.providers.entry(choice.provider, choice.base_url)
        if await edit_provider(
            self.transcript, self.desk, replace(entry, model=entry.model or choice.model)
        ):
            await self.resume()

    async def refresh(self, _: str) -> None:
        await self.desk.refresh()

    async def edit(self, message: str) -> None:
        self.drafting.edit(self._chat.conversation.messages[message])

    async def withdraw(self, queued: str) -> None:
        chat = self._chat
        message = Message("user", chat.conversation.queued[queued].parts)
        if not (
            chat.activity and chat.activity.handle and await chat.activity.handle.withdraw(queued)
        ):
            await revision.withdraw(self.desk.host.store, chat.scope, queued)
        chat.give_back(Draft.of(message))
        await chat.refresh()

    async def show_version(self, message: str) -> None:
        chat = self._chat.idle()
        transcript = self.transcript
        transcript.following = False
        await revision.show_branch_of(self.desk.host.store, chat.scope, message)
        await chat.refresh()
        await chat.load_back_to(message)
        if not any(view.row.message == message for view in transcript.views.values()):
            self.desk.sought.emit(message, "")

    async def pin(self, id: str) -> None:
        chat = self._chat.idle()
        message = chat.conversation.messages[id]
        await revision.pin(self.desk.host.store, chat.scope, message, not message.pinned)
        chat.conversation.apply([replace(message, pinned=not message.pinned)])
        await chat.refresh()

    async def undo(self, *runs: str, redo: bool = False) -> None:
        chat = self._chat.idle()
        reversal = await revision.undo(self.desk.host.store, chat.scope, runs, redo)
        for change in reversal.changed:
            chat.changed_files[change.run] = chat.changed_files.get(change.run, {}) | {
                change.path: change.undone
            }
        await chat.refresh()
        if reversal.left:
            text = tr("These have changed since, and were left as they are: {}.")
            self.toasts.complain(text.format(", ".join(reversal.left)))
        if reversal.changed:
            self.toasts.say(
                tr("The changes are back.") if redo else f"{tr('Undone.')} {tr(NOT_COVERED)}"
            )

    async def redo(self, run: str) -> None:
        await self.undo(run, redo=True)

    async def show_files(self, run: str) -> None:
        self.open_files(run)

    async def copy(self, message: str) -> None:
        conversation = self._chat.conversation
        self._copy(final_text(conversation.thread(message)) or conversation.messages[message].text)

    async def copy_code(self, block: str) -> None:
        self._copy(
            "".join(
                code_of(row)
                for row in self.transcript.rows
                if isinstance(row, TextRow) and row.block == block
            )
        )

    async def show_attachment(self, key: str) -> None:
        part = next(
            row.part
            for row in self.transcript.rows
            if isinstance(row, AttachmentRow) and row.key == key
        )
        if isinstance(part, Document):
            await show_text(self.transcript, self.desk.tasks, part.name, part.text)
            return
        sheet, shown = (
            Sheet(self.transcript, self.desk.tasks, part.name or tr("Image"), 760),
            Label(),
        )
        shown.setPixmap(
            picture(
                part, self.transcript.window().size().boundedTo(QSize(800, 800)) - QSize(100, 200)
            )
        )
        sheet.form.items.append(shown)
        await sheet.ask()

    async def go_to_start(self, _: str) -> None:
        await self._chat.load_back_to(None)
        self.transcript.go_to(0)

    def _answer(self, key: str, verdict: Verdict) -> None:
        if self._chat.activity:
            self._chat.activity.answer(key, verdict)

    def _copy(self, text: str) -> None:
        copy(text)
        self.toasts.say(tr("Copied."), seconds=1.5)
