"""The files that the turns of this branch have changed, with their diffs."""

from tillerman.errors import ConfigError
from tillerman.host.chats.session import ChatSession
from tillerman.messages import turns
from tillerman.records import FileChange
from tillerman.threads import in_thread
from tillerman.tools.changes import NOT_COVERED, describe
from tillerman_desktop.chat.handlers import undo
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.text.fragments import Fragment, split
from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.rows import ButtonRow, CollapsibleRow, Row, text_rows
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.transcript.turn_footer import files_row
from tillerman_desktop.ui.words import one_line, tr


class FilesTab(Transcript):
    def __init__(self, services: Services) -> None:
        super().__init__(services.typesetter)
        self.wanted = ""
        """The run whose diffs are open. By default, the latest."""
        self._services = services
        self.setAccessibleName(tr("Changed files"))
        self.acted.connect(self._act)
        services.theme.changed.connect(self.redraw)

    async def refresh(self, chat: ChatSession) -> None:
        conversation, changed = chat.history.conversation, chat.history.changed_files
        self._chat, records = chat, map(conversation.run_of, turns(conversation.branch())[::-1])
        runs = [run.id for run in records if run and changed.get(run.id)]
        shown, rows = self.wanted or next(iter(runs), ""), list[Row]()
        for run in runs:
            title = one_line(conversation.messages[conversation.runs[run].request or ""].text)
            rows.append(CollapsibleRow(key=run, icon="file", title=title, is_open=run == shown))
            if run == shown:
                rows.append(files_row(run, changed[run]))
                for change in await chat.host.store.file_changes(chat.scope, run):
                    rows += text_rows(change.id, "", 0, "output", await in_thread(_diff, change))
        empty = tr("When the file tools change something, it shows here and can be undone.")
        rows.append(ButtonRow(key="note", gap=8, text=tr(NOT_COVERED) if rows else empty))
        self.following = False
        self.splice(0, len(self.rows), rows)

    def _act(self, action: actions.Action) -> None:
        match action:
            case actions.Toggle(run):
                self.wanted = "none" if any(row.key == f"{run}/files" for row in self.rows) else run
                self._services.tasks.spawn(self.refresh(self._chat))
            case actions.Undo(run, redo):
                self._services.tasks.spawn(undo(self._chat, self._services.toasts, [run], redo))


def _diff(change: FileChange) -> list[Fragment]:
    try:
        text = describe(change)
    except ConfigError:
        text = tr("{}: not text, so there is no diff.").format(change.path)
    return split(escape_controls(text), "code", "diff")
