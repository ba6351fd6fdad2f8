"""The message that is being written: its text, its attachments, and sending it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog

from tillerman import documents
from tillerman.errors import ConfigError, ProviderError, TillermanError
from tillerman.messages import Document, Image, Message
from tillerman.providers.protocol import describe
from tillerman.stages.budget import part_tokens
from tillerman.threads import in_thread
from tillerman_desktop.chat.composer import Composer
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.model.drafts import Draft
from tillerman_desktop.model.open_chat import OpenChat
from tillerman_desktop.ui.layouts import clear, frame, row
from tillerman_desktop.ui.sheets import choose_paths
from tillerman_desktop.ui.widgets import Action, Button, Elided, Label
from tillerman_desktop.ui.words import as_tip, tokens, tr

MOST_ATTACHMENTS = 20
CHIP_WIDTH = 240
LONGEST_SIDE = 2000
"""A picture that is too large to send is scaled to this."""


class Drafting:
    def __init__(self, composer: Composer, desk: Desk, sent: Action) -> None:
        self._composer, self._field, self._desk, self._sent = composer, composer.field, desk, sent
        self._shown: object = None
        self._problem = ""
        self._reading: set[asyncio.Task[object]] = set()
        self._keeping = QTimer(composer, singleShot=True, interval=700)
        self._keeping.timeout.connect(lambda: desk.tasks.spawn(desk.keep_draft(desk.current)))
        self._field.textChanged.connect(self._typed)
        self._field.entered.connect(desk.tasks.slot(self.send))
        self._field.given.connect(self.attach)
        composer.attach.clicked.connect(desk.tasks.slot(self.choose_files))
        desk.switched.connect(lambda: self._complain(""))
        desk.changed.connect(lambda only_at_the_end: None if only_at_the_end else self._show())

    async def choose_files(self) -> None:
        for path in await choose_paths(
            self._composer, tr("Attach files"), QFileDialog.FileMode.ExistingFiles
        ):
            self.attach(path)

    def attach(self, given: Path | QImage | str) -> None:
        task = self._desk.tasks.spawn(self._attach(self._desk.current, given, set(self._reading)))
        self._reading.add(task)
        task.add_done_callback(self._reading.discard)

    def edit(self, message: Message) -> None:
        chat = self._desk.current
        chat.set_aside = chat.set_aside or chat.draft
        self._set(chat, replace(Draft.of(message), replaces=message.id))
        self._field.setFocus()

    def stop_editing(self) -> bool:
        chat = self._desk.current
        if was_editing := chat.draft.replaces is not None:
            self._set(chat, chat.set_aside or Draft())
            chat.set_aside = None
        return was_editing

    async def send(self) -> None:
        chat = self._desk.current
        if self._reading:
            await asyncio.wait(self._reading)
            if self._problem:
                return
        if not (draft := chat.draft).parts:
            return
        self._problem = ""
        self._set(chat, chat.set_aside or Draft())
        chat.set_aside = None
        self._sent()
        try:
            await chat.send(draft, partial(_check, chat, draft.attached))
        except TillermanError as error:
            if chat is not self._desk.current:
                raise
            self._complain(str(error))
        finally:
            self._show()

    async def _attach(
        self, chat: OpenChat, given: Path | QImage | str, earlier: set[asyncio.Task[object]]
    ) -> None:
        if earlier:
            await asyncio.wait(earlier)
        try:
            if len(chat.draft.attached) >= MOST_ATTACHMENTS:
                raise ConfigError(
                    tr("A message takes {} attachments at most.").format(MOST_ATTACHMENTS)
                )
            part = await in_thread(_read, given)
            await _check(chat, (*chat.draft.attached, part))
        except ConfigError as error:
            self._complain(str(error))
        else:
            self._set(chat, replace(chat.draft, attached=(*chat.draft.attached, part)))

    def _typed(self) -> None:
        chat = self._desk.current
        chat.draft = replace(chat.draft, text=self._field.toPlainText())
        self._keeping.start()

    def _set(self, chat: OpenChat, draft: Draft) -> None:
        chat.draft = draft
        self._show()

    def _complain(self, problem: str) -> None:
        self._problem = problem
        self._show()

    def _detach(self, position: int) -> None:
        chat = self._desk.current
        attached = chat.draft.attached
        self._set(
            chat, replace(chat.draft, attached=attached[:position] + attached[position + 1 :])
        )

    def _show(self) -> None:
        chat, extras = self._desk.current, self._composer.extras
        if (draft := chat.draft).text != self._field.toPlainText():
            self._field.set_text(draft.text)
        if (shown := (draft.attached, draft.replaces, self._problem)) == self._shown:
            return
        self._shown = shown
        clear(extras)

        def strip(label: Label, name: str, close: Action, role: str) -> None:
            extras.addWidget(
                frame(
                    line := row(label, Button(name, close, icon="close"), margins=(10, 2, 2, 2)),
                    role,
                )
            )
            line.setStretch(0, 1)

        if self._problem:
            strip(
                Label(self._problem[:1500], wrap=True),
                tr("Dismiss"),
                partial(self._complain, ""),
                "failure",
            )
        if draft.replaces:
            text = tr("Sending this makes a new branch. What tools have done stays done.")
            strip(Label(text, wrap=True), tr("Stop editing"), self.stop_editing, "ask")
        abreast = max(2, self._composer.width() // CHIP_WIDTH)
        for start in range(0, len(draft.attached), abreast):
            chips = []
            for position, part in enumerate(draft.attached[start : start + abreast], start):
                remove = Button(
                    tr("Remove {}").format(part.name), partial(self._detach, position), icon="close"
                )
                cost = Label(tokens(part_tokens(part)), "muted")
                (name := Elided(part.name)).setToolTip(as_tip(part.name))
                chips.append(
                    frame(row(name, cost, remove, margins=(10, 0, 0, 0), spacing=6), "info")
                )
            extras.addLayout(row(*chips, None, spacing=4))


def _read(given: Path | QImage | str) -> Document | Image:
    if isinstance(given, str):
        return Document(tr("Pasted text"), given)
    if isinstance(given, QImage):
        return documents.parse(_encoded(given), tr("Pasted image"))
    return documents.load(given)


def _encoded(image: QImage) -> bytes:
    if max(image.width(), image.height()) > LONGEST_SIDE:
        image = image.scaled(
            LONGEST_SIDE,
            LONGEST_SIDE,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
    for form in ("PNG", "JPEG"):
        image.save(buffer := QBuffer(), form)  # type: ignore[call-overload]
        if buffer.size() <= documents.MAX_IMAGE_BYTES:
            break
    return bytes(buffer.data().data())


async def _check(chat: OpenChat, parts: tuple[Document | Image, ...]) -> None:
    """What is not known about the model is left for the run to find out."""
    if not (parts and (choice := chat.chat.choice()).label):
        return
    with suppress(ProviderError, TimeoutError):
        async with asyncio.timeout(5):
            info = await describe(await chat.chat.host.providers.get(choice))
        if info.images is False and (
            image := next((p for p in parts if isinstance(p, Image)), None)
        ):
            raise ConfigError(
                tr("{} cannot see images such as {}. Choose another model.").format(
                    choice.model, image.name
                )
            )
        if info.context_window and (size := sum(map(part_tokens, parts))) > info.context_window:
            text = tr(
                "With {}, the attachments take about {:,} tokens, and the model's context "
                "holds {:,}."
            )
            raise ConfigError(text.format(parts[-1].name, size, info.context_window))
