"""Opens a bare window or ours, types at once, and prints when that and each key was painted."""

import json
import sys
import time

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QPlainTextEdit


class Typist(QObject):
    def __init__(self, field, is_ready):
        super().__init__(field)
        self.field, self.is_ready, self.typed, self.delays, self.times = (
            field,
            is_ready,
            None,
            [],
            {},
        )
        field.viewport().installEventFilter(self)
        self.type()

    def type(self):
        self.typed = time.time(), len(self.field.toPlainText())
        QApplication.postEvent(
            self.field, QKeyEvent(QEvent.Type.KeyPress, 0, Qt.KeyboardModifier.NoModifier, "a")
        )

    def eventFilter(self, watched, event):
        if (
            event.type() == QEvent.Type.Paint
            and self.typed
            and len(self.field.toPlainText()) > self.typed[1]
        ):
            QTimer.singleShot(0, self, lambda began=self.typed[0]: self.painted(began))
            self.typed = None
        return False

    def painted(self, began):
        self.times.setdefault("typing", time.time())
        if self.is_ready():
            self.times.setdefault("ready", time.time())
            self.delays.append(time.time() - began)
        if len(self.delays) < 41:
            QTimer.singleShot(10, self, self.type)
        else:
            print(json.dumps(self.times | {"key": sorted(self.delays)[20]}), flush=True)


if (which := sys.argv.pop()) == "bare":
    application, field = QApplication([]), QPlainTextEdit()
    field.resize(1120, 760)
    field.show()
    Typist(field, lambda: True)
    application.exec()
else:
    from tillerman_desktop import main
    from tillerman_desktop.app import application

    async def start(app, usual=application.App.start):
        Typist(app.window.page.composer.field, lambda: app.window.sidebar.list.entries)
        await usual(app)

    async def reopen(app, usual=application.App.start):
        """What is typed earlier would start a new chat."""
        await usual(app)
        assert app.wiring.view.chat.history.conversation.messages
        Typist(app.window.page.composer.field, lambda: True)

    application.App.start = reopen if which == "last" else start
    main.main()
