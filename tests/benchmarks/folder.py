"""Work in a folder: confinement, undo's book-keeping and search, each beside the bare thing."""

import asyncio
import os
import statistics
import subprocess
import time

from tests.benchmarks.measuring import compared, filled, shown
from tests.support.folders import Worker
from tillerman import CancellationToken, Scope, ToolContext
from tillerman.host.app_paths import AppPaths
from tillerman.host.chats import review
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.tools.files.searching import search_files
from tillerman.undo.recording import Recording
from tillerman.undo.tracker import FolderTask


async def in_turns(rounds, *works):
    """The median seconds of each, which is what it returns if that is a number."""
    samples = [[] for _ in works]
    for _ in range(rounds):
        for work, own in zip(works, samples, strict=True):
            began, result = time.perf_counter(), await work()
            own.append(result if isinstance(result, float) else time.perf_counter() - began)
    return map(statistics.median, samples)


def with_host(measure):
    def benchmark(server, folder):
        async def main():
            host = Host(AppPaths(folder / "home", folder / "home"), Launch(allow=("shell",)))
            try:
                return [line async for line in measure(server, folder / "work", host)]
            finally:
                await host.aclose()

        return asyncio.run(main())

    benchmark.__name__ = measure.__name__
    return benchmark


@with_host
async def confined(server, folder, host):
    worker = await Worker(host, server).open(filled(folder, 200), "auto")

    async def start(**arguments):
        await worker.shell("true", **arguments)
        return worker.chat.history.conversation.branch()[-2].seconds

    ours, plain = await in_turns(31, start, lambda: start(unconfined=True))
    yield (
        "A confined command",
        shown(ours),
        f"an unconfined one {shown(plain)}",
        f"+{shown(ours - plain)}",
        "≤ +30 ms",
    )


@with_host
async def book_keeping(server, folder, host):
    trackers, task = host.undo.trackers, FolderTask(Scope(), "run", CancellationToken())
    tracker = trackers.at(filled(folder, 20_000))
    await host.store.check()

    async def cover():
        await (recording := Recording(trackers, tracker, task)).begin(True)
        assert not await recording.end() and not recording.problem

    async def walk():
        for parent, folders, files in os.walk(folder):
            for name in folders + files:
                os.lstat(os.path.join(parent, name))

    (first,) = await in_turns(1, cover)
    yield "The first scan of 20,000 files", shown(first)
    ours, bare = await in_turns(11, cover, walk)
    yield compared(
        "Undo's work for a command among them", ours, "`os.walk` with `lstat`", bare, "≤ 3"
    )


@with_host
async def reviewing(server, folder, host):
    worker = await Worker(host, server).open(filled(folder, 5000), "auto")
    code = "from pathlib import Path\nfor each in [p for p in Path().rglob('*') if p.is_file()]:\n"
    await worker.call("python", code=code + "    each.rename(f'{each}.old')")
    chat = worker.chat

    async def listing():
        assert len(await review.files(chat)) == 5000

    async def reading():
        await host.store.changes(chat.scope, worker.outcome.run)

    ours, bare = await in_turns(5, listing, reading)
    yield compared("Listing 5,000 changed files", ours, "reading their records", bare, "≤ 3")


@with_host
async def search(server, folder, host):
    context = ToolContext(workspace=filled(folder, 50_000))
    for kind, pattern in (
        ("a word", "needle42"),
        ("a pattern", r"need\w+\d"),
        ("a word that is in none", "absent"),
    ):

        async def ours(pattern=pattern):
            assert (await search_files(context, pattern)).count("\n") == 9 * (pattern != "absent")

        async def bare(pattern=pattern):
            subprocess.run(["rg", "-in", pattern, "."], cwd=folder, capture_output=True)

        times = list(await in_turns(11, ours, bare))
        yield compared(f"Searching 50,000 files for {kind}", times[0], "ripgrep", times[1], "≤ 2")


ALL = confined, book_keeping, reviewing, search
