"""Above the composer: what Work freely cannot do here, and the commands in the background."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QWidget

from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import limits_of_working_freely
from tillerman.tools.commands.jobs import Job
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.ui.layouts import clear, column, notice, set_collapsed
from tillerman_desktop.ui.sheets import Sheet, text_area
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import one_line, tr


class FolderBar(QFrame):
    def __init__(self, chat: ChatSession, tasks: Tasks) -> None:
        super().__init__()
        self._chat = chat
        self._tasks = tasks
        self._looking = Latest(tasks)
        self._layout = column()
        self._limits = ""
        self._looked_at: object = None
        self.setLayout(self._layout)
        self.show_jobs()

    def follow_settings(self) -> None:
        """Look at the folder again if it or the mode has changed."""
        folder = None
        if self._chat.mode == "auto":
            folder = self._chat.plan().workspace
        if folder != self._looked_at:
            self._looked_at = folder
            self._looking.start(self._look(folder))

    def follow_run(self) -> None:
        """Look at the folder again after a run, which may have removed what the notice names."""
        if self._limits and not self._chat.live and self._looked_at:
            self._looking.start(self._look(str(self._looked_at)))

    def show_jobs(self) -> None:
        clear(self._layout)
        if self._limits:
            close = Button(tr("Dismiss"), partial(self._show_limits, ""), icon="close")
            self._add(Label(self._limits, wrap=True), close.named(tr("Work freely")))
        for job in self._chat.access.jobs.running():
            name = one_line(escape_controls(job.command))
            slot = self._tasks.slot
            show = Button(tr("Output"), slot(self._show_output, job), "quiet").named(name)
            end = Button(tr("End"), slot(self._chat.access.jobs.stop, [job])).named(name)
            self._add(Elided(tr("In the background: {}").format(name)), show, end)
        set_collapsed(self, self._layout.count() == 0)

    def _add(self, text: QWidget, *buttons: Button) -> None:
        self._layout.addWidget(notice(text, *buttons))

    def _show_limits(self, text: str) -> None:
        self._limits = text
        self.show_jobs()

    async def _look(self, folder: str | None) -> None:
        limits = ""
        if folder:
            limits = await limits_of_working_freely(self._chat.host, self._chat.scope, folder)
        self._show_limits(limits)

    async def _show_output(self, job: Job) -> None:
        sheet = Sheet(self, self._tasks, one_line(escape_controls(job.command), 80), 760)
        area = text_area(tr("Output"), "", 22, mono=True)
        sheet.form.items.append(area)
        area.setReadOnly(True)

        def show() -> None:
            text = escape_controls(f"{job.latest}\n{job.ending}").strip()
            bar = area.verticalScrollBar()
            is_following = bar.value() == bar.maximum() and not area.textCursor().hasSelection()
            if is_following and text != area.toPlainText():
                area.setPlainText(text)
                bar.setValue(bar.maximum())

        timer = QTimer(sheet, interval=500)
        timer.timeout.connect(show)
        timer.start()
        show()
        await sheet.ask()
