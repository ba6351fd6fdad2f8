"""The Context tab: the next request, the summary and the pinned messages."""

from tillerman.core.errors import TillermanError
from tillerman.core.messages import Message
from tillerman.host.chats import edits, inspection
from tillerman.host.chats.session import ChatSession
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import Item, Scrolled, row
from tillerman_desktop.ui.sheets import Sheet, show_text, text_area
from tillerman_desktop.ui.widgets import Button, Elided, Label, progress_bar
from tillerman_desktop.ui.words import amount, one_line, tokens, tr


class ContextTab(Scrolled):
    def __init__(self, services: Services) -> None:
        super().__init__((16, 8, 16, 16))
        self._tasks = services.tasks

    async def refresh(self, chat: ChatSession) -> None:
        slot = self._tasks.slot
        try:
            found = await inspection.inspect(chat, with_request=False)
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
        items: list[Item] = [Label(tr("Tokens in the next request"), "strong", wrap=True)]
        for part, count in found.tokens.items():
            items.append(row(Label(names[part]), None, Label(f"{count:,}", "muted")))
        total = sum(found.tokens.values())
        bar = progress_bar(tr("Share of the context in use"))
        if found.window:
            bar.setValue(min(1000 * total // found.window, 1000))
            size = tr("{} of {}").format(amount(total), tokens(found.window))
        else:
            bar.setValue(0)
            size = tr("{}, of a context of unknown size").format(tokens(total))
        items += [4, bar, Label(size, "muted", wrap=True), 8]
        items.append(Button(tr("Show the request"), slot(self._show_request, chat)))
        compact = slot(inspection.compact_now, chat)
        items.append(Button(tr("Summarise now"), compact))
        if summary := found.summary:
            start = Label(one_line(summary.text, 600), wrap=True)
            items += [8, Label(tr("Summary"), "strong"), start]
            items.append(Button(tr("Edit the summary"), slot(self._edit, chat, summary)))
        items += [8, Label(tr("Pinned messages"), "strong")]
        pinned = [message for message in chat.history.conversation.branch() if message.pinned]
        for message in pinned:
            unpin = Button(tr("Unpin"), slot(edits.toggle_pin, chat, message.id), icon="close")
            items.append(row(Elided(one_line(message.text)), unpin))
        if not pinned:
            text = tr("A message that you pin is never summarised. The pin is below each one.")
            items.append(Label(text, "muted", wrap=True))
        self.show_items(*items)

    async def _show_request(self, chat: ChatSession) -> None:
        found = await inspection.inspect(chat, with_request=True)
        await show_text(self, self._tasks, tr("The next request"), found.request)

    async def _edit(self, chat: ChatSession, summary: Message) -> None:
        sheet = Sheet(self, self._tasks, tr("Summary"), 680)
        area = text_area(tr("Sent in place of the earlier messages"), summary.text, 16)
        sheet.form.add(area)
        await sheet.ask(lambda: edits.edit_summary(chat, summary, area.toPlainText()))
