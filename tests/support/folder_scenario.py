"""A chat at work in a folder, which is then undone and redone.

`tell` is called at each point of its progress, with the ids of any messages just stored.
"""

import asyncio
import os
import random
from functools import cache

from tests.support import small_shell
from tests.support.script import Say, call
from tests.support.systems import IS_WINDOWS
from tillerman import CancellationToken, Scope
from tillerman.core.events import Saved
from tillerman.documents import authoring
from tillerman.host.app_paths import AppPaths
from tillerman.host.chats import edits
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.front_end import FrontEnd
from tillerman.host.chats.session import ChatSession
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.tools.commands import shell

CALLS = {
    "confined": call("shell", command="echo 1 >> effects; rm -r old; sleep 0.02; mv a.txt b.txt"),
    "background": call("shell", command="echo 2 >> effects; sleep 600", background=True),
    "append": call("append_file", path="effects", content="3"),
    "move": call("move_files", moves=[{"from": f"{n}.md", "to": f"new/{n}.md"} for n in range(9)]),
    "reader": call("read_file", path="costs.xlsx"),
    "index": call("search_documents", query="harbour"),
}


@cache
def files():
    workbook = authoring.workbook(authoring.rows_of("item,cost\nrope,3"), CancellationToken())
    notes = {f"{n}.md": f"The harbour has {n} ships.\n" for n in range(9)}
    return notes | {"effects": "", "a.txt": "A", "old/deep/c.txt": "C", "costs.xlsx": workbook}


def model(seed):
    """Asks for three of the calls, each once, so one that happens twice is the app's fault."""
    steps = random.Random(seed).sample(list(CALLS.values()), 3)
    return lambda seen: steps.pop() if steps else Say("All done, at last.", pace=0.002)


def chat_in(folder, url):
    allowed = ("shell",) if IS_WINDOWS else ()  # There each command would ask.
    launch = Launch(provider="vllm", model="m", base_url=url, mode="auto", allow=allowed)
    return ChatSession(
        Host(AppPaths(folder / "home", folder / "home"), launch),
        Scope(session="s"),
        front_end=FrontEnd(approvals="deny"),
    )


async def work(chat, folder, tell):
    def hear(event):
        if isinstance(event, Saved):
            tell(*(record.id for record in event.records if hasattr(record, "role")))
        elif getattr(event, "type", "") in ("tool_started", "tool_finished", "text_delta"):
            tell()

    chat.subscribers.add(hear)
    tell()
    await chat.refresh()  # This upgrades the database.
    await chat.pick_workspace(str(folder / "work"))
    outcome = await chat.send(Draft("Begin"))
    for is_redo in (False, True) * (outcome.status == "completed"):
        tell()
        await edits.undo(chat, [outcome.run], is_redo)
    return outcome


def main(url, folder, pipe):
    async def run():
        await work(chat_in(folder, url), folder, lambda *ids: pipe.send(ids))
        os._exit(0)

    if IS_WINDOWS:
        shell.platforms = small_shell
    asyncio.run(run())
