"""A program that adds a provider and its key through the window's settings."""

import asyncio
import os
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from tests.support.driver import Driver
from tillerman_desktop.app.application import prepare
from tillerman_desktop.app.loop import Loop


async def main(address, key):
    ui = await Driver(Path(os.environ["TILLERMAN_HOME"])).open()
    await ui.press("Ctrl+,")
    await ui.click("Add a provider")
    for name, text in (("Address", address), ("API key", key), ("Model", "m")):
        await ui.fill(name, text)
    await ui.save()
    assert not ui.window.toasts.shown
    await ui.close()


if __name__ == "__main__":
    prepare(application := QApplication([]))
    with (loop := Loop(application)):
        asyncio.set_event_loop(loop)
        loop.run_until_complete(main(*sys.argv[1:]))
