"""What an approval's card shows between its heading and its buttons."""

import json
from collections.abc import Collection, Sequence

from tillerman.host.chats.pending import moves_of
from tillerman.tools.tool import Approval
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript import actions, call_text
from tillerman_desktop.transcript.rows import (
    CollapsibleRow,
    Row,
    TickRow,
    estimated_height,
    text_rows,
)
from tillerman_desktop.ui.words import tr

LONG_BODY = 400
"""The height in pixels from which a card's heading and its buttons may not be in view together."""


def subject(approval: Approval) -> str:
    """What the heading says after the title. It leaves out what the body lists anyway."""
    if approval.preview.purpose:
        return call_text.quoted(approval.preview.purpose)
    if approval.tool in call_text.PROGRAMS:
        return ""
    if _is_arguments(approval):
        return call_text.from_server(approval.tool)
    return call_text.call_subject(approval.tool, approval.arguments)


def body_rows(approval: Approval, subject: str, unfolded: Collection[str]) -> list[Row]:
    """Build the body of a card whose heading has that subject."""
    if approval.preview.body == subject:
        return []
    if not approval.preview.purpose:
        return _text_rows(approval)
    key = f"{approval.key}/code"
    is_open = key in unfolded
    title = tr("Hide the code") if is_open else tr("Show the code")
    fold = CollapsibleRow(key=key, icon="eye", title=title, is_open=is_open)
    if is_open:
        return [fold, *_text_rows(approval)]
    return [fold]


def move_rows(approval: Approval, left_out: Collection[int]) -> list[Row]:
    """Build a row with a tick box for each move of a batch."""
    rows = list[Row]()
    for at, move in enumerate(moves_of(approval)):
        tick = TickRow(
            key=f"{approval.key}/{at}",
            gap=8 if at == 0 else 0,
            text=escape_controls(f"{move['from']}  →  {move['to']}"),
            is_ticked=at not in left_out,
            action=actions.Tick(approval.key, at),
        )
        rows.append(tick)
    return rows


def is_long(body: Sequence[Row]) -> bool:
    return sum(map(estimated_height, body)) > LONG_BODY


def _is_arguments(approval: Approval) -> bool:
    """True if the call's preview is only its arguments, as JSON."""
    body = approval.preview.body
    arguments = approval.arguments
    return body.startswith("{") and body == json.dumps(arguments, indent=2, ensure_ascii=False)


def _text_rows(approval: Approval) -> list[Row]:
    preview = approval.preview
    body = preview.body
    language = ""
    if _is_arguments(approval):
        if not approval.arguments:
            return []
        body = call_text.arguments_text(approval.arguments)
    elif preview.kind == "diff":
        body = call_text.diff_text(body)
        language = "diff"
    elif approval.tool == "python":
        language = "python"
    shown = split(escape_controls(body), "code", language)
    return text_rows(f"{approval.key}/preview", "", 0, "output", shown)
