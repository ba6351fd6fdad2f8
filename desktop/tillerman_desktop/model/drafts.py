"""Messages that are not sent yet, and keeping them across restarts."""

import base64
from dataclasses import dataclass
from typing import Any

from tillerman import codec
from tillerman.host.chat import Chat
from tillerman.messages import Document, Image, Message, Part, Text
from tillerman_desktop.ui.window_state import WindowState


@dataclass(frozen=True, slots=True)
class Draft:
    text: str = ""
    attached: tuple[Document | Image, ...] = ()
    replaces: str | None = None
    """The message that is being edited."""

    @classmethod
    def of(cls, message: Message) -> "Draft":
        return cls(message.text, tuple(p for p in message.parts if isinstance(p, Document | Image)))

    @property
    def parts(self) -> list[Part]:
        return [*self.attached, *([Text(self.text)] if self.text.strip() else [])]


class Drafts:
    """A draft is stored with its chat, so that it is deleted with it. A new chat has no row yet."""

    def __init__(self, preferences: WindowState) -> None:
        self._preferences = preferences

    def load(self, chat: Chat) -> Draft:
        stored = chat.settings if chat.exists else self._preferences.drafts.get(_owner(chat), {})
        attached = (codec.decode(each, base64.b64decode) for each in stored.get("attached", ()))
        return Draft(stored.get("draft", ""), tuple(attached))

    async def keep(self, chat: Chat, draft: Draft, whole: bool = False) -> None:
        """Attachments can be large, so they are stored only with `whole`, as at exit."""
        parts = draft.attached if whole else ()
        attached = [
            codec.encode(part, lambda data: base64.b64encode(data).decode()) for part in parts
        ]
        stored: dict[str, Any] = {"draft": draft.text, "attached": attached}
        if not chat.exists:
            self._preferences.drafts[_owner(chat)] = stored
        elif any(
            (value or None) != (chat.settings.get(key) or None) for key, value in stored.items()
        ):
            await chat.change(**stored)


def _owner(chat: Chat) -> str:
    return f"{chat.scope.app}/{chat.scope.user}"
