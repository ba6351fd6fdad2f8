"""The rows of a call that waits for the user's approval."""

import json
from functools import partial

from tillerman.host.chats.pending import moves_of
from tillerman.tools.tool import Approval
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript import actions, call_text
from tillerman_desktop.transcript.rows import ApprovalRow, Row, RowButton, TickRow, text_rows
from tillerman_desktop.ui.words import tr


def approval_rows(
    approval: Approval, title: str, left_out: frozenset[int], message: str, depth: int
) -> list[Row]:
    """What the call would do, above the card that answers it."""
    key, preview, moves = approval.key, approval.preview, moves_of(approval)
    rows: list[Row] = []
    for at, move in enumerate(moves):
        tick = partial(
            TickRow, key=f"{key}/{at}", message=message, depth=depth, gap=0 if at else 10
        )
        text = escape_controls(f"{move['from']}  →  {move['to']}")
        rows.append(tick(text=text, is_ticked=at not in left_out, action=actions.Tick(key, at)))
    if not moves:
        is_json = preview.body == json.dumps(approval.arguments, indent=2, ensure_ascii=False)
        body = call_text.arguments_text(approval.arguments) if is_json else preview.body
        shown = split(escape_controls(body), "code", "diff" * (preview.kind == "diff"))
        rows += text_rows(f"{key}/preview", message, depth, "output", shown)
    buttons, count = [], len(moves) - len(left_out)
    if count or not moves:
        label = tr("Allow {} of {}").format(count, len(moves)) if left_out else tr("Allow")
        buttons.append(RowButton(label, actions.Allow(key), primary=True))
    if preview.grant and not left_out:
        what = title if preview.grant == f"tool:{approval.tool}" else preview.grant_label
        always = tr("Always in this chat: {}").format(what)
        buttons.append(RowButton(always, actions.Allow(key, always=True)))
    buttons.append(RowButton(tr("Deny"), actions.Deny(key)))
    card = partial(ApprovalRow, key=f"{key}/ask", message=message, depth=depth, gap=8, tone="ask")
    subject = call_text.approval_subject(approval)
    return [*rows, card(title=title, subject=subject, text=preview.warning, buttons=(*buttons,))]
