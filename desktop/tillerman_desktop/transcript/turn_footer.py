"""The rows after a turn: its sources, its file changes, why it ended, and what to do next."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from tillerman.core.citations import place_of
from tillerman.core.messages import Message, Part
from tillerman.core.records import RunRecord
from tillerman.core.state import NOTES
from tillerman.host.chats.plan import Problem
from tillerman.host.chats.questions import open_question
from tillerman.host.chats.session import ChatSession
from tillerman.store.changes import TurnChanges
from tillerman.undo.paths import printable
from tillerman.undo.snapshot import gaps_text
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript import actions, helper_lines
from tillerman_desktop.transcript.file_kinds import can_be_opened
from tillerman_desktop.transcript.message_icons import turn_icons
from tillerman_desktop.transcript.message_rows import MessageRows
from tillerman_desktop.transcript.question_rows import question_rows, typed_plan_rows
from tillerman_desktop.transcript.rows import ButtonRow, FileRow, Row, RowButton, Tone, text_rows
from tillerman_desktop.ui.words import dotted, few_files, files_count, one_line, tr

PLAN_LINES = 10
MOST_CARDS = 6


class TurnFooter:
    def __init__(self, chat: ChatSession, messages: MessageRows) -> None:
        self.problem: Problem | None = None
        """Why the chat cannot go on where it last ran. It is shown below the last turn."""
        self.dismissed: set[str] = set()
        """The keys of the notices that the user has closed."""
        self._chat = chat
        self._history = chat.history
        self._messages = messages

    def rows(
        self, messages: Sequence[Message], run: RunRecord | None, is_last: bool, is_current: bool
    ) -> list[Row]:
        live = self._chat.live
        rows = list[Row]()
        if messages and not (is_last and live and live.root):
            rows += self._after_turn(messages, run, is_current)
            rows += turn_icons(self._history, messages, run, is_last, self._may_repeat())
        elif messages:
            rows += self._plan(messages)
        if is_last:
            rows += self._notices()
            rows += self._waiting()
        closable = map(self._closable, rows)
        return [row for row in closable if row]

    def _may_repeat(self) -> bool:
        """False where a routine could not do the same, is one already, or would keep a secret."""
        chat = self._chat
        is_an_agents = chat.settings.agent or chat.flags.spec
        return not (is_an_agents or chat.settings.routine or chat.is_temporary)

    def _after_turn(
        self, messages: Sequence[Message], run: RunRecord | None, is_current: bool
    ) -> list[Row]:
        """Build the rows below a turn that is not running."""
        key = messages[0].id
        rows = self._cited(key, messages) + self._pages(key, messages)
        if run:
            rows += self._files(messages, run.id)
            if is_current and not self._chat.live:
                if self._chat.mode == "read-only":
                    rows += typed_plan_rows(messages)
                rows += self._end_notice(run)
            elif run.error:
                close = RowButton(tr("Dismiss"), actions.Dismiss(f"{run.id}/notice"), "close")
                if f"{run.id}/notice" not in self.dismissed:
                    rows.append(_notice(f"{key}/why", run.reason, close))
            elif run.reason:
                rows.append(ButtonRow(key=f"{key}/why", text=run.reason))
            if run.error and self._history.conversation.refused(messages):
                text = tr("This message was refused, so it is not sent with later ones.")
                rows.append(ButtonRow(key=f"{key}/refused", text=text))
        return rows

    def _notices(self) -> list[Row]:
        rows = []
        for notice in self._chat.notices:
            if notice.kind == "not_covered":
                continue  # It stands above the composer, or in the approval that needs it.
            if notice.kind == "lost":
                files = self._history.changed_files.get(notice.run, TurnChanges()).files
                if not (files and all(files.values())):  # Undo has brought it all back.
                    rows.append(_notice(f"notice {notice.text}", notice.text, tone="warning"))
                continue
            buttons = []
            if notice.kind == "unknown_price":
                buttons.append(_choose_button("price"))
            rows.append(_notice(f"notice {notice.text}", notice.text, *buttons))
        return rows

    def _closable(self, row: Row) -> Row | None:
        """Give an error or a notice a Dismiss button. A closed one keeps only its other buttons."""
        if not isinstance(row, ButtonRow) or not (row.tone == "failure" or "notice " in row.key):
            return row
        if row.key in self.dismissed:
            if not row.buttons:
                return None
            buttons = tuple(replace(each, primary=False) for each in row.buttons)
            return replace(row, tone="", text="", buttons=buttons)
        close = RowButton(tr("Dismiss"), actions.Dismiss(row.key), "close")
        return replace(row, buttons=(*row.buttons, close))

    def _plan(self, messages: Sequence[Message]) -> list[Row]:
        """The notes that the running turn has written, open until the user closes them."""
        states = (each.state.values for each in reversed(messages) if each.state)
        notes = next((str(each[NOTES]) for each in states if NOTES in each), "")
        if not notes:
            return []
        fold = self._messages.fold(f"{messages[0].id}/plan", messages[-1].id, 0, "pin", tr("Plan"))
        fold = replace(fold, is_open=not fold.is_open)  # Unlike other folds, it starts open.
        if not fold.is_open:
            return [fold]
        lines = notes.splitlines()
        shown = "\n".join(lines[:PLAN_LINES])
        if len(lines) > PLAN_LINES:
            shown += "\n\n…"
        return [fold, *text_rows(fold.key, fold.message, 1, "quiet", split(shown[:2000]))]

    def _files(self, messages: Sequence[Message], run: str) -> list[Row]:
        changes = self._history.changed_files.get(run, TurnChanges())
        is_changing = bool(self._chat.access.jobs.running([run]))
        if not (changes.has_any or is_changing):
            return []
        made = [path for path in changes.made if changes.files.get(path) is False]
        made.sort(key=lambda path: not can_be_opened(path))
        card = partial(FileRow, message=messages[-1].id, folder=changes.folder, version=run)
        cards = [card(key=f"{run}/card/{path}", path=path) for path in made[:MOST_CARDS]]
        return [*cards, *_files_rows(run, changes, is_changing)]

    def _cited(self, key: str, messages: Sequence[Message]) -> list[Row]:
        replies = [each for each in messages if each.role == "assistant"]
        citing = {each.label: reply.id for reply in replies for each in reply.sources}
        sources = {each.label: each for reply in replies for each in reply.sources}
        if not sources:
            return []
        title = tr("1 source") if len(sources) == 1 else tr("{} sources").format(len(sources))
        names = dict.fromkeys(each.path or each.title or each.url for each in sources.values())
        detail = one_line(", ".join(names))
        fold = self._messages.fold(f"{key}/cited", key, 0, "file", title, detail)
        rows: list[Row] = [fold]
        if not fold.is_open:
            return rows
        for label, source in sources.items():
            action = actions.ShowCited(source, citing[label])
            show = RowButton(one_line(f"[{label}] {place_of(source)}"), action)
            rows.append(ButtonRow(key=f"{fold.key}/{label}", message=key, depth=1, buttons=(show,)))
        return rows

    def _pages(self, key: str, messages: Sequence[Message]) -> list[Row]:
        addresses = dict[str, str]()
        pages = dict[str, None]()
        for message in messages:
            for call in message.calls:
                if call.name == "fetch_url":
                    addresses[call.id] = str(call.arguments.get("url"))
            if not addresses:
                continue
            for result in message.results:
                is_page = result.name == "fetch_url" and not result.is_error
                if is_page and result.call_id in addresses:
                    pages[addresses[result.call_id]] = None
        count = len(pages)
        if not count:
            return []
        title = tr("1 page fetched") if count == 1 else tr("{} pages fetched").format(count)
        fold = self._messages.fold(f"{key}/sources", key, 0, "web", title)
        if not fold.is_open:
            return [fold]
        links = (f"- <{quote(page, safe=':/?#[]@!$&()*+,;=%')}>" for page in pages)
        return [fold, *text_rows(fold.key, key, 1, "quiet", split("\n".join(links)))]

    def _end_notice(self, run: RunRecord) -> list[Row]:
        """Build the notice of why the latest run has ended, with the button that helps."""
        key = f"{run.id}/notice"
        if self._history.runs_elsewhere:
            text = tr("This chat is running in another window, or on the command line.")
            return [_notice(key, text, RowButton(tr("Refresh"), actions.Refresh(), primary=True))]
        if run.status == "needs_input":
            question = open_question(self._chat)
            conversation = self._history.conversation
            asker = conversation.runs[conversation.calls[question.key].run] if question else run
            if asker.parent == run.id and (name := helper_lines.name_of(conversation, asker)):
                text = tr("Waiting for your answer to {}").format(one_line(name, 50))
                return [_notice(key, text, tone="ask")]  # The question stands below its line.
            if question:
                return question_rows(key, question)
            resume = RowButton(tr("Continue"), actions.Resume(), primary=True)
            return [_notice(key, tr("Your answer is saved."), resume)]
        text = run.reason
        if run.status in ("running", "interrupted"):
            text = tr("This run was interrupted. All that it had finished is kept.")
        elif run.status == "needs_approval":
            text = tr("The assistant is waiting for your approval.")
        if not text:
            return []
        buttons = self._ways_on(run)
        if buttons:
            buttons[0] = replace(buttons[0], primary=True)
        tone: Tone = "failure" if run.error and run.error.kind else "info"
        return [_notice(key, text, *buttons, tone=tone)]

    def _ways_on(self, run: RunRecord) -> list[RowButton]:
        """Build the buttons that go on from a run that has ended, the most helpful first."""
        resume = actions.Resume()
        if run.status == "needs_approval":
            return [RowButton(tr("Show it"), resume)]
        if run.status in ("running", "interrupted", "paused"):
            return [RowButton(tr("Resume"), resume)]
        if run.status == "failed":
            retry = RowButton(tr("Retry"), resume)
            kind = run.error.kind if run.error else ""
            if kind == "auth":
                return [_choose_button("key", resume), retry]
            if kind == "workspace_id":
                return [_choose_button("workspace_id", resume)]
            if kind in ("quota", "invalid_request", "context_overflow"):
                return [_choose_button("model", resume), retry]
            if kind == "network":
                return [retry, _choose_button("model", resume)]
            return [retry]
        if run.status == "completed" and not self._history.conversation.resumable_run():
            return []
        return [RowButton(tr("Continue"), resume)]

    def _waiting(self) -> list[Row]:
        history = self._history
        live = self._chat.live
        rows = list[Row]()
        for position, draft in enumerate(self._chat.drafts.held):
            rows += _bubble(f"held {position}", draft.parts)
        if history.onward and not live:
            show = RowButton(tr("Go there"), actions.ShowVersion(history.onward))
            rows.append(_notice("onward", tr("Later messages are on another branch."), show))
        text = tr("Queued for the next step") if live else tr("Queued: it goes with the next run")
        if history.conversation.queued and helper_lines.are_at_work(
            history.conversation, history.run
        ):
            text = tr("Queued: the assistant reads it when the helpers have finished")
        for id, queued in history.conversation.queued.items():
            withdraw = RowButton(tr("Take it back"), actions.Withdraw(id), "close")
            rows += _bubble(id, queued.parts)
            rows.append(ButtonRow(key=f"{id}/bar", text=text, buttons=(withdraw,), right=True))
        if self.problem and not live:
            buttons = [_choose_button(self.problem.kind)]
            if self.problem.kind == "key":
                buttons.append(_choose_button("model"))
            rows.append(
                _notice(f"notice {self.problem.text}", self.problem.text, *buttons, tone="ask")
            )
        return rows


def _notice(key: str, text: str, *buttons: RowButton, tone: Tone = "info") -> Row:
    return ButtonRow(key=key, gap=8, text=text, tone=tone, buttons=buttons)


def _choose_button(what: actions.Choice, then: actions.Resume | None = None) -> RowButton:
    labels = {
        "model": tr("Choose a model"),
        "key": tr("Add key"),
        "workspace_id": tr("Enter the ID"),
        "workspace": tr("Choose a folder"),
        "agent": tr("Use the assistant"),
        "price": tr("Enter the price"),
    }
    return RowButton(labels[what], actions.Choose(what, then))


def _bubble(key: str, parts: Sequence[Part]) -> list[Row]:
    text = Message("user", tuple(parts)).text[:4000] or tr("(attachments)")
    return text_rows(key, "", 0, "user", split(text, "plain"))


def _files_rows(run: str, changes: TurnChanges, is_changing: bool) -> list[Row]:
    """A turn's changes with Review, Undo and Redo, and below that what Undo does not cover."""
    files = changes.files
    undone = sum(files.values())
    buttons = []
    if files:
        buttons.append(RowButton(tr("Review"), actions.ShowFiles(run)))
    is_partly_undone = 0 < undone < len(files)
    state = _changes_in_words(changes)
    if is_partly_undone:
        state = tr("{} still changed").format(files_count(len(files) - undone))
    redo = []
    if is_changing:
        state = dotted(state, tr("A command is still running"))
    if files and changes.is_expired:
        state = dotted(state, tr("Undo has expired"))
    else:
        if is_changing or undone < len(files):
            label = tr("Undo the rest") if undone else tr("Undo")
            buttons.append(RowButton(label, actions.Undo(run)))
        if undone:
            redo.append(RowButton(tr("Redo"), actions.Undo(run, redo=True)))
    if files and undone == len(files):
        state = dotted(state, tr("undone"))
    notes = [gaps_text(changes.gaps)]
    if later := one_line(", ".join(changes.run_later), 300):
        notes.append(tr("Other programs act on these later, so look at them: {}.").format(later))
    warning = " ".join(filter(None, notes))
    rows = []
    if is_partly_undone:
        rows.append(_notice(f"{run}/files", state, *buttons))
        rows.append(_notice(f"{run}/undone", _partly_undone(files), *redo))
    elif state:
        rows.append(_notice(f"{run}/files", state, *buttons, *redo))
    if warning:
        rows.append(_notice(f"{run}/gaps", warning, tone="warning"))
    return rows


def _partly_undone(files: dict[str, bool]) -> str:
    undone = [printable(path) for path, is_undone in files.items() if is_undone]
    return tr("Undone: {}").format(few_files(undone))


def _changes_in_words(changes: TurnChanges) -> str:
    files = changes.files
    count = files_count(len(files))
    if files and files.keys() <= changes.moved.keys():
        return tr("{} moved").format(count)
    if changes.deleted and len(changes.deleted) == len(files):
        return tr("{} deleted").format(count)
    changed = ""
    if files:
        changed = tr("{} changed").format(count)
    if changes.deleted:
        return tr("{}, of which {:,} deleted").format(changed, len(changes.deleted))
    return changed
