"""The rows after a turn: its sources, its file changes, why it ended, and what to do next."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from tillerman.core.citations import place_of
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Message, Part
from tillerman.core.records import RunRecord
from tillerman.core.state import NOTES, UNCONFINED_RUN
from tillerman.host.chats.plan import Problem
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import OUTSIDE
from tillerman.host.models import model_title
from tillerman.store.changes import TurnChanges
from tillerman.tools.titles import BUILT_IN
from tillerman.undo.snapshot import gaps_text
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.file_kinds import can_be_opened
from tillerman_desktop.transcript.message_rows import MessageRows, copy_button, pin_button
from tillerman_desktop.transcript.rows import ButtonRow, FileRow, Row, RowButton, Tone, text_rows
from tillerman_desktop.ui.words import dollars, dotted, files_count, one_line, tr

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
            key = messages[0].id
            rows += self._cited(key, messages) + self._pages(key, messages)
            rows += self._files(messages, run.id) if run else []
            if run and is_current and not live:
                rows += self._end_notice(run)
            elif run and run.error:
                close = RowButton(tr("Dismiss"), actions.Dismiss(f"{run.id}/notice"), "close")
                if f"{run.id}/notice" not in self.dismissed:
                    rows.append(_notice(f"{key}/why", run.reason, close))
            elif run and run.reason:
                rows.append(ButtonRow(key=f"{key}/why", text=run.reason))
            if run and run.error and self._history.conversation.refused(messages):
                text = tr("This message was refused, so it is not sent with later ones.")
                rows.append(ButtonRow(key=f"{key}/refused", text=text))
            rows += self._reply_buttons(messages, run)
        elif messages:
            rows += self._plan(messages)
        if is_last:
            for notice in self._chat.notices:
                if notice.kind == "not_covered":
                    continue  # It stands above the composer, or in the approval that needs it.
                buttons = [_choose_button("price")] if notice.kind == "unknown_price" else []
                rows.append(_notice(f"notice {notice.text}", notice.text, *buttons))
            rows += self._waiting()
        return [shown for row in rows if (shown := self._closable(row))]

    def _closable(self, row: Row) -> Row | None:
        """Give an error or a notice a Dismiss button. A closed one keeps only its other buttons."""
        if not isinstance(row, ButtonRow) or not (row.tone == "failure" or "notice " in row.key):
            return row
        if row.key in self.dismissed:
            buttons = tuple(replace(each, primary=False) for each in row.buttons)
            return replace(row, tone="", text="", buttons=buttons) if buttons else None
        close = RowButton(tr("Dismiss"), actions.Dismiss(row.key), "close")
        return replace(row, buttons=(*row.buttons, close))

    def _plan(self, messages: Sequence[Message]) -> list[Row]:
        """The notes that the running turn has written, open until the user closes them."""
        states = (each.state.values for each in reversed(messages) if each.state)
        notes = next((str(each[NOTES]) for each in states if NOTES in each), "")
        if not notes:
            return []
        fold = self._messages.fold(f"{messages[0].id}/plan", messages[-1].id, 0, "pin", tr("Plan"))
        lines = notes.splitlines()
        shown = "\n".join(lines[:PLAN_LINES]) + "\n\n…" * (len(lines) > PLAN_LINES)
        text = text_rows(
            fold.key, fold.message, 1, "quiet", [] if fold.is_open else split(shown[:2000])
        )
        return [replace(fold, is_open=not fold.is_open), *text]

    def _files(self, messages: Sequence[Message], run: str) -> list[Row]:
        changes = self._history.changed_files.get(run, TurnChanges())
        is_changing = bool(self._chat.access.jobs.running([run]))
        if not (changes.has_any or is_changing):
            return []
        # A step or a sub-agent has a thread of its own, which is not looked into.
        reaches_out = "steps" in self._history.conversation.runs[run].config or any(
            (each.state and UNCONFINED_RUN in each.state.values)
            or any(call.name not in BUILT_IN for call in each.calls)
            for each in messages
        )
        show = [RowButton(tr("Show"), actions.ShowFiles(run))] * bool(changes.files)
        made = [path for path in changes.made if changes.files.get(path) is False]
        made.sort(key=lambda path: not can_be_opened(path))
        card = partial(FileRow, message=messages[-1].id, folder=changes.folder, version=run)
        cards = [card(key=f"{run}/card/{path}", path=path) for path in made[:MOST_CARDS]]
        return [*cards, *files_rows(run, changes, show, reaches_out, is_changing)]

    def _cited(self, key: str, messages: Sequence[Message]) -> list[Row]:
        replies = (each for each in messages if each.role == "assistant")
        sources = {each.label: each for reply in replies for each in reply.sources}
        if not sources:
            return []
        title = tr("1 source") if len(sources) == 1 else tr("{} sources").format(len(sources))
        names = one_line(
            ", ".join(dict.fromkeys(s.path or s.title or s.url for s in sources.values()))
        )
        rows: list[Row] = [
            fold := self._messages.fold(f"{key}/cited", key, 0, "file", title, names)
        ]
        for label, source in sources.items() if fold.is_open else ():
            show = RowButton(one_line(f"[{label}] {place_of(source)}"), actions.ShowCited(source))
            rows.append(ButtonRow(key=f"{fold.key}/{label}", message=key, depth=1, buttons=(show,)))
        return rows

    def _pages(self, key: str, messages: Sequence[Message]) -> list[Row]:
        addresses = dict[str, str]()
        pages = dict[str, None]()
        for message in messages:
            for call in message.calls:
                if call.name == "fetch_url":
                    addresses[call.id] = str(call.arguments.get("url"))
            for result in message.results if addresses else ():
                is_page = result.name == "fetch_url" and not result.is_error
                if is_page and result.call_id in addresses:
                    pages[addresses[result.call_id]] = None
        count = len(pages)
        if not count:
            return []
        title = tr("1 page fetched") if count == 1 else tr("{} pages fetched").format(count)
        fold = self._messages.fold(f"{key}/sources", key, 0, "web", title)
        links = (f"- <{quote(page, safe=':/?#[]@!$&()*+,;=%')}>" for page in pages)
        listed = split("\n".join(links)) if fold.is_open else []
        return [fold, *text_rows(fold.key, key, 1, "quiet", listed)]

    def _reply_buttons(self, messages: Sequence[Message], run: RunRecord | None) -> list[Row]:
        first = messages[0]
        answers = (m.id for m in messages if m.role != "user")
        buttons = [button for id in answers for button in self._messages.stepper(id)]
        reply = next((m for m in reversed(messages) if m.role == "assistant"), None)
        if reply:
            again = actions.Resume(first.id)
            title = tr("Regenerate with another model")
            other = RowButton(title, actions.Choose("model", again), "down")
            regenerate = [RowButton(tr("Regenerate"), again, "retry"), other] * first.opens_turn
            buttons += [
                copy_button(reply.id),
                RowButton(tr("Save as…"), actions.SaveReply(reply.id), "latest"),
                *regenerate,
                pin_button(reply),
            ]
        cost = dollars(run.cost) if run and run.cost and not run.unpriced else ""
        text = dotted(_model_name(reply.model) if reply else "", cost)
        key = f"{first.id}/foot"
        last = messages[-1].id
        return [ButtonRow(key=key, message=last, text=text, buttons=(*buttons,))] if buttons else []

    def _end_notice(self, run: RunRecord) -> list[Row]:
        """Build the notice of why the latest run has ended, with the button that helps."""
        key = f"{run.id}/notice"
        resume = actions.Resume()
        conversation = self._history.conversation
        kind = run.error.kind if run.error else ""
        if self._history.runs_elsewhere:
            text = tr("This chat is running in another window, or on the command line.")
            return [_notice(key, text, RowButton(tr("Refresh"), actions.Refresh(), primary=True))]
        if run.status == "needs_input":
            text = tr("The assistant is waiting for your answer. Type it below.")
            question = text_rows(key, "", 0, "reply", split(run.reason))
            return [*question, _notice(key, text, tone="ask")]
        text = run.reason
        buttons = [RowButton(tr("Continue"), resume)]
        if run.status in ("running", "interrupted"):
            text = tr("This run was interrupted. All that it had finished is kept.")
        if run.status == "needs_approval":
            text = tr("The assistant is waiting for your approval.")
            buttons = [RowButton(tr("Show it"), resume)]
        elif run.status in ("running", "interrupted", "paused"):
            buttons = [RowButton(tr("Resume"), resume)]
        elif run.status == "failed":
            buttons = [RowButton(tr("Retry"), resume)]
            if kind in ("auth", "quota", "invalid_request", "context_overflow"):
                buttons.insert(0, _choose_button("key" if kind == "auth" else "model", resume))
            elif kind == "network":
                buttons.append(_choose_button("model", resume))
        elif run.status == "completed" and not (text and conversation.resumable_run()):
            buttons = []
        buttons[:1] = [replace(each, primary=True) for each in buttons[:1]]
        return [_notice(key, text, *buttons, tone="failure" if kind else "info")] if text else []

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


def _model_name(label: str) -> str:
    with suppress(ConfigError):
        return model_title(label).rpartition("/")[2]
    return label.rpartition("/")[2]


def _notice(key: str, text: str, *buttons: RowButton, tone: Tone = "info") -> Row:
    return ButtonRow(key=key, gap=8, text=text, tone=tone, buttons=buttons)


def _choose_button(what: actions.Choice, then: actions.Resume | None = None) -> RowButton:
    labels = {"model": tr("Choose a model"), "key": tr("Add key")}
    labels |= {"workspace": tr("Choose a folder"), "agent": tr("Use the assistant")}
    labels["price"] = tr("Enter the price")
    return RowButton(labels[what], actions.Choose(what, then))


def _bubble(key: str, parts: Sequence[Part]) -> list[Row]:
    text = Message("user", tuple(parts)).text[:4000] or tr("(attachments)")
    return text_rows(key, "", 0, "user", split(text, "plain"))


def files_rows(
    run: str,
    changes: TurnChanges,
    first: Sequence[RowButton] = (),
    reaches_out: bool = False,
    is_changing: bool = False,
) -> list[Row]:
    """A turn's changes with Undo and Redo, and below that what Undo does not cover."""
    files = changes.files
    buttons = list(first)
    state = tr("{} changed").format(files_count(len(files))) if files else ""
    if files and files.keys() <= changes.moved.keys():
        state = tr("{} moved").format(files_count(len(files)))
    elif changes.deleted and len(changes.deleted) == len(files):
        state = tr("{} deleted").format(files_count(len(files)))
    elif changes.deleted:
        state = tr("{}, of which {:,} deleted").format(state, len(changes.deleted))
    if is_changing:
        state = dotted(state, tr("A command is still running"))
    if files and changes.is_expired:
        state = dotted(state, tr("Undo has expired"))
        buttons = []
    else:
        if is_changing or not all(files.values()):
            buttons.append(RowButton(tr("Undo"), actions.Undo(run)))
        if any(files.values()):
            state = dotted(state, tr("undone") if all(files.values()) else tr("partly undone"))
            buttons.append(RowButton(tr("Redo"), actions.Undo(run, redo=True)))
    notes = [gaps_text(changes.gaps)]
    if later := one_line(", ".join(changes.run_later), 300):
        notes.append(tr("Other programs act on these later, so look at them: {}.").format(later))
    warning = " ".join(filter(None, notes))
    rows = [_notice(f"{run}/files", state, *buttons)] * bool(state)
    rows += [_notice(f"{run}/gaps", warning, tone="ask")] * bool(warning)
    return rows + [ButtonRow(key=f"{run}/outside", text=tr(OUTSIDE))] * reaches_out
