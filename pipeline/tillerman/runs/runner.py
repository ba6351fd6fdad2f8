"""The one interface of agents and workflows: a message in, events along the way, an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, Unpack, overload

from tillerman.core.config import Config
from tillerman.core.errors import ConfigError
from tillerman.core.events import Event, Outcome
from tillerman.core.messages import Part, Text, as_parts, new_id
from tillerman.core.records import RunRecord
from tillerman.core.state import State, net_change
from tillerman.runs import opening, waiting
from tillerman.runs.batch import run_batch
from tillerman.runs.budget import Budget
from tillerman.runs.handle import Handle
from tillerman.runs.journal import Journal
from tillerman.runs.options import RunOptions as RunOptions, outcome_of, scope_of
from tillerman.runs.output import Output, TypedOutcome
from tillerman.runs.run import Run, new_record
from tillerman.runs.tree import Tree
from tillerman.store.conversation import Conversation
from tillerman.store.protocols import AppStateStore, ConversationStore, UserStateStore
from tillerman.store.sqlite import SqliteStore
from tillerman.system.cancellation import CancellationToken
from tillerman.system.clock import Clock
from tillerman.tools.tool import Approval

T = TypeVar("T")
MessageLike = str | Sequence[Part]
OutputKind = type[Any] | Mapping[str, Any]


class Runner(ABC):
    """The base of agents and workflows, with the methods that run, start and resume them."""

    _takes_output = False

    def __init__(
        self, name: str, description: str, config: Config | None, store: ConversationStore | None
    ) -> None:
        self.name = name
        self.description = description
        self.config = config or Config()
        self._store = store

    @property
    def store(self) -> ConversationStore:
        if self._store is None:
            self._store = SqliteStore()
        return self._store

    @abstractmethod
    async def drive(self, run: Run) -> None:
        """Work until the run's thread ends in its reply. Any other ending is a raised `Halt`."""

    def plan(self) -> dict[str, Any]:
        """Return details of the runner that are stored with each run, to be shown later."""
        return {}

    @overload
    async def run(
        self, message: MessageLike, *, output: None = None, **options: Unpack[RunOptions]
    ) -> Outcome: ...
    @overload
    async def run(
        self, message: MessageLike, *, output: type[T], **options: Unpack[RunOptions]
    ) -> TypedOutcome[T]: ...
    @overload
    async def run(
        self, message: MessageLike, *, output: Mapping[str, Any], **options: Unpack[RunOptions]
    ) -> TypedOutcome[Any]: ...
    async def run(
        self,
        message: MessageLike,
        *,
        output: OutputKind | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome:
        """Run one turn. With `output`, a model, dataclass or schema, the outcome has a `value`."""
        return await self.start(message, output=output, **options)

    @overload
    async def resume(self, *, output: None = None, **options: Unpack[RunOptions]) -> Outcome: ...
    @overload
    async def resume(
        self, *, output: type[T], **options: Unpack[RunOptions]
    ) -> TypedOutcome[T]: ...
    @overload
    async def resume(
        self, *, output: Mapping[str, Any], **options: Unpack[RunOptions]
    ) -> TypedOutcome[Any]: ...
    async def resume(
        self, *, output: OutputKind | None = None, **options: Unpack[RunOptions]
    ) -> Outcome:
        """Continue the session's unfinished run."""
        return await self.start(None, output=output, **options)

    @overload
    async def run_many(
        self,
        inputs: Iterable[MessageLike],
        *,
        output: None = None,
        concurrency: int = 4,
        max_cost: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Sequence[Outcome]: ...
    @overload
    async def run_many(
        self,
        inputs: Iterable[MessageLike],
        *,
        output: type[T],
        concurrency: int = 4,
        max_cost: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Sequence[TypedOutcome[T]]: ...
    @overload
    async def run_many(
        self,
        inputs: Iterable[MessageLike],
        *,
        output: Mapping[str, Any],
        concurrency: int = 4,
        max_cost: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Sequence[TypedOutcome[Any]]: ...
    async def run_many(
        self,
        inputs: Iterable[MessageLike],
        *,
        output: OutputKind | None = None,
        concurrency: int = 4,
        max_cost: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Sequence[Outcome]:
        """Run each input in a session of its own, and return the outcomes in their order.

        `session` names the batch: called again with that name, only what is unfinished runs.
        `max_cost` is for all inputs together, earlier calls included.
        """
        if isinstance(inputs, str):
            raise ConfigError("The inputs must be a list of messages, not one message.")
        checked = self._checked(options)
        parts = list(map(_parts_of, inputs))
        return await run_batch(
            self._start, parts, self._output(output), concurrency, Budget(max_cost), checked
        )

    async def pending(self, **options: Unpack[RunOptions]) -> list[Approval]:
        """The calls of the session's unfinished run that wait for approval."""
        checked = self._checked(options)
        conversation = Conversation(await checked["store"].load(scope_of(checked)))
        approvals = []
        for record in conversation.approvals():
            if record.preview and record.verdict is None:
                call = conversation.call_of(record)
                approvals.append(Approval(call.name, call.arguments, record.preview, record.id))
        return approvals

    def start(
        self,
        message: MessageLike | None,
        *,
        output: OutputKind | None = None,
        **options: Unpack[RunOptions],
    ) -> Handle:
        """Like `run`, or with no message like `resume`, but returns at once."""
        checked = self._checked(options)
        if checked.get("session", "") is None:
            checked["session"] = new_id()
        parts = () if message is None else _parts_of(message)
        return self._start(parts, self._output(output), checked)

    def _checked(self, options: RunOptions) -> RunOptions:
        """The options with those of their folder, and with a store."""
        unknown = options.keys() - RunOptions.__optional_keys__
        if unknown:
            raise TypeError(f"Unknown options: {', '.join(sorted(unknown))}")
        approve = options.get("approve")
        if isinstance(approve, str) and approve != "later":
            raise ConfigError(f'approve is a function or "later", not {approve!r}.')
        if folder := options.get("folder"):
            own = folder._options()
            both = options.keys() & own.keys()
            if both:
                raise ConfigError(f"A folder has its own {min(both)}. Leave that option out.")
            return options | own
        store = options.get("store")
        if store is None:
            store = self.store
        return options | {"store": store}

    def _output(self, kind: OutputKind | None) -> Output | None:
        if kind is None:
            return None
        if not self._takes_output:
            raise ConfigError(f"{self.name} is a workflow, and only an agent takes an output type.")
        return Output(kind)

    def _start(self, parts: Sequence[Part], output: Output | None, options: RunOptions) -> Handle:
        token = options.get("token", CancellationToken()).child()
        return Handle(
            lambda h: self._work(h, parts, output, options), token, options.get("on_event")
        )

    async def _work(
        self, handle: Handle, parts: Sequence[Part], output: Output | None, options: RunOptions
    ) -> Outcome:
        scope = scope_of(options)
        again = options.get("again")
        store = options["store"]
        async with store.lock(scope):
            conversation = Conversation(await store.load(scope))
            journal = Journal(store, scope, conversation, handle._emit)
            waiting.note_answers(journal, options.get("answers", {}))
            opening.mark_interrupted(journal)
            earlier = opening.run_to_resume(conversation, parts, again)
            record = earlier or new_record(self)
            if earlier is None and "metadata" in options:
                record = replace(record, config=record.config | {"metadata": options["metadata"]})
            thread = opening.starting_thread(conversation, bool(parts), again)
            tree = await make_tree(self, record, journal, handle._emit, options)
            tree.output = output
            if "_budget" in options:
                tree.budget, counted = options["_budget"]
                tree.budget.settled -= counted
                tree.budget.running[scope.session] = conversation
            state = State(net_change(thread).values, *tree.shared_state)
            run = Run(tree, self, record, thread, state, handle.token)
            if earlier is None:
                opening.begin_turn(run, parts, again)
            else:
                if parts:
                    opening.answer(run, parts)
                run.reopen()
            await journal.commit()  # If this fails, the caller still has the message.
            handle._attach(tree)
            limit = tree.config.timeout
            deadline = limit and limit + run.record.forgiven.get("seconds", 0)
            why = f"The run has reached its time limit of {limit or 0:g} s."
            with tree.clock.running(deadline, lambda: run.token.cancel(why, status="timed_out")):
                result = await run.carry_out()
            await journal.close()
        outcome = outcome_of(run.record, scope.session, result.text)
        if output:
            outcome = output.typed(outcome)
        handle._emit(outcome)
        return outcome


def _parts_of(message: MessageLike) -> Sequence[Part]:
    parts = as_parts(message)
    if not any(not isinstance(part, Text) or part.text.strip() for part in parts):
        raise ConfigError("The message is empty.")
    return parts


async def make_tree(
    runner: Runner,
    record: RunRecord,
    journal: Journal,
    emit: Callable[[Event], None],
    options: RunOptions,
) -> Tree:
    if "folder" in options:
        options = options | options["folder"]._options()
    scope = scope_of(options)
    store = options["store"]
    folder = options.get("workspace")
    access = options.get("_access")
    shared = []
    if isinstance(store, UserStateStore):
        shared.append(await store.load_user_state(scope.app, scope.user))
    if isinstance(store, AppStateStore):
        shared.append(await store.load_app_state(scope.app))
    return Tree(
        root=record.id,
        scope=scope,
        store=store,
        journal=journal,
        config=runner.config,
        emit=emit,
        clock=Clock(record.seconds),
        approve=options.get("approve", "later" if "answers" in options else None),
        reversals=await access.reversals(scope) if access else {},
        provider=options.get("provider"),
        elicit=options.get("elicit"),
        workspace=Path(folder).expanduser().absolute() if folder else None,
        off_limits=options.get("off_limits", ()),
        access=access,
        variables=options.get("variables", {}),
        shared_state=shared,
        earlier_cost=journal.conversation.spent() - record.spent,
    )
