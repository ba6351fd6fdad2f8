"""How long the built-in engine keeps the user waiting: for a first word, and after Stop."""

import asyncio
import itertools
import time

import httpx2

from tests.benchmarks.errands import open_host
from tests.benchmarks.errands.checks import load, prepare
from tests.benchmarks.folder import in_turns
from tests.benchmarks.measuring import compared, shown
from tests.support.waiting import until
from tillerman import ModelOptions, Scope
from tillerman.core.events import TextDelta
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.front_end import FrontEnd
from tillerman.host.chats.inspection import warm_up
from tillerman.host.chats.session import ChatSession

PLACES = "Canada", "Peru", "Kenya", "Norway", "Japan", "Chile", "Egypt", "Spain", "Nepal"
ROUNDS = 9
UNREAD = 12
"""The characters at the end of a message that the engine has not read when it is sent."""


def first_token(server, home):
    return asyncio.run(_measure(home))


async def _measure(home):
    (home / "app").mkdir()
    host, names, rows = await open_host(home / "app"), itertools.count(), []
    questions = (
        f"Hello from {a} and {b}, how are you?" for a, b in itertools.permutations(PLACES, 2)
    )
    prepare((await asyncio.to_thread(load, "one_line"))[0], folder := home / "work")

    async def started(workspace, text, typed):
        chat = ChatSession(host, Scope(session=str(next(names))))
        chat.front_end = FrontEnd(approvals="deny")
        await chat.pick_workspace(workspace)
        await warm_up(chat, typed)
        return chat, time.perf_counter(), asyncio.create_task(chat.send(Draft(text)))

    async def ours(workspace):
        text, heard = next(questions), asyncio.Event()
        chat, began, sending = await started(workspace, text, text[:-UNREAD])
        chat.subscribers.add(lambda event: isinstance(event, TextDelta) and heard.set())
        await asyncio.wait_for(heard.wait(), 60)
        seconds = time.perf_counter() - began
        await sending
        return seconds

    async def bare():
        [engine] = host.local.engines.values()
        body = {"messages": [{"role": "user", "content": next(questions)}], "max_tokens": 1}
        began, key = time.perf_counter(), {"Authorization": f"Bearer {engine.key}"}
        await client.post(f"{engine.address}/v1/chat/completions", json=body, headers=key)
        return time.perf_counter() - began

    async def after_stop():
        chat, _, sending = await started(None, f"{next(names)} " + "word " * 3000, "1")
        await until(lambda: host.local.prompt_read)
        began = time.perf_counter()
        chat.stop()
        await sending
        await bare()
        return time.perf_counter() - began

    async with httpx2.AsyncClient(trust_env=False, timeout=120) as client:
        try:
            for name, workspace, mode in (
                ("a new chat", None, None),
                ("a new chat with a folder", str(folder), None),
                ("a new chat in tool mode native", None, "native"),
            ):
                options = ModelOptions(temperature=0, tool_mode=mode)
                await host.settings.change(["models", "local/small"], options)
                first, plain = await in_turns(ROUNDS, lambda w=workspace: ours(w), bare)
                rows.append(compared(f"First token of {name}", first, "bare", plain, "≤ 1.5"))
            [seconds] = await in_turns(3, after_stop)
            rows.append(("From Stop in a long prompt to the next request's token", shown(seconds)))
        finally:
            await host.aclose()
    return rows
