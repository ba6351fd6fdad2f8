"""What an approval's card shows between its heading and its buttons."""

import json
from collections.abc import Collection, Sequence

from tillerman.core.records import Proposal
from tillerman.host.chats.pending import moves_of
from tillerman.tools.tool import Approval
from tillerman.undo.paths import printable
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript import actions, call_text
from tillerman_desktop.transcript.file_kinds import suffix_of
from tillerman_desktop.transcript.rows import (
    ButtonRow,
    CollapsibleRow,
    ProposalRow,
    Row,
    TickRow,
    estimated_height,
    text_rows,
)
from tillerman_desktop.ui.words import dotted, one_line, tr

_LISTING = ("move_files", "delete_file", "restore_file")
"""The tools whose preview is a list of files, or a sentence."""
_LAID_OUT = ("md", "markdown", "csv", "tsv", "docx", "xlsx", "xlsm", "pptx", "pdf")
"""The kinds of file that are shown as they will look, if they are new."""
LONG_BODY = 400
"""The height in pixels from which a card's heading and its buttons may not be in view together."""


def subject(approval: Approval) -> str:
    """What the heading says after the title. It leaves out what the body lists anyway."""
    preview = approval.preview
    if preview.purpose:
        return call_text.quoted(preview.purpose)
    if preview.proposal:
        name = one_line(escape_controls(printable(preview.proposal.path)))
        return dotted(name, tr("New file") if preview.proposal.before is None else "")
    if preview.is_provisional:
        return call_text.call_subject(approval.tool, approval.arguments)
    if approval.tool in call_text.PROGRAMS:
        return ""
    if approval.tool in _LISTING and "\n" not in preview.body and len(preview.body) < 200:
        return escape_controls(preview.body)
    if _is_arguments(approval):
        return call_text.from_server(approval.tool)
    return call_text.call_subject(approval.tool, approval.arguments)


def body_rows(approval: Approval, subject: str, unfolded: Collection[str]) -> list[Row]:
    """Build the body of a card whose heading has that subject."""
    preview = approval.preview
    if preview.proposal:
        return _proposal_rows(approval, preview.proposal)
    if preview.purpose:
        return _folded(approval, tr("Show the code"), unfolded)
    if preview.is_provisional:
        text = tr("What this does cannot be shown yet. It may rest on the steps above.")
        note = ButtonRow(key=f"{approval.key}/note", text=text)
        return [note, *_folded(approval, tr("Show what was asked for"), unfolded)]
    if escape_controls(preview.body) == subject:
        return []
    if approval.tool in _LISTING:
        listed = split(escape_controls(preview.body), "plain")
        return text_rows(f"{approval.key}/preview", "", 0, "reply", listed)
    return _text_rows(approval)


def _proposal_rows(approval: Approval, proposal: Proposal) -> list[Row]:
    preview = approval.preview
    # A file that calls for care, such as one that instructs agents, is shown letter for letter.
    is_new = proposal.before is None and not preview.sensitive
    rows = list[Row]()
    if proposal.remark:
        remark = escape_controls(proposal.remark)
        rows.append(ButtonRow(key=f"{approval.key}/remark", gap=6, text=remark))
    shown = ProposalRow(
        key=f"{approval.key}/proposal",
        gap=8,
        proposal=proposal,
        as_it_will_look=proposal.is_made or (is_new and suffix_of(proposal.path) in _LAID_OUT),
        plain=preview.body,
    )
    return [*rows, shown]


def _folded(approval: Approval, title: str, unfolded: Collection[str]) -> list[Row]:
    key = f"{approval.key}/code"
    fold = CollapsibleRow(key=key, icon="eye", title=title, is_open=key in unfolded)
    if fold.is_open:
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
