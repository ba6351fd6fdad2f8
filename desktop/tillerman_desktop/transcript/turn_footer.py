"""What follows a turn: its sources, its file changes, why it ended, and what can be done next."""

from collections.abc import Sequence
from urllib.parse import quote

from tillerman.messages import Message, Part
from tillerman.records import RunRecord
from tillerman_desktop.model.open_chat import OpenChat
from tillerman_desktop.text.fragments import split
from tillerman_desktop.transcript.message_rows import MessageRows, pin_intent
from tillerman_desktop.transcript.rows import ButtonRow, Intent, Row, text_rows
from tillerman_desktop.ui.words import dollars, dotted, tr


class TurnFooter:
    def __init__(self, chat: OpenChat, messages: MessageRows) -> None:
        self._chat, self._messages = chat, messages

    def rows(
        self, messages: Sequence[Message], run: RunRecord | None, is_last: bool, is_current: bool
    ) -> list[Row]:
        chat, rows = self._chat, list[Row]()
        if messages and not (is_last and chat.activity and chat.activity.root):
            key = messages[0].id
            rows += self._sources(key, messages)
            if run and (files := chat.changed_files.get(run.id)):
                rows.append(files_row(run.id, files, Intent("show_files", run.id, tr("Show"))))
            if run and is_current and not chat.activity:
                rows += self._notice(run)
            elif run and run.reason:
                rows.append(ButtonRow(key=f"{key}/why", text=run.reason))
            rows += self._footer(messages, run)
        if is_last:
            rows += (
                ButtonRow(key=f"notice {text}", text=text, tone="info") for text in chat.notices
            )
            rows += self._waiting()
        return rows

    def _sources(self, key: str, messages: Sequence[Message]) -> list[Row]:
        addresses, pages = dict[str, str](), dict[str, None]()
        for message in messages:
            addresses |= {
                c.id: str(c.arguments.get("url")) for c in message.calls if c.name == "fetch_url"
            }
            if addresses:
                pages |= {
                    addresses[r.call_id]: None
                    for r in message.results
                    if r.name == "fetch_url" and r.call_id in addresses and not r.is_error
                }
        if not pages:
            return []
        title = (
            tr("1 page fetched") if len(pages) == 1 else tr("{} pages fetched").format(len(pages))
        )
        fold = self._messages.fold(f"{key}/sources", key, 0, "web", title)
        links = (f"- <{quote(page, safe=':/?#[]@!$&()*+,;=%')}>" for page in pages)
        listed = split("\n".join(links)) if fold.is_open else []
        return [fold, *text_rows(fold.key, key, 1, "quiet", listed)]

    def _footer(self, messages: Sequence[Message], run: RunRecord | None) -> list[Row]:
        first = messages[0]
        forks = [
            stepper
            for m in messages
            if m.role != "user" and (stepper := self._messages.stepper(m.id))
        ]
        reply = next((m for m in reversed(messages) if m.role == "assistant"), None)
        intents = [intent for stepper in forks for intent in stepper]
        if reply:
            intents.append(Intent("copy", reply.id, tr("Copy"), "copy"))
        if reply and first.opens_turn:
            intents.append(Intent("regenerate", first.id, tr("Regenerate"), "retry"))
            intents.append(
                Intent("regenerate_with", first.id, tr("Regenerate with another model"), "down")
            )
        if reply:
            intents.append(pin_intent(reply))
        cost = dollars(run.cost) if run and run.cost and not run.unpriced else ""
        text = dotted(reply.model.partition("/")[2].rpartition("/")[2] if reply else "", cost)
        return [
            ButtonRow(
                key=f"{first.id}/foot", message=messages[-1].id, text=text, intents=tuple(intents)
            )
        ] * bool(intents)

    def _notice(self, run: RunRecord) -> list[Row]:
        def button(text: str, verb: str = "resume") -> Intent:
            return Intent(verb, run.request or "", text, primary=True)

        key, kind = f"{run.id}/notice", run.error.kind if run.error else ""
        if self._chat.runs_elsewhere:
            text = tr("This chat is running in another window, or on the command line.")
            return [
                ButtonRow(
                    key=key,
                    gap=8,
                    text=text,
                    tone="info",
                    intents=(button(tr("Refresh"), "refresh"),),
                )
            ]
        if run.status == "needs_input":
            question = text_rows(key, "", 0, "reply", split(run.reason))
            return [
                *question,
                ButtonRow(
                    key=key,
                    gap=8,
                    text=tr("The assistant is waiting for your answer. Type it below."),
                    tone="ask",
                ),
            ]
        text, intents = run.reason, [button(tr("Continue"))]
        if run.status in ("running", "interrupted"):
            text, intents = (
                tr("This run was interrupted. All that it had finished is kept."),
                [button(tr("Resume"))],
            )
        elif run.status == "paused":
            intents = [button(tr("Resume"))]
        elif run.status == "failed":
            fix = {
                "auth": button(tr("Add key"), "add_key"),
                "quota": button(tr("Choose a model"), "choose_model"),
            }
            fix |= dict.fromkeys(("invalid_request", "context_overflow"), fix["quota"])
            intents = (
                [fix[kind], Intent("resume", "", tr("Retry"))]
                if kind in fix
                else [button(tr("Retry"))]
            )
        elif run.status == "completed" and not (text and self._chat.conversation.resumable_run()):
            intents = []
        return [
            ButtonRow(
                key=key,
                gap=8,
                text=text,
                tone="failure" if kind else "info",
                intents=tuple(intents),
            )
        ] * bool(text)

    def _waiting(self) -> list[Row]:
        chat, rows = self._chat, list[Row]()
        if chat.activity and chat.activity.unsaved:
            rows += _bubble("unsaved", chat.activity.unsaved)
        for position, draft in enumerate(chat.held if chat.activity else ()):
            rows += _bubble(f"held {position}", draft.parts)
        if chat.onward and not chat.activity:
            text, show = (
                tr("Later messages are on another branch."),
                Intent("show_version", chat.onward, tr("Go there")),
            )
            rows.append(ButtonRow(key="onward", gap=8, text=text, tone="info", intents=(show,)))
        for id, queued in chat.conversation.queued.items():
            text = (
                tr("Queued for the next step")
                if chat.activity
                else tr("Queued: it goes with the next run")
            )
            withdraw = Intent("withdraw", id, tr("Take it back"), "close")
            rows += [
                *_bubble(id, queued.parts),
                ButtonRow(key=f"{id}/bar", text=text, intents=(withdraw,), right=True),
            ]
        return rows


def _bubble(key: str, parts: Sequence[Part]) -> list[Row]:
    text = Message("user", tuple(parts)).text[:4000] or tr("(attachments)")
    return text_rows(key, "", 0, "user", split(text, "plain"))


def files_row(run: str, files: dict[str, bool], *first: Intent) -> Row:
    text = tr("1 file changed") if len(files) == 1 else tr("{} files changed").format(len(files))
    intents = list(first)
    if not all(files.values()):
        intents.append(Intent("undo", run, tr("Undo")))
    if any(files.values()):
        text = dotted(text, tr("undone") if all(files.values()) else tr("partly undone"))
        intents.append(Intent("redo", run, tr("Redo")))
    return ButtonRow(key=f"{run}/files", gap=8, text=text, tone="info", intents=tuple(intents))
