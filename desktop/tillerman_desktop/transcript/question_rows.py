"""The rows of the question or the plan that waits for the user, with its buttons."""

from tillerman.host.chats.questions import Question
from tillerman.tools.access import Mode
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.rows import ApprovalRow, ButtonRow, Row, RowButton, text_rows
from tillerman_desktop.ui.words import tr

LONGEST_LABEL = 36
"""A longer option would be cut short on a button, so it stands beside one."""


def question_rows(key: str, question: Question) -> list[Row]:
    rows = text_rows(key, "", 0, "reply", split(question.text))
    if question.is_plan:
        text = tr("To carry out this plan, choose how. Or type below what should be different.")
        starts = (
            _start_button(question, "ask", tr("Start in Ask first")),
            _start_button(question, "auto", tr("Start in Work freely")),
        )
        rows.append(ButtonRow(key=key, gap=8, text=text, tone="ask"))
        return [*rows, ApprovalRow(key=f"{key}/start", gap=8, buttons=starts)]
    text = tr("The assistant is waiting for your answer. Type it below.")
    if question.options:
        text = tr("The assistant is waiting for your answer. Choose one, or type your own below.")
    rows += _option_rows(key, question)
    return [*rows, ButtonRow(key=key, gap=8, text=text, tone="ask")]


def _start_button(plan: Question, mode: Mode, label: str) -> RowButton:
    return RowButton(label, actions.Answer(plan.key, label, mode), primary=mode == "ask")


def _option_rows(key: str, question: Question) -> list[Row]:
    are_short = all(len(option) <= LONGEST_LABEL for option in question.options)
    rows: list[Row] = []
    for position, option in enumerate(question.options):
        name = f"{key}/option {position}"
        shown = escape_controls(option)
        action = actions.Answer(question.key, option)
        if are_short:
            rows.append(ButtonRow(key=name, gap=6, buttons=(RowButton(shown, action),)))
        else:
            choose = RowButton(tr("Choose"), action, owner=shown)
            rows.append(ButtonRow(key=name, gap=6, text=shown, tone="info", buttons=(choose,)))
    return rows
