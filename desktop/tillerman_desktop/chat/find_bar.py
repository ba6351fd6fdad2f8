"""Find in the open chat."""

import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from tillerman.core import markdown
from tillerman.host.chats.session import ChatSession
from tillerman.system.threads import in_thread
from tillerman_desktop.transcript.rows import Row, TextRow
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.ui.layouts import centred, frame, row
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.widgets import Button, Label, is_enter, line_edit
from tillerman_desktop.ui.words import tr


class FindBar(QFrame):
    def __init__(self, chat: ChatSession, transcript: Transcript, tasks: Tasks) -> None:
        super().__init__()
        self._chat = chat
        self._transcript = transcript
        self._search = Latest(tasks)
        self.field = line_edit(tr("Find in this chat"), placeholder=tr("Find in this chat"))
        self.field.textChanged.connect(lambda: self._step(0))
        self.count = Label("", "muted")
        earlier = Button(tr("Previous match"), lambda: self._step(-1), icon="up")
        later = Button(tr("Next match"), lambda: self._step(1), icon="down")
        close = Button(tr("Close the search"), self.dismiss, icon="close")
        line = frame(row(self.field, 4, self.count, earlier, later, close, spacing=2))
        self.setLayout(centred(line, (16, 0, 16, 8)))
        self.hide()

    def open(self) -> None:
        self.show()
        self.field.setFocus()
        self.field.selectAll()
        self._step(0)

    def dismiss(self) -> None:
        self._search.cancel()
        self._transcript.sought = ()
        self._transcript.show_marks()
        self._transcript.setFocus()
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        elif is_enter(event) and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._step(-1)
        elif is_enter(event):
            self._step(1)
        else:
            event.ignore()

    def _step(self, by: int) -> None:
        self._search.start(self._find(self.field.text(), by))

    async def _find(self, words: str, by: int) -> None:
        transcript = self._transcript
        hits = dict[tuple[str, int], int]()
        if words:
            await self._chat.history.load_back_to(None)
            hits = await in_thread(_hits, list(transcript.rows), words.lower())
        order = list(hits)
        at = -1
        if transcript.hit in hits:
            at = order.index(transcript.hit) + by
        transcript.sought = (words,)
        transcript.hit = None
        if order:
            at %= len(order)
            transcript.hit = order[at]
        if words:
            self.count.setText(tr("{} of {}").format(at + 1, len(order)))
        else:
            self.count.setText("")
        if order:
            _, occurrence = order[at]
            transcript.reveal(hits[order[at]], occurrence)
        transcript.show_marks()


def _hits(rows: list[Row], wanted: str) -> dict[tuple[str, int], int]:
    """Map each match, as its row's key and its number in that row, to the row's position."""
    hits = {}
    pieces = re.findall(r"[^\W_]+", wanted)
    for position, each in enumerate(rows):
        if isinstance(each, TextRow) and all(p in each.fragment.source.lower() for p in pieces):
            text = each.fragment.body or each.fragment.source
            if each.fragment.kind in ("prose", "table") and re.search(r"[*_~`\\&\[]", text):
                text = markdown.visible(text)
            for occurrence in range(text.lower().count(wanted)):
                hits[each.key, occurrence] = position
    return hits
