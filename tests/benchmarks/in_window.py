"""Measurements that are made inside the real window, one for each process."""

import asyncio
import json
import os
import statistics
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from tests.support import many_tools
from tests.support.driver import Driver
from tests.support.waiting import until
from tillerman import McpServer
from tillerman.documents import loading
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.front_end import FrontEnd
from tillerman.host.chats.inspection import inspect
from tillerman.providers.local import catalogue
from tillerman_desktop.app.application import prepare
from tillerman_desktop.app.loop import Loop


@contextmanager
def longest_stall():
    stall, last, timer = (
        [0.0],
        time.perf_counter(),
        QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer),
    )

    def beat():
        nonlocal last
        stall[0], last = max(stall[0], time.perf_counter() - last), time.perf_counter()

    timer.timeout.connect(beat)
    timer.start()
    yield stall
    beat()
    timer.stop()


async def warm_up(ui):
    """Loads what any first message of each kind loads."""
    await ui.wiring.show("warm")
    await asyncio.sleep(1.5)
    await ui.wiring.show()


async def opening(ui, session):
    await warm_up(ui)
    openings = []
    for _ in range(9):
        await ui.wiring.show()
        await asyncio.sleep(0.05)
        began = time.perf_counter()
        await ui.wiring.show(session)
        ui.window.repaint()
        openings.append(time.perf_counter() - began)
    return statistics.median(openings)


async def reading(ui, session):
    await warm_up(ui)
    await ui.wiring.show(session)
    transcript, steps = ui.transcript, []
    for distance in (-96, -650):  # Some turns of the wheel, then page by page to the start.
        while (transcript.top or transcript.offset or ui.chat.history.has_earlier) and (
            distance < -96 or len(steps) < 50
        ):
            began = time.perf_counter()
            transcript.scroll_by(distance)
            if distance == -96:
                ui.window.repaint()
                steps.append(time.perf_counter() - began)
            await asyncio.sleep(0.001)
    for _ in range(50):
        began = time.perf_counter()
        transcript.scroll_by(96)
        ui.window.repaint()
        steps.append(time.perf_counter() - began)
    return {
        "scroll": statistics.mean(steps),
        "memory": psutil.Process().memory_full_info().pss,
    }


async def chatting(ui, turns):
    """The memory after the first 50 turns, and after all."""
    await warm_up(ui)
    sizes = []
    for number in range(1, int(turns) + 1):
        await ui.ask(f"What is on the list for day {number}?")
        sizes.append(psutil.Process().memory_info().rss)
    return sizes[49], sizes[-1]


async def streaming(ui):
    """The CPU for each chunk, once the long first one has been dealt with."""
    await warm_up(ui)
    arrivals = []

    def note(event):
        if getattr(event, "type", "") == "text_delta":
            arrivals.append(time.process_time())

    ui.chat.subscribers.add(note)
    await ui.ask("Go")
    return (arrivals[-1] - arrivals[100]) / (len(arrivals) - 101)


async def reviewing(ui):
    """Opens the Review panel, and goes to the list's last line and to its group."""
    ui.wiring.open_review()
    panel = ui.wiring.review
    await until(lambda: panel.list.items, 120)
    await until(panel.file_page.changes.accessibleDescription, 120)
    await asyncio.sleep(2)
    for position in (len(panel.list.items) - 1, 0):
        panel.list.setCurrentIndex(panel.list.model().index(position))
        await asyncio.sleep(0.5)


async def stall(ui, job, subject=""):
    await warm_up(ui)
    if job == "images":  # A later step sends them again, which is what is measured.
        await ui.chat.send(Draft("Look", tuple(map(loading.load, Path(subject).glob("*.png")))))
    if job == "tools":
        await ui.host.servers.save(McpServer("many", (sys.executable, many_tools.__file__, "500")))
        await ui.host.servers.settled(60)
        await asyncio.sleep(0.5)
    if job in ("scan", "review", "rows"):
        await ui.chat.pick_workspace(subject)
        await ui.chat.pick_mode("auto")
        ui.chat.front_end = FrontEnd(approvals="deny")
    if job in ("review", "rows"):
        await ui.chat.send(Draft("Go"))
        await asyncio.sleep(0.5)
    if job == "steps":
        await ui.host.settings.change(["limits", "max_iterations"], 2000)
    with longest_stall() as longest:
        if job in ("stream", "images"):
            await ui.ask("Go")
        elif job in ("scan", "steps"):
            assert (await ui.chat.send(Draft("Go"))).text == "Done."
        elif job in ("review", "rows"):
            await reviewing(ui)
        elif job == "index":
            await ui.chat.pick_workspace(subject)
            await (index := await ui.host.indexes.open("default", subject)).update()
            assert index.counts.files == 5000
        elif job == "diagram":
            await ui.wiring.show(job)
            drawn = asyncio.Event()
            ui.wiring.services.typesetter.pictures.ready.connect(drawn.set)
            await drawn.wait()
        elif job == "open":
            await ui.wiring.show(subject)
        elif job == "tools":
            await ui.click("Tools*")
            await ui.click("Many")
            await asyncio.sleep(2)
            await ui.press("Esc")
        elif job == "search":
            for length in range(1, len(subject) + 1):
                ui.window.sidebar.search.setText(subject[:length])
                await asyncio.sleep(0.15)
            await until(lambda: ui.window.sidebar.list.entries[0].snippet.count("harbour"), 60)
        else:
            from tillerman.host.import_export.importing import import_file

            assert (await import_file(ui.host.store, Path(subject), "tillerman", "default")).added
        await asyncio.sleep(0.5)
    return longest[0]


async def opening_messages(chat):
    """What the chat would send before its next message, as the inspector shows it."""
    shown = (await inspect(chat, with_request=True)).request
    return json.loads(shown[shown.index("{") :])["messages"][:-1]


async def generating(ui):
    """Tokens a second, in the window and straight from the same engine."""
    model, prompt, window, direct = (
        catalogue.find("tiny"),
        "Write a very long story about a ship.",
        [],
        [],
    )
    await ui.wiring.chats.set_default_model("local/tiny")
    await ui.host.settings.change(
        ["models", "local/tiny"], {"temperature": 0, "max_output_tokens": 300}
    )
    await ui.ask("Hi")
    (engine,) = ui.host.local.engines.values()
    for _ in range(5):
        await ui.wiring.show()
        opening = await opening_messages(ui.chat)
        await ui.ask(prompt)
        reply = ui.chat.history.conversation.branch()[-1]
        window.append(reply.usage.output_tokens / reply.seconds)
        body = {
            "model": model.id,
            "temperature": 0,
            "max_tokens": 300,
            "messages": [*opening, {"role": "user", "content": prompt}],
        }
        with httpx2.Client(
            trust_env=False, timeout=600, headers={"Authorization": f"Bearer {engine.key}"}
        ) as client:
            began = time.perf_counter()
            usage = client.post(f"{engine.address}/v1/chat/completions", json=body).json()["usage"]
            direct.append(usage["completion_tokens"] / (time.perf_counter() - began))
    return statistics.median(window), statistics.median(direct)


async def main(name, *arguments):
    ui = await Driver(Path(os.environ["TILLERMAN_HOME"])).open()
    result = await globals()[name](ui, *arguments)
    await ui.wiring.show()
    await ui.close()
    print(json.dumps(result))


prepare(application := QApplication([]))
with (loop := Loop(application)):
    asyncio.set_event_loop(loop)
    loop.run_until_complete(main(*sys.argv[1:]))
