"""Waiting for the user. A wait is a row of the store, so any process can answer it."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tillerman.core.errors import ConfigError, StoreError
from tillerman.core.records import Verdict
from tillerman.runs.journal import Journal
from tillerman.runs.tree import Tree
from tillerman.store.protocols import SharedStore
from tillerman.system import threads
from tillerman.system.cancellation import mark_retrieved, wait_for_all
from tillerman.tools.tool import Denial

POLL_SECONDS = 0.5


async def ask(tree: Tree, key: str, callback: Callable[[Any], Any], request: object) -> Any:
    """Return the callback's answer, or the `Verdict` that another process has stored first."""
    with tree.clock.stopped():
        if not isinstance(tree.store, SharedStore):
            return await threads.call(callback, request)
        asking = asyncio.create_task(threads.call(callback, request))
        asking.add_done_callback(mark_retrieved)
        try:
            while True:
                await asyncio.wait([asking], timeout=POLL_SECONDS)
                with suppress(StoreError):  # The next commit says what is wrong with the store.
                    verdict = await tree.store.verdict_on(tree.scope, key)
                    if verdict:
                        return verdict
                if asking.done():
                    return asking.result()
        finally:
            asking.cancel()
            await wait_for_all([asking])


def note_answers(journal: Journal, answers: Mapping[str, bool | Denial]) -> None:
    """Put a run's `answers` into the rows of the calls that wait for them."""
    waiting = {call.id: call for call in journal.conversation.approvals()}
    for key, answer in answers.items():
        if key not in waiting:
            raise ConfigError(f"No call with the key {key!r} waits for approval.")
        verdict = Verdict(bool(answer), getattr(answer, "reason", ""))
        journal.add(replace(waiting[key], verdict=verdict))
