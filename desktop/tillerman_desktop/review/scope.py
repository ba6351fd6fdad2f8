"""Whose files the panel lists: one turn's, the whole chat's, or the folder's."""

from dataclasses import dataclass
from typing import Literal

from tillerman.host.chats import review
from tillerman.host.chats.session import ChatSession
from tillerman.store.conversation import Conversation
from tillerman_desktop.ui.words import dotted, moment, one_line, tr

MOST_TURNS = 30


@dataclass(frozen=True, slots=True)
class Scope:
    kind: Literal["latest", "turn", "chat", "folder", "source"]
    run: str = ""
    request: str = ""
    """What tells a `turn` from the others: its time and the start of its message."""

    @property
    def title(self) -> str:
        titles = {
            "latest": tr("Latest turn"),
            "turn": self.request or tr("An earlier turn"),
            "chat": tr("Whole chat"),
            "folder": tr("All files in the folder"),
            "source": tr("Source"),
        }
        return titles[self.kind]

    @property
    def lists_changes(self) -> bool:
        return self.kind in ("latest", "turn", "chat")

    def runs_among(self, turns: list[str]) -> list[str]:
        if self.kind == "turn":
            return [self.run]
        if self.kind == "latest":
            return turns[-1:]
        return turns


LATEST = Scope("latest")
FOLDER = Scope("folder")


def of_turn(conversation: Conversation, run: str) -> Scope:
    record = conversation.runs.get(run)
    if not record:
        return Scope("turn", run)
    request = conversation.messages.get(record.request or "")
    words = one_line(request.text, 48) if request else ""
    return Scope("turn", run, dotted(moment(record.created, "d MMM, HH:mm"), words))


async def choices(chat: ChatSession) -> list[Scope]:
    """The scopes to offer, with the newer turns first."""
    found = [LATEST, Scope("chat"), FOLDER]
    earlier = (await review.turns(chat))[:-1]
    if earlier:
        conversation = await chat.history.whole()
        found += [of_turn(conversation, run) for run in reversed(earlier[-MOST_TURNS:])]
    return found
