"""Whenever a run is stopped or killed, the promises hold. KILLS=1000 makes the long sweep."""

import asyncio
import itertools
import os
import random
import shutil
import sys

import pytest

from tests.support import command, scenario
from tillerman import ConfigError, Scope, SqliteStore
from tillerman.events import Saved

KILLS = int(os.environ.get("KILLS", 36))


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
