"""The message that is being written: its text, its attachments, and sending it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog

from tillerman.core.errors import ConfigError, ProviderError, TillermanError
from tillerman.core.messages import Document, Image
from tillerman.documents import loading
from tillerman.documents.readers import ocr
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.flags import MOST_ATTACHMENTS
from tillerman.host.chats.session import ChatSession
from tillerman.providers.protocol import describe
from tillerman.stages.budget import part_tokens
from tillerman.system.cancellation import CancellationToken, Cancelled
from tillerman.system.threads import import_in_thread, in_thread
from tillerman_desktop.chat.attachment_chip import AttachmentChip, Thumbnails
from tillerman_desktop.chat.composer import Composer
from tillerman_desktop.transcript.call_text import hidden_text, left_out_text
from tillerman_desktop.ui.layouts import clear, frame, row
from tillerman_desktop.ui.sheets import choose_paths
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.widgets import Button, Label, Slot
from tillerman_desktop.ui.words import tr

WARM_SECONDS = 1
CHIP_WIDTH = 240
Attachable = Path | QImage | str | Document | Image


class ComposerController:
    """Keeps a composer and a chat's draft in step. Text that is already typed joins the draft."""

    def __init__(self, composer: Composer, chat: ChatSession, tasks: Tasks, sent: Slot) -> None:
        self._composer = composer
        self._field = composer.field
        self._sent = sent
        self._chat = chat
        self._drafts = chat.drafts
        self._tasks = tasks
        self._shown: object = None
        self._problem = ""
        self._being_read = ""
        self._reader = CancellationToken()
        self._warming = Latest(tasks)
        self._thumbnails = Thumbnails(tasks)
        self._has_typed = False
        self._reading: set[asyncio.Task[object]] = set()
        self.was_entered = composer.entered_early and not chat.drafts.current.parts
        """True if Enter was pressed at launch, unless that would also send a saved draft."""
        typed = self._field.toPlainText()
        if typed:
            chat.drafts.set(chat.drafts.current.before(Draft(typed)))
        self.show()
        self._field.textChanged.connect(self._typed)
        self._field.entered.connect(tasks.slot(self.send))
        self._field.given.connect(self.attach)
        self._field.recalled.connect(self._recall)

    async def choose_files(self) -> None:
        mode = QFileDialog.FileMode.ExistingFiles
        folder = self._chat.plan().workspace
        for path in await choose_paths(self._composer, tr("Attach files"), mode, start=folder):
            self.attach(path)

    def attach(self, given: Attachable) -> None:
        task = self._tasks.spawn(self._attach(given, set(self._reading)))
        self._reading.add(task)
        task.add_done_callback(self._reading.discard)

    async def send(self) -> None:
        if self._reading:
            await asyncio.wait(self._reading)
            if self._problem:
                return
        if not self._drafts.current.parts:
            return
        draft = self._drafts.current
        self._drafts.hold(draft)
        self._drafts.set(Draft())
        await self.submit(draft)

    async def submit(self, draft: Draft) -> None:
        """Send a new or an edited message, and show why if it is refused."""
        self.complain("")
        self._sent()
        try:
            await self._chat.send(draft, partial(_check, self._chat, draft.attached))
        except TillermanError as error:
            if not self._composer.isVisible():
                raise
            self.complain(str(error))

    async def _attach(self, given: Attachable, earlier: set[asyncio.Task[object]]) -> None:
        if earlier:
            await asyncio.wait(earlier)
        token = self._reader = CancellationToken()
        try:
            if len(self._drafts.current.attached) >= MOST_ATTACHMENTS:
                text = tr("A message takes {} attachments at most.")
                raise ConfigError(text.format(MOST_ATTACHMENTS))
            self._being_read = given.name if isinstance(given, Path) else ""
            self.show()
            with token.interrupts():
                part = await in_thread(_read, given, token)
            await _check(self._chat, (*self._drafts.current.attached, part))
        except ConfigError as error:
            self.complain(str(error))
        except Cancelled:
            self.complain(tr("{} was not attached.").format(self._being_read))
        else:
            draft = self._drafts.current
            self._drafts.set(replace(draft, attached=(*draft.attached, part)))
        finally:
            token.cancel()
            self._being_read = ""
        self.show()

    def _recall(self) -> None:
        for message in reversed(self._chat.history.conversation.branch()):
            if message.role == "user" and message.via != "loop" and message.text:
                self._field.set_text(message.text)
                return

    def _typed(self) -> None:
        text = self._field.toPlainText()
        if text != self._drafts.current.text:
            self._drafts.set(replace(self._drafts.current, text=text))
            self._has_typed = self._chat.plan().label.startswith("local/")
            if self._has_typed and not self._warming.is_running:
                self._warming.start(self._warm_up())
        if not text:
            self._warming.cancel()

    async def _warm_up(self) -> None:
        """Have a built-in model read the draft, and keep up with the typing."""
        while self._has_typed:
            self._has_typed = False
            await import_in_thread("tillerman.host.chats.inspection")
            from tillerman.host.chats.inspection import warm_up

            await warm_up(self._chat, self._field.toPlainText())
            await asyncio.sleep(WARM_SECONDS)

    def complain(self, problem: str) -> None:
        """Show why the message cannot be sent, or with "" clear that."""
        self._problem = problem
        self.show()

    def _detach(self, position: int) -> None:
        draft = self._drafts.current
        kept = draft.attached
        self._drafts.set(replace(draft, attached=kept[:position] + kept[position + 1 :]))

    def show(self) -> None:
        draft = self._drafts.current
        extras = self._composer.extras
        if draft.text != self._field.toPlainText():
            self._field.set_text(draft.text)
        if self._chat.live and not draft.parts:
            self._composer.offer_stop(self._chat.stop)
        else:
            self._composer.offer_stop(None)
        is_asked = bool(self._chat.pending.approvals and draft.parts)
        shown = (draft.attached, is_asked, self._problem, self._being_read)
        if shown == self._shown:
            return
        self._shown = shown
        clear(extras)
        self._thumbnails.keep_only(draft.attached)

        def strip(text: str, name: str, close: Slot, role: str) -> None:
            button = Button(name, close, icon="close")
            line = row(Label(text, wrap=True), button, margins=(10, 2, 2, 2))
            line.setStretch(0, 1)
            extras.addWidget(frame(line, role))

        if self._problem:
            strip(self._problem[:1500], tr("Dismiss"), partial(self.complain, ""), "failure")
        name = self._being_read
        if name:
            strip(tr("Reading {}…").format(name), tr("Stop reading"), self._reader.cancel, "info")
        if is_asked:
            text = tr("Sending this denies the request above, with your message as the reason.")
            extras.addWidget(frame(row(Label(text, wrap=True), margins=(8, 4, 8, 4)), "info"))
        chips = [
            AttachmentChip(part, partial(self._detach, position), self._thumbnails)
            for position, part in enumerate(draft.attached)
        ]
        abreast = max(2, self._composer.width() // CHIP_WIDTH)
        for start in range(0, len(chips), abreast):
            extras.addLayout(row(*chips[start : start + abreast], None, spacing=4))
        for part in draft.attached:
            if isinstance(part, Document) and part.hidden:
                extras.addWidget(Label(hidden_text(part), wrap=True))
            if isinstance(part, Document) and part.left_out:
                extras.addWidget(Label(left_out_text(part), "muted", wrap=True))


def _read(given: Attachable, token: CancellationToken) -> Document | Image:
    if isinstance(given, str):
        return Document(tr("Pasted text"), given)
    if isinstance(given, QImage):
        return loading.parse(_encoded(given), tr("Pasted image"), token)
    if isinstance(given, Path):
        return loading.load(given, token)
    return given


def _encoded(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


async def _check(chat: ChatSession, parts: tuple[Document | Image, ...]) -> None:
    """Refuse attachments that the model is known not to take."""
    if not parts:
        return
    plan = chat.plan()
    if not plan.label:
        return
    with suppress(ProviderError, TimeoutError):
        async with asyncio.timeout(5):
            info = await describe(await chat.host.providers.get(plan.model()))
        images = [part.name for part in parts if isinstance(part, Image)]
        if info.images is False and images and not await in_thread(ocr.is_installed):
            text = tr("{} cannot see images such as {}. Choose another model. {}.")
            raise ConfigError(text.format(plan.model().model, images[0], ocr.how_to_get()))
        if not info.context_window:
            return
        size = sum(map(part_tokens, parts))
        if size > info.context_window:
            text = tr("With {}, the attachments take about {:,} tokens. The context holds {:,}.")
            raise ConfigError(text.format(parts[-1].name, size, info.context_window))
