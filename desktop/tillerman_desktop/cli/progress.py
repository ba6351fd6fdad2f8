"""The progress of downloads and of indexing, on standard error."""

import asyncio
import time
from typing import TYPE_CHECKING

from tillerman.host.downloads import Download
from tillerman.system.files import size_label
from tillerman_desktop.cli.terminal import say

if TYPE_CHECKING:
    from tillerman.tools.index.document_index import DocumentIndex, Progress

SECONDS = 2


class DownloadProgress:
    """Prints a download's progress, every two seconds."""

    _said: float | None = None

    def __call__(self, download: Download) -> None:
        if self._said is None:
            title = download.model.title
            size = size_label(download.size)
            say(f"Downloading {title} ({size}). Ctrl+C stops; it can be resumed.")
        elif time.monotonic() - self._said < SECONDS:
            return
        else:
            say(f"  {download.have / download.size:.0%}, {size_label(download.speed)}/s")
        self._said = time.monotonic()


async def report_indexing(index: "DocumentIndex") -> None:
    """Print its progress until cancelled."""
    said = None
    while True:
        await asyncio.sleep(SECONDS)
        text = indexing_text(index.progress)
        if text not in ("", said):
            said = text
            say(said)


def indexing_text(progress: "Progress") -> str:
    if not progress.total:
        return ""
    unit = "files read" if progress.stage == "reading" else "passages embedded"
    return f"Indexing: {progress.done:,} of {progress.total:,} {unit}."
