"""A finished run is freed at once, without the garbage collector, which the window rarely runs."""

import asyncio
import gc
import weakref

import pytest

from tests.support.script import call
from tests.support.systems import IS_WINDOWS
from tests.support.waiting import until
from tillerman.core.events import RunStarted
from tillerman.host.chats.drafts import Draft

TURNS = {
    "reply": ["Hello."],
    "tool": [call("calculator", expression="1 + 1"), "Two."],
    "approved write": [call("write_file", path="a.txt", content="b"), "Written."],
}


@pytest.fixture
def without_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("kind", TURNS)
async def test_a_finished_run_lets_go_of_its_copy_of_the_chat(
    worker, server, workspace, without_collector, kind
):
    await worker.open(workspace)
    chat = worker.chat
    watched = []

    def watch(event):
        if isinstance(event, RunStarted):
            watched.append(weakref.ref(chat.live))
            watched.append(weakref.ref(chat.live.handle._tree.journal.conversation))

    forget = chat.subscribers.add(watch)
    server.script(*TURNS[kind])
    await asyncio.create_task(chat.send(Draft("Go")))
    forget()
    await asyncio.create_task(chat.send(Draft("Again")))
    assert watched
    if IS_WINDOWS:  # There an idle connection goes on reading, in the context of one run.
        await worker.host.providers.aclose()
    await until(lambda: not any(each() for each in watched), 5)
