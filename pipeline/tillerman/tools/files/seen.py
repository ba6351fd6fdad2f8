"""Which files the model knows whole, and so may replace. It is kept in the session's state."""

import hashlib
from dataclasses import asdict, dataclass

from tillerman.tools.tool import ToolContext
from tillerman.undo.paths import printable

_OWN = "own"


@dataclass(frozen=True, slots=True)
class _Shown:
    """A stretch of a file's text that the model was given."""

    digest: str
    start: int
    end: int
    length: int
    reply: str
    """The reply that asked for it. The other calls of that reply were written without it."""


def mark_seen(context: ToolContext, name: str, data: bytes, is_own: bool = False) -> None:
    """Note that the model knows all of this content. `is_own` if it wrote all, and not a part."""
    for key in _records(context, name):
        del context.state[key]
    key = _prefix(name) + (_OWN if is_own else "all")
    context.state[key] = asdict(_Shown(_digest(data), 0, 1, 1, ""))


def is_own(context: ToolContext | None, name: str, data: bytes) -> bool:
    """True if the model wrote this content whole, so that it holds nothing of the user's."""
    shown = _records(context, name).get(_prefix(name) + _OWN) if context else None
    return bool(shown and shown.digest == _digest(data))


def mark_shown(context: ToolContext, name: str, data: bytes, span: range, length: int) -> None:
    """Note that the model is given these characters of the file's text, which has that length."""
    digest = _digest(data)
    for key, shown in _records(context, name).items():
        if shown.digest != digest:
            del context.state[key]
    # Calls that run at the same time each change their own copy of the state: hence a key each.
    key = f"{_prefix(name)}{span.start}-{span.stop}/{length}"
    if key not in context.state:
        context.state[key] = asdict(_Shown(digest, span.start, span.stop, length, _reply(context)))


def was_seen(context: ToolContext, name: str, data: bytes) -> bool:
    """True if the model wrote this content, or has been shown all of it."""
    if not data.strip():
        return True
    digest = _digest(data)
    reply = _reply(context)
    reached: dict[int, int] = {}
    for shown in sorted(_records(context, name).values(), key=lambda each: each.start):
        if shown.digest != digest or (reply and shown.reply == reply):
            continue
        so_far = reached.get(shown.length, 0)
        if shown.start <= so_far:
            reached[shown.length] = max(so_far, shown.end)
    return any(end >= length for length, end in reached.items())


def unseen_refusal(name: str) -> str:
    """What a model is told when it would replace a file that it does not know whole."""
    return (
        f"{printable(name)} exists, and you have not read all of it as it now is. "
        "Read it first, to its last page. Or change a part with edit_file or edit_workbook. "
        "If reading leaves something out, write under a new name."
    )


def _prefix(name: str) -> str:
    return f"__shown:{printable(name)}//"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _records(context: ToolContext, name: str) -> dict[str, _Shown]:
    prefix = _prefix(name)
    keys = [key for key in context.state if key.startswith(prefix)]
    return {key: _Shown(**context.state[key]) for key in keys}


def _reply(context: ToolContext) -> str:
    replies = (each.id for each in reversed(context.messages) if each.role == "assistant")
    return next(replies, "")
