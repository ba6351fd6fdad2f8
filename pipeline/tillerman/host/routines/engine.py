"""Starting the runs that are due. With nothing due, it only reads the store."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.core.messages import Document
from tillerman.core.records import Scope
from tillerman.host.routines import due
from tillerman.host.routines.following import Follower, Refusal, Report, claim_of
from tillerman.store.ledger import Ledger
from tillerman.store.routine_store import RoutineStore
from tillerman.store.routines import Receipt, Routine, Standing
from tillerman.system.cancellation import CancellationToken, Cancelled, uninterrupted
from tillerman.system.threads import import_in_thread, in_thread

if TYPE_CHECKING:
    from tillerman.host.chats.session import ChatSession
    from tillerman.host.host import Host

OpenChat = Callable[[Scope], Awaitable["ChatSession"]]
Claiming = Callable[[Ledger, Receipt, Routine, due.Clock], due.Claim | None]

GONE = "That routine has been removed."
SERVER_SECONDS = 20
"""How long a run waits for MCP servers to start. Nobody is there to find that slow."""


class Engine:
    """One call of `run_due` or `run_now`. All that it shares with others is in the store."""

    def __init__(
        self,
        host: "Host",
        user: str,
        open_chat: OpenChat | None,
        clock: due.Clock,
        token: CancellationToken,
        report: Report | None,
        sleep: due.Sleep,
    ) -> None:
        self.reported: list[Receipt] = []
        self.follower = Follower(host, user, clock, self._report)
        self._stored = RoutineStore(host.store, host.launch.app, user)
        self._host = host
        self._user = user
        self._owner = host.launch.app, user
        self._open_chat = open_chat
        self._clock = clock
        self._token = token
        self._listener = report
        self._sleep = sleep
        self._starting: asyncio.Future[None] | None = None

    async def run_due(self) -> None:
        standings = await self._stored.listing()
        if not standings:
            return
        behind = await in_thread(self._behind, standings)
        await self.follower.follow(with_killed=bool(behind))
        attending = [self._attend(routine) for routine in behind]
        for routine in (each.routine for each in standings):
            if routine.on_files and not routine.paused:
                attending.append(self._attend_to_files(routine))
        for ending in await asyncio.gather(*attending, return_exceptions=True):
            if isinstance(ending, BaseException):  # Only now, when it cuts no other run short.
                raise ending

    async def run_now(self, routine: Routine, files: Sequence[str] = ()) -> Receipt:
        await self.follower.follow(with_killed=True)
        receipt = Receipt(routine.id, self._clock(), "running", files=list(files), by_hand=True)
        while standing := await self._stored.find(routine.id):
            ended = await self._start(standing.routine, receipt)
            if ended:  # Else another process has looked at its files in the same moment.
                return ended
        raise ConfigError(GONE)

    def _behind(self, standings: Sequence[Standing]) -> list[Routine]:
        now = self._clock()
        return [each.routine for each in standings if due.is_behind(each, now)]

    async def _attend(self, routine: Routine) -> None:
        account = await self._stored.write(routine.id, due.account, self._clock)
        if account is None:
            return
        if account.has_missed:
            self._host.changed()
        if account.news:
            self._report(account.routine, account.news)
        if account.due is not None:
            await self._start(account.routine, Receipt(routine.id, account.due, "running"))

    async def _attend_to_files(self, routine: Routine) -> None:
        await self._start(routine, Receipt(routine.id, self._clock(), "running"))

    async def _start(self, routine: Routine, receipt: Receipt) -> Receipt | None:
        """Like `_run`, with the new files if the routine watches any."""
        if not routine.watched:
            return await self._run(routine, receipt)
        await import_in_thread("tillerman.host.routines.file_runs")
        from tillerman.host.routines.file_runs import FileRun

        run = FileRun(self._host, self._user, routine)
        with self._token.interrupts():
            prepared = await run.prepare(receipt, self._sleep)
        if prepared is None:
            return None
        await self.follower.follow(with_killed=True)
        ended = await self._run(routine, prepared, run.attached, run.claim)
        if ended:
            await uninterrupted(run.finish(ended, self._token.cancelled))
        return ended

    async def _run(
        self,
        routine: Routine,
        receipt: Receipt,
        attached: Sequence[Document] = (),
        claiming: Claiming = due.claim,
    ) -> Receipt | None:
        """Claim the receipt, and carry out its run if its status is `running`.

        Returns the receipt as that leaves it, or None if it could not be claimed.
        """
        self._token.check()
        if receipt.status == "running":
            receipt = replace(receipt, session=receipt.id[:12])
        async with self._host.store.lock(claim_of(self._user, receipt)):
            claim = await self._stored.write(routine.id, claiming, receipt, routine, self._clock)
            if claim is None:
                return None
            self._host.changed()
            if claim.receipt.status != "running":
                self._report(claim.routine, claim.receipt)
                return claim.receipt
            refusal: Refusal | None = "cancelled", "Stopped."
            try:
                refusal = await self._carry_out(claim, attached)
            finally:
                settling = self.follower.settle(claim.receipt, is_own=True, refusal=refusal)
                ended = await uninterrupted(settling)
            return ended

    async def _carry_out(self, claim: due.Claim, attached: Sequence[Document]) -> Refusal | None:
        scope = Scope(*self._owner, claim.receipt.session or "")
        try:
            await import_in_thread("tillerman.host.routines.running")
            from tillerman.host.routines import running

            if self._open_chat is None:
                self._starting = self._starting or asyncio.ensure_future(self._start_host())
                await self._starting
            await running.run(self._host, scope, claim, self._open_chat, self._token, attached)
        except Cancelled as cancel:
            return cancel.status, cancel.reason
        except TillermanError as error:
            return "failed", self._host.secrets.masked(str(error))
        except Exception as error:
            logging.getLogger("tillerman").exception("A routine's run failed unexpectedly")
            return "failed", f"An unexpected {type(error).__name__}. Details are in the log."
        return None

    async def _start_host(self) -> None:
        self._host.server_seconds = SERVER_SECONDS
        await self._host.open()
        await self._host.servers.sync()

    def _report(self, routine: Routine, receipt: Receipt) -> None:
        self.reported.append(receipt)
        if self._listener:
            self._listener(routine, receipt)
