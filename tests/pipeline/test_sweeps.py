"""Whenever a run is stopped or killed, the promises hold. KILLS and CUTS make the long sweeps."""

import asyncio
import itertools
import os
import random
import shutil
import sys
from contextlib import suppress

import psutil
import pytest

from tests.pipeline.test_formats import FIRST
from tests.support import command, folder_scenario, scenario
from tests.support.cuts import cutting
from tests.support.cuts.kinds import KINDS
from tests.support.folders import fill, tree
from tests.support.waiting import until
from tillerman import ConfigError, Scope, SqliteStore
from tillerman.core.events import Saved
from tillerman.host.chats import edits
from tillerman.host.chats.drafts import Draft
from tillerman.system.cancellation import Cancelled

KILLS = int(os.environ.get("KILLS", 36))
CUTS = int(os.environ.get("CUTS", 32))
FOLDER_CUTS = min(CUTS, max(12, CUTS // 10))
"""These start commands, and cost the most. The other kinds of work share the rest."""


async def check(folder, provider, committed):
    """Goes on in both ways, each from its own copy."""
    (folder / "effects").touch()
    shutil.copytree(folder, other := folder.with_name(f"{folder.name}-copy"))
    for place, message in ((folder, None), (other, "Something new")):
        store = SqliteStore(place / "db")
        assert await store.database.read(lambda db: db.pragma("integrity_check")) == "ok"
        messages = await store.messages(Scope())
        assert committed <= {each.id for each in messages}
        try:
            outcome = await scenario.agent(provider, store, place / "effects").start(message)
            assert (outcome.status, outcome.text) == ("completed", "All done, at last.")
        except ConfigError:
            assert message is None and messages[-1].text == "All done, at last."
        effects = (place / "effects").read_text().split()
        assert len(effects) == len(set(effects))
        await store.aclose()
        shutil.rmtree(place)


@pytest.mark.parametrize("half", [0, 1])
async def test_a_stop_at_every_event(server, provider, tmp_path, half):
    connection, kinds = provider("vllm"), set()
    for stop_at in itertools.count(half, 2):
        server.otherwise, events, folder = scenario.model(), [], tmp_path / str(stop_at)
        store = SqliteStore(folder / "db")

        def hear(event, events=events, stop_at=stop_at):
            events.append(event)
            if len(events) == stop_at + 1:
                handle.stop()

        outcome = await (
            handle := scenario.agent(connection, store, folder / "effects").start(
                "Begin", on_event=hear
            )
        )
        await store.aclose()
        assert outcome.status in ("cancelled", "completed") and events[-1] == outcome
        saved = {
            r.id
            for event in events
            if isinstance(event, Saved)
            for r in event.records
            if hasattr(r, "role")
        }
        await check(folder, connection, saved)
        kinds |= {event.type for event in events}
        if len(events) <= stop_at:
            break
    assert stop_at > 100 and {"retrying", "compacting", "tool_started", "text_delta"} <= kinds


@pytest.mark.parametrize("seed", range(KILLS))
async def test_a_kill_at_a_random_point(server, provider, tmp_path, seed):
    chance, folder, server.otherwise = random.Random(seed), tmp_path / "run", scenario.model()
    async with command.started(
        "-m",
        scenario.__name__,
        server.url,
        folder / "db",
        folder / "effects",
        program=sys.executable,
    ) as process:
        lines = [process.stdout.readline() for _ in range(chance.randint(1, 14))]
        await asyncio.sleep(chance.random() * 0.015)
        process.kill()
        committed = set(b"".join([*lines, process.stdout.read()]).decode().split())
    assert committed
    await check(folder, provider("vllm"), committed)


async def stop_at(mark, delay, folder, url):
    chat, marks, loop = folder_scenario.chat_in(folder, url), [], asyncio.get_running_loop()

    def tell(*ids):
        marks.append(ids)
        if len(marks) == mark:
            loop.call_later(delay, chat.stop)

    try:
        outcome = await folder_scenario.work(chat, folder, tell)
        assert outcome.status in ("cancelled", "completed"), outcome
    except Cancelled:
        pass
    await chat.stop_everything()
    await chat.host.aclose()
    return {id for ids in marks for id in ids}


async def kill_at(mark, delay, folder, url):
    process, reader = cutting.forked(folder_scenario.main, url, folder)
    marks = []
    with reader, suppress(EOFError):
        while True:
            marks.append(reader.recv())
            if len(marks) == mark:
                await asyncio.sleep(delay)
                process.kill()
    process.join()
    assert marks and process.exitcode in (0, *cutting.KILLED)
    return {id for ids in marks for id in ids}


def processes_at(folder):
    """Those that work in the folder, or name it. A killed app's are no longer our descendants."""
    seen = psutil.process_iter(["cwd", "cmdline"])
    return [each for each in seen if str(folder) in f"{each.info['cwd']} {each.info['cmdline']}"]


@pytest.mark.parametrize("seed", range(FOLDER_CUTS))
async def test_a_stop_or_a_kill_during_work_in_a_folder(server, tmp_path, home, workspace, seed):
    chance, server.otherwise = random.Random(seed), folder_scenario.model(seed)
    shutil.copy(FIRST / "conversations.db", home)
    fill(workspace, folder_scenario.files())
    before, cut = tree(workspace), kill_at if seed % 2 else stop_at
    mark, delay = chance.randint(1, 24), chance.random() * chance.choice([0.01, 0.05, 0.3])
    committed = await cut(mark, delay, tmp_path, server.url)
    await until(lambda: not processes_at(workspace))

    chat = folder_scenario.chat_in(tmp_path, server.url)
    store = chat.host.store
    try:
        assert await store.database.read(lambda db: db.pragma("integrity_check")) == "ok"
        old = Scope(session="chat")
        assert len(await store.load(old)) == 17
        [change] = await store.file_changes(old, (await store.messages(old))[0].run)
        assert (change.before, change.after) == (b"old", b"new")
        assert committed <= {each.id for each in await store.messages(chat.scope)}
        await chat.refresh()
        await chat.recover()
        await chat.pick_workspace(str(workspace))
        resumes = chat.history.conversation.resumable_run() and chance.random() < 0.7
        outcome = await (chat.resume() if resumes else chat.send(Draft("Go on")))
        assert (outcome.status, outcome.text) == ("completed", "All done, at last.")
        effects = (workspace / "effects").read_text().split()
        assert len(effects) == len(set(effects))
        await chat.stop_everything()
        await edits.undo(chat, await store.changing_runs(chat.scope))
        assert tree(workspace) == before
    finally:
        await chat.stop_everything()
        await chat.host.aclose()
    assert not processes_at(workspace)


STEPS = {}
"""How many steps each kind and variant of work takes without a cut."""


async def prepared(kind, seed, server, folder):
    work = KINDS[kind](folder, server.url, seed)
    work.home.mkdir(parents=True, exist_ok=True)
    work.workspace.mkdir()
    server.otherwise = work.reply
    async with cutting.started(work) as host:
        await work.prepare(host)
    return work


async def check_promises(work, told):
    async with cutting.started(work) as host:
        await work.check(host, told)
        assert await host.store.database.read(lambda db: db.pragma("integrity_check")) == "ok"


async def steps_of(kind, seed, server, folder):
    """Count the work's steps, in a run without a cut, after which the promises must hold too."""
    key = kind, KINDS[kind](folder, server.url, seed).variant
    if key not in STEPS:
        work = await prepared(kind, seed, server, folder)
        told = []
        count = await cutting.count_steps(work, told.append)
        await check_promises(work, told)
        STEPS[key] = count
    return STEPS[key]


def cuts():
    """Each kind in turn, so that a sweep which is ended early has been through all of them."""
    every = ((k, way, n) for n in itertools.count() for way in ("kill", "stop") for k in KINDS)
    return list(itertools.islice(every, CUTS - FOLDER_CUTS))


@pytest.mark.parametrize(("kind", "way", "number"), cuts())
async def test_a_stop_or_a_kill_at_a_step_of_other_work(
    server, tmp_path, record_property, kind, way, number
):
    seed = f"{kind} {way} {number}"
    chance = random.Random(seed)
    steps = await steps_of(kind, seed, server, tmp_path / "uncut")
    work = await prepared(kind, seed, server, tmp_path)
    at = chance.randint(1, steps)
    delay = chance.random() * chance.choice(work.delays)
    told = []
    was_in_time = await getattr(cutting, way)(work, at, delay, told.append)
    record_property("cut", {"step": at, "of": steps, "was_in_time": was_in_time})
    await check_promises(work, told)
