"""The files that the turns of this branch have changed, with their diffs."""

from tillerman.errors import ConfigError
from tillerman.records import FileChange
from tillerman.threads import in_thread
from tillerman.tools.changes import NOT_COVERED, describe
from tillerman_desktop.chat.intents import Intents
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.text.fragments import Fragment, split
from tillerman_desktop.text.typesetter import Typesetter
from tillerman_desktop.transcript.rows import ButtonRow, CollapsibleRow, Intent, Row, text_rows
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.transcript.turn_footer import files_row
from tillerman_desktop.ui.words import one_line, tr


class FilesTab(Transcript):
    def __init__(self, desk: Desk, intents: Intents, typesetter: Typesetter) -> None:
        super().__init__(typesetter)
        self.wanted = ""
        """The run whose diffs are open. By default, the latest."""
        self._desk, self._intents = desk, intents
        self.setAccessibleName(tr("Changed files"))
        self.intended.connect(self._act)

    async def refresh(self) -> None:
        chat = self._desk.current
        requests = {
            m.run: chat.conversation.runs[m.run].request
            for m in chat.conversation.branch()
            if m.run in chat.changed_files
        }
        runs = [run for run in reversed(requests) if run]
        shown, rows = self.wanted or next(iter(runs), ""), list[Row]()
        for run in runs:
            request = chat.conversation.messages[requests[run] or ""]
            rows.append(
                CollapsibleRow(
                    key=run, icon="file", title=one_line(request.text), is_open=run == shown
                )
            )
            if run == shown:
                rows.append(files_row(run, chat.changed_files[run]))
                for change in await self._desk.host.store.file_changes(chat.scope, run):
                    rows += text_rows(change.id, "", 0, "output", await in_thread(_diff, change))
        text = (
            tr(NOT_COVERED)
            if rows
            else tr("When the file tools change something, it shows here and can be undone.")
        )
        self.following = False
        self.splice(0, len(self.rows), [*rows, ButtonRow(key="note", gap=8, text=text)])

    def _act(self, intent: Intent) -> None:
        if intent.verb == "toggle":
            self.wanted = (
                "none"
                if any(row.key == f"{intent.subject}/files" for row in self.rows)
                else intent.subject
            )
            self._desk.tasks.spawn(self.refresh())
        elif intent.verb in ("undo", "redo"):
            self._desk.tasks.spawn(self._intents.undo(intent.subject, redo=intent.verb == "redo"))


def _diff(change: FileChange) -> list[Fragment]:
    try:
        text = describe(change)
    except ConfigError:
        text = tr("{}: not text, so there is no diff.").format(change.path)
    return split(escape_controls(text), "code", "diff")
