"""The rows of a call that waits for the user's approval."""

import json
from collections.abc import Callable, Collection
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
    """Build the rows that preview a call and the later ones, and the card that answers below them.

    `is_result` is True for a call that reads a page which a search has found.
    """
    key = approval.key
    moves = moves_of(approval)
    left_out = pending.unticked.get(key, frozenset())
    later = pending.later.get(key, ())
    title = title_of(approval.tool)
    rows = list[Row]()
    if later:
        rows.append(_heading(approval, f"1. {title}", message, depth))
    if moves:
        rows += _move_rows(approval, left_out, message, depth)
    else:
        rows += _preview_rows(approval, message, depth)
    for number, each in enumerate(later, 2):
        rows.append(_heading(each, f"{number}. {title_of(each.tool)}", message, depth))
        rows += _preview_rows(each, message, depth)
        if each.preview.warning not in ("", approval.preview.warning):
            note = partial(ButtonRow, key=f"{each.key}/warning", message=message, depth=depth)
            rows.append(note(text=each.preview.warning, tone="info"))
    subject = call_text.approval_subject(approval)
    if _is_arguments(approval) and not (later or moves):  # They are listed just above.
        subject = call_text.from_server(approval.tool)
    card = ApprovalRow(
        key=f"{key}/ask",
        message=message,
        depth=depth,
        gap=8,
        tone="ask",
        title=title,
        subject=subject,
        text=approval.preview.warning,
        buttons=_buttons(approval, len(left_out), len(later), is_result),
    )
    return [*rows, card]


def _move_rows(
    approval: Approval, left_out: Collection[int], message: str, depth: int
) -> list[Row]:
    """Build a row with a tick box for each move of a batch."""
    rows = list[Row]()
    for at, move in enumerate(moves_of(approval)):
        tick = TickRow(
            key=f"{approval.key}/{at}",
            message=message,
            depth=depth,
            gap=10 if at == 0 else 0,
            text=escape_controls(f"{move['from']}  →  {move['to']}"),
            is_ticked=at not in left_out,
            action=actions.Tick(approval.key, at),
        )
        rows.append(tick)
    return rows


def _buttons(
    approval: Approval, left_out: int, later: int, is_result: bool
) -> tuple[RowButton, ...]:
    """Build the card's buttons. `left_out` counts unticked moves, and `later` the later calls."""
    key = approval.key
    preview = approval.preview
    moves = len(moves_of(approval))
    ticked = moves - left_out
    buttons = []
    if ticked or not moves:
        if left_out:
            label = tr("Allow {} of {}").format(ticked, moves)
        elif later:
            label = tr("Allow the first")
        else:
            label = tr("Allow")
        buttons.append(RowButton(label, actions.Allow(key), primary=True))
        if later:
            every = tr("Allow all {}").format(later + 1)
            buttons.append(RowButton(every, actions.Allow(key, with_later=True)))
    with_results = actions.Allow(key, with_results=True)
    if is_result:
        buttons.append(RowButton(tr("Allow all results"), with_results))
    elif approval.tool == "web_search":
        buttons.append(RowButton(tr("Allow, and read the results"), with_results))
    if preview.grant and not left_out:
        what = preview.grant_label
        if preview.grant == f"tool:{approval.tool}":
            what = tr("this tool")
        always = tr("Always in this chat: {}").format(what)
        buttons.append(RowButton(always, actions.Allow(key, always=True)))
    if later:
        buttons.append(RowButton(tr("Deny all"), actions.Deny(key, with_later=True)))
        buttons.append(RowButton(tr("Deny the first"), actions.Deny(key)))
    else:
        buttons.append(RowButton(tr("Deny"), actions.Deny(key)))
    return tuple(buttons)


def _heading(approval: Approval, title: str, message: str, depth: int) -> Row:
    text = dotted(title, call_text.approval_subject(approval))
    return ButtonRow(key=f"{approval.key}/head", message=message, depth=depth, gap=10, text=text)


def _is_arguments(approval: Approval) -> bool:
    """True if the call's preview is only its arguments, as JSON."""
    body = approval.preview.body
    arguments = approval.arguments
    return body.startswith("{") and body == json.dumps(arguments, indent=2, ensure_ascii=False)


def _preview_rows(approval: Approval, message: str, depth: int) -> list[Row]:
    preview = approval.preview
    is_json = _is_arguments(approval)
    if is_json and not approval.arguments:
        return []
    body = preview.body
    if is_json:
        body = call_text.arguments_text(approval.arguments)
    language = ""
    if preview.kind == "diff":
        body = call_text.diff_text(body)
        language = "diff"
    if approval.tool == "python":
        language = "python"
    shown = split(escape_controls(body), "code", language)
    return text_rows(f"{approval.key}/preview", message, depth, "output", shown)
