"""Keeping receipts true to their runs, whichever process has gone on with them or has died."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from tillerman.core.errors import TillermanError
from tillerman.core.messages import Message
from tillerman.core.outcome import Status
from tillerman.core.records import Scope
from tillerman.host.routines import due
from tillerman.store import routine_runs
from tillerman.store.app_store import AppStore
from tillerman.store.ledger import Ledger
from tillerman.store.routine_runs import RunState
from tillerman.store.routine_store import RoutineStore
from tillerman.store.routines import WAITING, Receipt, Routine
from tillerman.system.threads import import_in_thread, in_thread

if TYPE_CHECKING:
    from tillerman.host.host import Host

Report = Callable[[Routine, Receipt], object]
Refusal = tuple[Status, str]
"""How a run has ended that never reached the store."""

_CLAIMS = "(routines)"
RESUMING_SECONDS = 120
"""How long a process that has stored an answer may take to go on with the run."""


def claim_of(user: str, receipt: Receipt) -> Scope:
    """The lock that a process holds from before it claims a run until it has settled that run."""
    return Scope(_CLAIMS, user, receipt.id)


async def is_claimed(store: AppStore, user: str, receipt: Receipt) -> bool:
    """True while the process that has claimed a run is still at work on it."""
    return receipt.status == "running" and await store.is_held(claim_of(user, receipt))


class Follower:
    """Settles one user's receipts. Of rival processes, only one stores and reports each change."""

    def __init__(self, host: "Host", user: str, clock: due.Clock, report: Report) -> None:
        self._host = host
        self._user = user
        self._owner = host.launch.app, user
        self._clock = clock
        self._report = report
        self._stored = RoutineStore(host.store, host.launch.app, user)

    async def follow(self, with_killed: bool = False) -> None:
        """Settle each receipt that may be out of date, unless its own process is still there."""
        for receipt in await self._stored.to_follow(with_killed):
            if not await is_claimed(self._host.store, self._user, receipt):
                await self.settle(receipt)

    async def settle(
        self, receipt: Receipt, is_own: bool = False, refusal: Refusal | None = None
    ) -> Receipt:
        """Derive the receipt from its run, and return it. `is_own` is for a run just ended here."""
        while True:
            state = await self._stored.state_of(receipt.id)
            if state is None:
                return receipt
            scope = Scope(*self._owner, state.receipt.session or receipt.id)
            is_alive = False
            if state.run and state.run.status == "running":
                is_alive = await self._host.store.is_busy(scope)
                if not is_alive and state.receipt.status != "interrupted":
                    state = await self._recover(scope, state)
            elif state.is_answered:
                is_alive = self._is_just_answered(state) or await self._host.store.is_busy(scope)
            new = routine_runs.derived(state, is_alive)
            if new.status == "completed":
                new = await self._judged(new, state, scope)
            if refusal and state.run is None:
                new = replace(new, status=refusal[0], reason=refusal[1])
            if new == state.receipt and state.mark == state.followed:
                return new
            if new.status != "running":
                new = replace(new, ended=self._end_of(state, new, is_own))
            stored = await self._stored.write(receipt.routine, _store, state, new, self._clock)
            if stored:
                routine, new = stored
                if new.session is None and state.has_chat:
                    with suppress(TillermanError):  # It is empty, and only in the way.
                        await self._host.store.delete(scope)
                self._host.changed()
                is_news = (new.status, new.paused) != (state.receipt.status, state.receipt.paused)
                if is_news and new.status != "running":
                    self._report(routine, new)
                return new
            if is_alive:  # It has taken another step meanwhile.
                return new

    def _is_just_answered(self, state: RunState) -> bool:
        """No lock is held between storing an answer and resuming, so only time can tell a kill."""
        is_recent = abs(self._clock() - state.updated) < RESUMING_SECONDS
        return is_recent and state.receipt.status != "interrupted"

    async def _judged(self, receipt: Receipt, state: RunState, scope: Scope) -> Receipt:
        """Fail a completed run that lacks the files it must produce, or note that it wrote none."""
        standing = await self._stored.find(receipt.routine)
        if standing is None:
            return receipt
        routine = standing.routine
        may_write = bool(routine.folder) and routine.mode != "read-only"
        if not (routine.expect or (may_write and not receipt.changed)):
            return receipt
        await import_in_thread("tillerman.host.routines.expected")
        from tillerman.host.routines.expected import judged

        results = []
        if state.run and not state.is_deleted:
            messages = (r for r in await self._host.store.load(scope) if isinstance(r, Message))
            results = [each for each in messages if each.results and each.run == state.run.id]
        return await in_thread(judged, routine, receipt, state, results)

    async def _recover(self, scope: Scope, state: RunState) -> RunState:
        """Have what a killed call had changed stored, so that the receipt lists just that."""
        await import_in_thread("tillerman.host.chats.undo")
        from tillerman.host.chats.undo import discard_half_written, recover

        corrected = await discard_half_written(self._host, scope, state.runs)
        if not (await recover(self._host, scope, with_undo=False) or corrected):
            return state
        after = await self._stored.state_of(state.receipt.id)
        return after if after and after.run == state.run else state

    def _end_of(self, state: RunState, new: Receipt, is_own: bool) -> float | None:
        """When the run ended. For one that ended elsewhere, that is its last message's time."""
        now = self._clock()
        if new.status in WAITING:
            return None
        if is_own:
            return now
        if state.receipt.ended is not None and new.status == state.receipt.status:
            return state.receipt.ended
        return max(new.started or 0, min(now, state.updated))


def _store(
    ledger: Ledger, seen: RunState, new: Receipt, clock: due.Clock
) -> tuple[Routine, Receipt] | None:
    """Store the receipt, unless it or its run has changed since it was `seen`."""
    if ledger.state_of(new.id) != seen:
        return None
    if new.status != seen.receipt.status:
        new = replace(new, seen=False, paused=None)
    if new.status == "running":
        ledger.put(replace(new, ended=None), seen.mark)
        return ledger.routine, new
    is_final = seen.run is None or seen.run.status == "completed" or seen.has_moved_on
    new = due.close(ledger, new, None if is_final else seen.mark, clock())
    return ledger.routine, new
