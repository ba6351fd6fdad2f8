"""The actions that a row can request. `chat/handlers.py` carries them out."""

from dataclasses import dataclass
from typing import Literal

from tillerman.messages import Document, Image

Choice = Literal["model", "key", "workspace", "agent"]


@dataclass(frozen=True)
class Allow:
    key: str
    always: bool = False


@dataclass(frozen=True)
class Deny:
    key: str
    reason: str = ""


@dataclass(frozen=True)
class Cancel:
    key: str


@dataclass(frozen=True)
class Resume:
    """Continue the unfinished run, or answer the message `again` anew."""

    again: str | None = None


@dataclass(frozen=True)
class Choose:
    """Let the user choose something for the chat, and then perhaps go on."""

    what: Choice
    then: Resume | None = None


@dataclass(frozen=True)
class Refresh:
    """Read a chat again that another process is running."""


@dataclass(frozen=True)
class Edit:
    message: str


@dataclass(frozen=True)
class Withdraw:
    queued: str


@dataclass(frozen=True)
class ShowVersion:
    message: str


@dataclass(frozen=True)
class TogglePin:
    message: str


@dataclass(frozen=True)
class Undo:
    run: str
    redo: bool = False


@dataclass(frozen=True)
class ShowFiles:
    run: str


@dataclass(frozen=True)
class Copy:
    message: str


@dataclass(frozen=True)
class CopyCode:
    block: str


@dataclass(frozen=True)
class ShowAttachment:
    part: Document | Image


@dataclass(frozen=True)
class Toggle:
    row: str


@dataclass(frozen=True)
class GoToStart:
    """Load the whole chat, and scroll to its first message."""


RunAction = Allow | Deny | Cancel | Resume | Choose | Refresh | Withdraw
MessageAction = Edit | ShowVersion | TogglePin | Copy | CopyCode | ShowAttachment
Action = RunAction | MessageAction | Undo | ShowFiles | Toggle | GoToStart
