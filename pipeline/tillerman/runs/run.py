"""One run of an agent or a workflow: its thread, its record, and the runs below it."""

import asyncio
from collections.abc import Coroutine, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol, TypeVar

from tillerman.core.config import Config
from tillerman.core.errors import ConfigError, ProviderError, StoreError, TillermanError
from tillerman.core.events import RunEnded, RunStarted
from tillerman.core.messages import Message, Part, StateChange, Usage, final_text, new_id
from tillerman.core.outcome import SUSPENSIONS, Failure, Halt, Status
from tillerman.core.records import Leaf, RunRecord
from tillerman.core.state import State, net_change
from tillerman.runs.tree import Tree, log
from tillerman.system.cancellation import CancellationToken, mark_retrieved, wait_for_all

T = TypeVar("T")


class Driver(Protocol):
    """The interface that a `Run` needs of its agent or workflow."""

    name: str
    config: Config

    async def drive(self, run: "Run") -> None: ...

    def plan(self) -> dict[str, Any]: ...


@dataclass(frozen=True, slots=True)
class Result:
    """How a run ended, for the run above it."""

    status: Status
    text: str
    change: StateChange
    reason: str = ""
    error: Failure | None = None

    def halt(self, step: str) -> Halt:
        """Return the `Halt` that ends the parent run in the same way."""
        if self.status in SUSPENSIONS:
            return Halt(self.status, self.reason)
        reason = f"{step}: {self.reason}"
        return Halt(self.status, reason, self.error and Failure(self.error.kind, reason))


class Run:
    """One execution of an agent or a workflow, with its thread, state and token."""

    def __init__(
        self,
        tree: Tree,
        driver: Driver,
        record: RunRecord,
        thread: list[Message],
        state: State,
        token: CancellationToken,
        parent: "Run | None" = None,
    ) -> None:
        self.tree = tree
        self.driver = driver
        self.record = record
        self.thread = thread
        """The run's messages. For the outermost run, this is the whole branch."""
        self.state = state
        self.token = token
        self.parent = parent
        self.id = record.id
        self.remark = ""
        """A caveat on a completed run, such as that its reply was cut off, refused or empty."""
        self.policy: object = None
        """The `SubAgentPolicy` that the caller of this sub-agent set, if any."""

    @property
    def request(self) -> Message:
        return self.tree.journal.conversation.messages[self.record.request or ""]

    @property
    def own_messages(self) -> list[Message]:
        """The thread from this run's request on."""
        positions = range(len(self.thread) - 1, -1, -1)
        start = next((at for at in positions if self.thread[at].id == self.record.request), 0)
        return self.thread[start:]

    def lineage(self) -> Iterator["Run"]:
        run: Run | None = self
        while run:
            yield run
            run = run.parent

    def update(self, **changes: Any) -> None:
        if self.parent is None:
            changes["seconds"] = round(self.tree.clock.seconds, 3)
        self.record = replace(self.record, **changes)
        self.tree.journal.add(self.record)

    def append(self, message: Message) -> Message:
        """Extend the thread, with the state changes so far. The next commit stores it."""
        parent = self.thread[-1].id if self.thread else None
        state = self.state.take_change() or message.state
        message = replace(message, parent=parent, run=self.id, state=state)
        self.thread.append(message)
        if self.parent:
            self.tree.journal.add(message)
        else:
            self.tree.journal.add(message, Leaf(message.id))
        self.update(head=message.id)
        return message

    def revise(self, **changes: Any) -> Message:
        """Change the last message, which is still being written."""
        last = self.thread[-1]
        if change := self.state.take_change():
            changes["state"] = net_change([last, Message("note", state=change)])
        self.thread[-1] = replace(last, **changes)
        self.tree.journal.add(self.thread[-1])
        return self.thread[-1]

    def spend(self, usage: Usage) -> None:
        for run in self.lineage():
            run.record = run.record.spending(usage)
            run.update()

    def reopen(self) -> None:
        """Take up an unfinished run. The limit that ended it starts afresh."""
        record = self.record
        counted: dict[str, dict[str, float]] = {
            "max_iterations": {"steps": record.steps},
            "timed_out": {"seconds": record.seconds},
            "cost_limit": {"cost": record.spent},
            "completed": {"steps": record.steps},
        }
        forgiven = record.forgiven | counted.get(record.status, {})
        self.update(status="running", reason="", error=None, forgiven=forgiven)

    async def child(
        self,
        driver: Driver,
        key: str,
        parts: Sequence[Part],
        *,
        token: CancellationToken | None = None,
        state: State | None = None,
        policy: object = None,
    ) -> Result:
        """Run a step or a sub-agent below this run.

        An unfinished child with the same key is resumed, and a completed one returns its earlier
        result.
        """
        conversation = self.tree.journal.conversation
        earlier = conversation.child(self.id, key)
        thread = conversation.thread(earlier.head) if earlier else []
        if earlier and earlier.status == "completed":
            return Result("completed", final_text(thread), net_change(thread), earlier.reason)
        if state is None:
            state = self.state
        state = state.fork()
        state.merge(net_change(thread), private=True)
        state.take_change()
        record = earlier or new_record(driver, parent=self.id, key=key)
        run = Run(self.tree, driver, record, thread, state, (token or self.token).child(), self)
        run.policy = policy
        if earlier:
            run.reopen()
        else:
            run.update(request=run.append(Message("user", tuple(parts))).id)
        result = await in_own_task(run.carry_out(), run.token)
        self.tree.emit(RunEnded(driver.name, result.status, run=run.id))
        return result

    async def carry_out(self) -> Result:
        """Drive the run to its end and store how it ended.

        Call this in a task of its own, which the token interrupts.
        """
        tree = self.tree
        began = self.tree.clock.seconds
        tree.emit(RunStarted(self.driver.name, self.record.parent, run=self.id))
        with tree.cancellable(self.id, self.token), tree.span("run", self.driver.name) as span:
            halt = await self._drive()
            record = self.record
            cost = None if record.unpriced else record.cost
            span.usage = Usage(record.input_tokens, record.output_tokens, cost=cost)
            span.failed = halt.status == "failed"
        try:
            if change := self.state.take_change():
                self.append(Message("note", state=change))
            seconds = round(self.record.seconds + tree.clock.seconds - began, 3)
            self.update(status=halt.status, reason=halt.reason, error=halt.error, seconds=seconds)
            await tree.journal.commit()
        except Exception as error:
            halt = _as_halt(error)
            self.update(status=halt.status, reason=halt.reason, error=halt.error)
        own = self.own_messages
        return Result(halt.status, final_text(own), net_change(own), halt.reason, halt.error)

    async def _drive(self) -> Halt:
        try:
            with self.token.interrupts():
                await self.tree.journal.commit()
                await self.driver.drive(self)
        except asyncio.CancelledError:
            return Halt("cancelled", "Stopped.")
        except Exception as error:
            return _as_halt(error)
        return Halt("completed", self.remark)


def new_record(driver: Driver, **fields: Any) -> RunRecord:
    config = {"limits": asdict(driver.config), **driver.plan()}
    return RunRecord(new_id(), driver.name, config=config, **fields)


async def in_own_task(work: Coroutine[Any, Any, T], token: CancellationToken) -> T:
    """Do work in a task of its own. If the caller is cancelled, so is the token, and it waits."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        token.cancel()
        await wait_for_all([task])
        mark_retrieved(task)
        raise


def _as_halt(error: Exception) -> Halt:
    match error:
        case Halt():
            return error
        case ProviderError():
            failure = Failure(error.kind, str(error))
        case StoreError():
            failure = Failure("storage", str(error))
        case ConfigError():
            failure = Failure("invalid_request", str(error))
        case TillermanError():
            failure = Failure("internal", str(error))
        case _:
            log.error("A run failed unexpectedly", exc_info=error)
            failure = Failure("internal", f"Unexpected {type(error).__name__}: {error}")
    return Halt("failed", failure.message, failure)
