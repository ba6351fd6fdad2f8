"""The rows of a call that waits for the user's approval."""

import json
from collections.abc import Callable
from functools import partial

from tillerman.host.chats.pending import Pending, moves_of
from tillerman.tools.tool import Approval
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript import actions, call_text
from tillerman_desktop.transcript.rows import (
    ApprovalRow,
    ButtonRow,
    Row,
    RowButton,
    TickRow,
    text_rows,
)
from tillerman_desktop.ui.words import dotted, tr


def approval_rows(
    approval: Approval,
    pending: Pending,
    title_of: Callable[[str], str],
    message: str,
    depth: int,
    is_result: bool,
) -> list[Row]:
    """What the call would do and what the later ones would, above the card that answers.

    `is_result` is for a call that reads a page which a search has found.
    """
    key = approval.key
    preview = approval.preview
    moves = moves_of(approval)
    left_out = pending.unticked.get(key, frozenset())
    later = pending.later.get(key, ())
    title = title_of(approval.tool)
    rows = list[Row]()
    if later:
        rows.append(_heading(approval, f"1. {title}", message, depth))
    for at, move in enumerate(moves):
        tick = partial(
            TickRow, key=f"{key}/{at}", message=message, depth=depth, gap=0 if at else 10
        )
        text = escape_controls(f"{move['from']}  →  {move['to']}")
        rows.append(tick(text=text, is_ticked=at not in left_out, action=actions.Tick(key, at)))
    if not moves:
        rows += _preview_rows(approval, message, depth)
    for number, each in enumerate(later, 2):
        rows.append(_heading(each, f"{number}. {title_of(each.tool)}", message, depth))
        rows += _preview_rows(each, message, depth)
        if each.preview.warning not in ("", preview.warning):
            note = partial(ButtonRow, key=f"{each.key}/warning", message=message, depth=depth)
            rows.append(note(text=each.preview.warning, tone="info"))
    buttons = []
    count = len(moves) - len(left_out)
    if count or not moves:
        label = tr("Allow the first") if later else tr("Allow")
        label = tr("Allow {} of {}").format(count, len(moves)) if left_out else label
        buttons.append(RowButton(label, actions.Allow(key), primary=True))
        if later:
            every = tr("Allow all {}").format(len(later) + 1)
            buttons.append(RowButton(every, actions.Allow(key, with_later=True)))
    if is_result or approval.tool == "web_search":
        label = tr("Allow all results") if is_result else tr("Allow, and read the results")
        buttons.append(RowButton(label, actions.Allow(key, with_results=True)))
    if preview.grant and not left_out:
        what = tr("this tool") if preview.grant == f"tool:{approval.tool}" else preview.grant_label
        always = tr("Always in this chat: {}").format(what)
        buttons.append(RowButton(always, actions.Allow(key, always=True)))
    if later:
        buttons.append(RowButton(tr("Deny all"), actions.Deny(key, with_later=True)))
    buttons.append(RowButton(tr("Deny the first") if later else tr("Deny"), actions.Deny(key)))
    card = partial(ApprovalRow, key=f"{key}/ask", message=message, depth=depth, gap=8, tone="ask")
    subject = call_text.approval_subject(approval)
    if _is_arguments(approval) and not (later or moves):  # They are listed just above.
        subject = call_text.from_server(approval.tool)
    return [*rows, card(title=title, subject=subject, text=preview.warning, buttons=(*buttons,))]


def _heading(approval: Approval, title: str, message: str, depth: int) -> Row:
    text = dotted(title, call_text.approval_subject(approval))
    return ButtonRow(key=f"{approval.key}/head", message=message, depth=depth, gap=10, text=text)


def _is_arguments(approval: Approval) -> bool:
    body = approval.preview.body
    arguments = approval.arguments
    return body.startswith("{") and body == json.dumps(arguments, indent=2, ensure_ascii=False)


def _preview_rows(approval: Approval, message: str, depth: int) -> list[Row]:
    preview = approval.preview
    is_json = _is_arguments(approval)
    if is_json and not approval.arguments:
        return []
    body = call_text.arguments_text(approval.arguments) if is_json else preview.body
    body = call_text.diff_text(body) if preview.kind == "diff" else body
    language = "python" if approval.tool == "python" else "diff" * (preview.kind == "diff")
    shown = split(escape_controls(body), "code", language)
    return text_rows(f"{approval.key}/preview", message, depth, "output", shown)
