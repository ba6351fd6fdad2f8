"""The files that the turns of this branch have changed, with their diffs."""

from collections.abc import Sequence

from tillerman.core.messages import turns
from tillerman.core.records import FileChange
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import OUTSIDE
from tillerman.store.changes import TurnChanges
from tillerman.system.threads import in_thread
from tillerman.undo.copies import Copies
from tillerman.undo.diffs import describe, kind_of, net_changes
from tillerman.undo.paths import printable
from tillerman_desktop.chat.undoing import undo
from tillerman_desktop.chat.versions import offer_versions
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.call_text import diff_text
from tillerman_desktop.transcript.rows import ButtonRow, CollapsibleRow, Row, RowButton, text_rows
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.transcript.turn_footer import files_rows
from tillerman_desktop.ui.words import dotted, files_count, one_line, tr

MOST_DIFFS = 100
LONGEST_DIFF = 200_000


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
        conversation = chat.history.conversation
        changed = chat.history.changed_files
        self._chat = chat
        records = map(conversation.run_of, turns(conversation.branch())[::-1])
        runs = [run.id for run in records if run and changed.get(run.id, TurnChanges()).has_any]
        shown = self.wanted or next(iter(runs), "")
        rows = list[Row]()
        for run in runs:
            title = one_line(conversation.messages[conversation.runs[run].request or ""].text)
            files = changed[run].files
            count = files_count(len({*files, *changed[run].gaps}))
            if files and all(files.values()):
                count = tr("undone")
            rows.append(
                CollapsibleRow(key=run, icon="file", title=title, aside=count, is_open=run == shown)
            )
            if run == shown:
                rows += files_rows(run, changed[run])
                if files and not changed[run].is_expired:
                    earlier = RowButton(tr("Earlier versions…"), actions.ShowVersions(run))
                    rows.append(ButtonRow(key=f"{run}/versions", buttons=(earlier,)))
                changes = await chat.host.store.changes(chat.scope, run)
                rows += await in_thread(_diff_rows, changes, chat.host.store.copies)
        if rows:
            note = tr(OUTSIDE)
        else:
            note = tr("When a turn changes files, they show here and can be undone.")
        rows.append(ButtonRow(key="note", gap=8, text=note))
        self.following = False
        self.splice(0, len(self.rows), rows)

    def _act(self, action: actions.Action) -> None:
        match action:
            case actions.Toggle(run):
                is_open = any(row.key == f"{run}/files" for row in self.rows)
                self.wanted = "none" if is_open else run
                self._services.tasks.spawn(self.refresh(self._chat))
            case actions.Undo(run, redo):
                self._services.tasks.spawn(undo(self, self._services, self._chat, [run], redo))
            case actions.ShowVersions(run):
                self._services.tasks.spawn(offer_versions(self, self._services, self._chat, run))


def _diff_rows(changes: Sequence[FileChange], copies: Copies) -> list[Row]:
    """Build rows that list the changes and show the diffs of the first ones. This blocks."""
    shown = [change for change in net_changes(changes) if not change.gap]
    rows: list[Row] = []
    if len(shown) > 1:
        rows += _code_rows("list", "\n".join(map(_summary, shown)))
    for change in shown[:MOST_DIFFS]:
        rows += _code_rows(change.id, diff_text(describe(change, copies)))
    return rows


def _summary(change: FileChange) -> str:
    line = f"{printable(change.path)}: {kind_of(change)}"
    if change.undone:
        return dotted(line, tr("undone"))
    return line


def _code_rows(key: str, text: str) -> list[Row]:
    if len(text) > LONGEST_DIFF:
        text = f"{text[:LONGEST_DIFF]}\n{tr('(The rest is left out here.)')}"
    return text_rows(key, "", 0, "output", split(escape_controls(text), "code", "diff"))
