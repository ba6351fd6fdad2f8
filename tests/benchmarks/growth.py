"""Long runs and long replies, through the app's own assistant."""

import asyncio
import json
import statistics
import threading
import time
from functools import partial
from itertools import count, pairwise

import psutil

from tests.benchmarks.library import cpu
from tests.benchmarks.measuring import compared, in_turns, megabytes
from tests.benchmarks.window import sentences
from tests.support.script import Say, call
from tillerman import Scope
from tillerman.host.app_paths import AppPaths
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.session import ChatSession
from tillerman.host.host import Host
from tillerman.host.launch import Launch

STEPS = 20_000


async def send(server, folder, listen=lambda _: None):
    limits = {"max_iterations": 2 * STEPS, "timeout": None, "compact_above_messages": 40}
    launch = Launch(provider="vllm", model="m", base_url=server.url, limits=limits)
    (work := folder / "work").mkdir()
    host = Host(AppPaths(folder / "home", folder / "home"), launch)
    await (chat := ChatSession(host, Scope())).pick_workspace(str(work))
    chat.subscribers.add(listen)
    outcome = await chat.send(Draft("Go"))
    await host.aclose()
    assert outcome.status == "completed", outcome


def long_run(server, folder):
    """The scripted server shares the process, so only the loop's thread and the store's count."""
    numbers, times = count(), []

    def model(seen):
        server.requests.clear()
        if not seen.tools:
            return "A summary."
        return call("calculator", expression=f"{n} + 1") if (n := next(numbers)) < STEPS else "Done"

    def note(event):
        if getattr(event, "type", "") == "step_started" and event.step % 100 == 0:
            times.append(sum(map(time.clock_gettime, own_clocks())))

    server.otherwise = model
    asyncio.run(send(server, folder, note))
    costs = [(after - before) / 100 for before, after in pairwise(times)]
    early, late = statistics.median(costs[:20]), statistics.median(costs[-20:])
    yield compared(f"CPU per step late in {STEPS:,}, with summaries", late, "early", early, "≤ 1.2")


def own_clocks():
    ours = (t for t in threading.enumerate() if t.name.startswith(("MainThread", "store")))
    return [time.pthread_getcpuclockid(each.ident) for each in ours]


def disk(server, folder):
    text = "\n\n".join(sentences(12_000))[:2_000_000]
    server.script(Say(text, chunk=500, pace=0.01))
    before = psutil.Process().io_counters().write_bytes
    asyncio.run(send(server, folder))
    written = psutil.Process().io_counters().write_bytes - before
    measure = "Written to disk for a reply streamed over 40 s"
    yield compared(measure, written, "its size", len(text), "≤ 8", megabytes)


def assistant(server, folder):
    def model(seen):
        (folder / "sent.json").exists() or (folder / "sent.json").write_text(json.dumps(seen.body))
        server.requests.clear()
        kind, most = seen.turns[0][1].split()
        if kind == "chunks":
            return Say("word" * int(most) + "done", chunk=4)
        made = len(seen.results)
        return call("calculator", expression=f"{made} + 1") if made < int(most) else "done"

    server.otherwise = model
    cases = [("stored step of 200", "steps", 200, "≤ 2.5"), ("chunk", "chunks", 20_000, "≤ 1.3")]
    for what, kind, most, target in cases:
        measures = (
            partial(cpu, server, folder, n, f"{kind} {most}") for n in ("assistant", "bare")
        )
        ours, bare = (seconds / most for seconds in in_turns(7, *measures))
        yield compared(f"The app's assistant: CPU per {what}", ours, "bare httpx2", bare, target)


ALL = long_run, disk, assistant
