"""Keeps the rows in step with a chat, building again only the turns that have changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tillerman.core.messages import Message, turns
from tillerman.host.chats.session import ChatSession
from tillerman_desktop.transcript.message_rows import MessageRows
from tillerman_desktop.transcript.rows import Row
from tillerman_desktop.transcript.turn_footer import TurnFooter


@dataclass(slots=True, eq=False)
class _Turn:
    messages: list[Message]
    basis: object
    rows: list[Row]


class RowBuilder:
    """Builds a chat's rows. `splice` replaces those from a position on."""

    def __init__(self, chat: ChatSession, splice: Callable[[int, Sequence[Row]], object]) -> None:
        self._chat = chat
        self._history = chat.history
        self._splice = splice
        self.shows_held = False
        self.messages = MessageRows(chat)
        self.footer = TurnFooter(chat, self.messages)
        self._turns: list[_Turn] = []
        self._size = 0

    def update(self, only_at_the_end: bool = False) -> None:
        self.shows_held = bool(self._chat.drafts.held)
        if only_at_the_end and self._turns:
            last = self._turns[-1]
            messages = self._last_turn()
            if messages and last.messages and messages[0].id == last.messages[0].id:
                start = self._size - len(last.rows)
                self._replace(len(self._turns) - 1, start, [self._build(messages, True)])
                return
        last_shown = self._turns[-1].messages if self._turns else []
        self.messages.forget(last_shown)
        known = {turn.messages[0].id: turn for turn in self._turns[:-1]}
        *earlier, latest = turns(self._history.conversation.branch()) or [[]]
        made = []
        for messages in earlier:
            turn = known.get(messages[0].id)
            if turn and turn.messages == messages and turn.basis == self._basis(messages):
                made.append(turn)
            else:
                made.append(self._build(messages, False))
        self._replace(0, 0, [*made, self._build(latest, True)])

    def toggle(self, key: str) -> None:
        self.messages.unfolded ^= {key}
        for turn in self._turns:
            if any(row.key == key for row in turn.rows):
                turn.basis = None
        self.update()

    def _last_turn(self) -> list[Message]:
        conversation = self._history.conversation
        messages = list[Message]()
        message = conversation.messages.get(conversation.leaf or "")
        while message:
            messages.append(message)
            if message.opens_turn:
                break
            message = conversation.messages.get(message.parent or "")
        return messages[::-1]

    def _basis(self, messages: list[Message]) -> object:
        """Return what a turn's rows depend on besides its messages, to tell when they are stale."""
        chat = self._history
        edit = self._chat.drafts.editing
        edited = None
        if edit and any(edit.replaces == each.id for each in messages):
            edited = edit.replaces, edit.attached
        return (
            edited,
            len(self._chat.access.jobs.running()),
            frozenset(self.footer.dismissed),
            [(chat.versions.get(m.id), chat.changed_files.get(m.run or "")) for m in messages],
        )

    def _build(self, messages: list[Message], is_last: bool) -> _Turn:
        run = self._history.conversation.run_of(messages)
        current = self._history.run if is_last else None
        rows = self.messages.rows(messages, current or run, 0)
        rows += self.footer.rows(messages, current or run, is_last, current is not None)
        basis = None if is_last else self._basis(messages)
        return _Turn(messages, basis, rows)

    def _replace(self, first: int, start: int, new: list[_Turn]) -> None:
        old = self._turns[first:]
        self._turns[first:] = new
        same = 0
        while same < min(len(old), len(new)) and old[same] is new[same]:
            start += len(old[same].rows)
            same += 1
        rows = [row for turn in new[same:] for row in turn.rows]
        self._splice(start, rows)
        self._size = start + len(rows)
