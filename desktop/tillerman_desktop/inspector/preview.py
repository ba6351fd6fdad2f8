"""The inspector's tab for a file or a cited source."""

from tillerman.core.messages import Source
from tillerman.host.chats.session import ChatSession
from tillerman_desktop.preview import FilePreview


class PreviewTab(FilePreview):
    subject: tuple[str, str] | Source | None = None
    """A folder and a path in it, or a cited source."""
    reply = ""

    async def refresh(self, chat: ChatSession) -> None:
        if isinstance(self.subject, Source):
            self.show_source(self.subject, self.reply)
        elif self.subject:
            self.show_file(*self.subject)
