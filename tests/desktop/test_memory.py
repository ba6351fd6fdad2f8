"""What the window keeps of runs that have ended."""

import gc
import weakref

from tests.support.script import call
from tillerman.core.events import RunStarted
from tillerman_desktop.app import collector


async def test_runs_that_tracebacks_hold_do_not_pile_up(ui, server, monkeypatch, closing):
    monkeypatch.setattr(collector, "RUNS_BETWEEN", 3)
    # A connection keeps the run that opened it, and a title's request makes a run open one.
    await ui.host.settings.change(["write_titles"], False)
    gc.disable()
    closing.callback(gc.enable)
    copies = []

    def watch(event):
        if isinstance(event, RunStarted):
            copies.append(weakref.ref(ui.chat.live.handle._tree.journal.conversation))

    ui.chat.subscribers.add(watch)
    for _ in range(3):
        server.script(call("calculator", expression="1 / 0"), "It cannot be done.")
        await ui.ask("Divide")
    assert [each() for each in copies[:2]] == [None, None]
