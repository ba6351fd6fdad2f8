"""What the model will be sent next."""

from tillerman.errors import TillermanError
from tillerman.host import inspection, revision
from tillerman.messages import Message
from tillerman_desktop.chat.intents import Intents
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.ui.layouts import Item, Scrolled, row
from tillerman_desktop.ui.sheets import Sheet, show_text, text_area
from tillerman_desktop.ui.widgets import Button, Elided, Label, progress_bar
from tillerman_desktop.ui.words import amount, one_line, tokens, tr


class ContextTab(Scrolled):
    def __init__(self, desk: Desk, intents: Intents) -> None:
        super().__init__((16, 8, 16, 16))
        self._desk, self._intents = desk, intents

    async def refresh(self) -> None:
        chat, slot = self._desk.current, self._desk.tasks.slot
        try:
            found = await inspection.inspect(chat.chat, with_request=False)
        except TillermanError as error:
            self.show_items(Label(str(error), "muted", wrap=True))
            return
        names = {
            "system": tr("System"),
            "tools": tr("Tools"),
            "summary": tr("Summary"),
            "attachments": tr("Attachments"),
            "messages": tr("Messages"),
        }
        items: list[Item] = [
            row(Label(names[part]), None, Label(f"{size:,}", "muted"))
            for part, size in found.tokens.items()
        ]
        total, bar = sum(found.tokens.values()), progress_bar(tr("Share of the context in use"))
        bar.setValue(min(1000 * total // found.window, 1000) if found.window else 0)
        size = (
            tr("{} of {}").format(amount(total), tokens(found.window))
            if found.window
            else tr("{}, of a context of unknown size").format(tokens(total))
        )
        items += [
            4,
            bar,
            Label(size, "muted", wrap=True),
            8,
            Button(tr("Show the request"), slot(self._show_request)),
        ]
        items.append(Button(tr("Summarise earlier messages now"), slot(self._compact)))
        if found.summary:
            items += [
                8,
                Label(tr("Summary"), "strong"),
                Label(one_line(found.summary.text, 600), wrap=True),
            ]
            items.append(Button(tr("Read and edit the summary"), slot(self._edit, found.summary)))
        items += [8, Label(tr("Pinned messages"), "strong")]
        pinned = [message for message in chat.conversation.branch() if message.pinned]
        items += (
            row(
                Elided(one_line(m.text)),
                Button(tr("Unpin"), slot(self._intents.pin, m.id), icon="close"),
            )
            for m in pinned
        )
        if not pinned:
            items.append(
                Label(
                    tr("A message that you pin is never summarised. The pin is below each one."),
                    "muted",
                    wrap=True,
                )
            )
        self.show_items(*items)

    async def _show_request(self) -> None:
        found = await inspection.inspect(self._desk.current.chat, with_request=True)
        await show_text(self, self._desk.tasks, tr("The next request"), found.request)

    async def _compact(self) -> None:
        chat = self._desk.current.idle()
        await chat.occupy(inspection.compact_now(chat.chat))

    async def _edit(self, summary: Message) -> None:
        chat, sheet = self._desk.current, Sheet(self, self._desk.tasks, tr("Summary"), 680)
        area = sheet.form.add(
            text_area(tr("Sent in place of the earlier messages"), summary.text, 16)
        )

        async def save() -> None:
            chat.conversation.apply(
                [
                    await revision.edit_summary(
                        self._desk.host.store, chat.scope, summary, area.toPlainText()
                    )
                ]
            )
            await chat.refresh()

        await sheet.ask(save)
